"""The section of a profile that says how LeRobot knows the arm."""

from typing import Annotated, Literal

from pydantic import Field, PositiveFloat

from mcp_robot.contracts.base import Contract, Floats
from mcp_robot.model.parts.tolerances import MAX_GAP, Tracking
from mcp_robot.model.parts.units import radians


class Mounting(Contract):
    """A joint's angle is `sign` times its servo's, plus `offset`."""

    sign: Literal[1, -1] = Field(default=1, description="-1 if the servo turns against the URDF's axis.")
    offset: Annotated[float, radians(3.1416)] = Field(default=0.0, description="Radians.")


class KnownPose(Contract):
    """One that a person can put the arm in by eye."""

    say: str = Field(description="What to tell them.")
    positions: Annotated[Floats, radians(7.0)] = Field(
        description="The positions of the arm's joints, then the gripper's."
    )


class LeRobotArm(Contract):
    module: str = Field(pattern=r"^\w+$", description="The arm's module in `lerobot.robots`.")
    type: str = Field(pattern=r"^\w+$", description="LeRobot's `robot.type`.")
    port: str = Field(default="/dev/ttyACM*", description="A pattern of serial ports.")
    calibration: str | None = Field(
        default=None, description="LeRobot's id for the arm, or a `.json` file. Needed if there are several."
    )
    joints: dict[str, Mounting] = Field(default_factory=dict, description="By name.")
    cameras: dict[str, int | str] = Field(
        default_factory=dict, description="OpenCV's index or a path, by the name of the profile's camera."
    )
    stall_torque: PositiveFloat = Field(
        description="The gripper servo's stall torque, by which its load becomes a force."
    )
    lasting_share: float = Field(
        default=0.22,
        gt=0.0,
        le=1.0,
        description="The share of `max_force` that is left once the servo protects itself against overload. "
        "That is 0.4, but the 7.4 V servo has only 0.56 of the 12 V one's torque.",
    )
    tracking: Tracking = Field(description="Replaces the twin's.")
    step_tolerance: float = Field(gt=0.0, le=MAX_GAP, description="Replaces the twin's.")
    poses: tuple[KnownPose, KnownPose] = Field(description="Two, for `doctor --poses`.")
