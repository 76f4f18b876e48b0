"""Collects what the checks of a checkpoint find."""

from typing import Any

from mcp_robot.contracts.policy import DEFAULT_FPS
from mcp_robot.contracts.violations import Violation
from mcp_robot.learning.checkpoint import Checkpoint
from mcp_robot.learning.layout import Layout
from mcp_robot.learning.units import Conversion
from mcp_robot.model.group import Group


class Fit:
    def __init__(self, group: Group, checkpoint: Checkpoint) -> None:
        self.group, self.layout, self.checkpoint = group, Layout.of(group), checkpoint
        self.violations: list[Violation] = []
        self.checked: list[str] = []
        self.undetermined: list[str] = []
        self.fps = float(DEFAULT_FPS)
        # This says how many of the layout's joints the state and the action each have.
        self.sizes: dict[str, int] = {}
        self.takes_goal = False
        self.conversion: Conversion | None = None
        # This gives the camera's name and the shape of each image that the policy takes.
        self.pictures: dict[str, tuple[str, list[int]]] = {}

    def mismatch(self, message: str, **details: Any) -> None:
        self.violations.append(Violation(code="policy_mismatch", message=message, **details))
