"""Trained policies, and what became of their runs. The .msg files describe the fields."""

from typing import Literal

from pydantic import Field

from mcp_robot.contracts.base import Contract, Floats
from mcp_robot.contracts.limits import MAX_SECONDS

PolicyStop = Literal["goal_reached", "settled", "max_duration", "requested", "starved", "refused", "fault"]
# LeRobot gives an arm's joints either in degrees, or from -100 to 100 over their calibrated ranges.
Units = Literal["degrees", "range"]

DEFAULT_POLICY_DURATION, DEFAULT_TOLERANCE, DEFAULT_MAX_WAIT = 30.0, 0.01, 5.0
DEFAULT_FPS, MAX_FPS = 25, 100


class Policy(Contract):
    folder: str
    weights: str = ""
    goal: Floats = ()
    task: str = ""
    max_duration: float = Field(default=DEFAULT_POLICY_DURATION, gt=0.0, le=MAX_SECONDS)
    tolerance: float = Field(default=DEFAULT_TOLERANCE, gt=0.0)
    fps: float | None = Field(default=None, ge=1.0, le=MAX_FPS)
    max_wait: float = Field(default=DEFAULT_MAX_WAIT, gt=0.0, le=MAX_SECONDS)
    units: Units | None = None


class LoadedPolicy(Contract):
    weights: str
    cameras: tuple[str, ...]


class Actions(Contract):
    fps: float = Field(gt=0.0)
    positions: Floats
    widths: Floats
    steps_to_use: int = Field(gt=0)


class PolicyReport(Contract):
    weights: str
    stop_reason: PolicyStop
    chunks: int = 0
    joined: int = 0
    dropped: int = 0
    seconds: float = 0.0
    goal_distance: float | None = None
