"""How exactly a robot is taken to follow, and how near it may come. docs/safety.md says how they are used."""

from typing import Annotated, Self

from pydantic import Field, PositiveFloat, model_validator

from mcp_robot.contracts.base import Contract
from mcp_robot.model.parts.units import metres, radians

MAX_GAP = 0.1


class Tracking(Contract):
    """A joint stays within `at_rest + per_speed * speed` of its command. Margins rest on it, and it is monitored."""

    at_rest: Annotated[PositiveFloat, radians(0.5)] = Field(description="Radians, or metres for a sliding joint.")
    per_speed: float = Field(ge=0.0, description="Seconds.")


class Safety(Contract):
    clearance: Annotated[float, metres(1.0)] = Field(
        default=0.002, ge=0.001, description="The collision margin before tracking error."
    )
    pose_tolerance: Annotated[PositiveFloat, metres(1.0)] = Field(
        default=0.001, description="An object that moves further voids a certificate. At most `clearance`."
    )
    step_tolerance: float = Field(
        default=0.0005,
        gt=0.0,
        le=MAX_GAP,
        description="The gap that a controller may close in one step, and the joint motion that voids a certificate.",
    )
    rest_speed: Annotated[PositiveFloat, radians(0.5)] = Field(default=0.005, description="A slower joint is at rest.")
    contact_speed: Annotated[PositiveFloat, metres(5.0)] = Field(
        default=0.1, description="The highest speed inside the margin of an allowed contact."
    )
    contact_depth: Annotated[PositiveFloat, metres(0.1)] = Field(
        default=0.002, description="The greatest depth of an allowed contact."
    )
    contact_force: PositiveFloat = Field(default=40.0, description="The greatest force of an allowed contact.")
    unseen_speed: Annotated[PositiveFloat, metres(5.0)] = Field(
        default=0.02,
        description="The hand's highest speed where no depth camera has seen. "
        "The force of a strike there, before the monitor stops it, grows with this.",
    )
    impact_time: float = Field(
        default=0.0025,
        gt=0.0,
        le=0.1,
        description="Seconds in which a released object is stopped by what it lands on. "
        "This turns its fall into a force. It must not be more than the real time.",
    )
    unexpected_force: PositiveFloat = Field(default=15.0, description="On the tool, outside any allowed contact.")

    @model_validator(mode="after")
    def _clearance_covers_the_tolerance(self) -> Self:
        if self.pose_tolerance > self.clearance:
            raise ValueError("pose_tolerance may not exceed clearance, which has to absorb it")
        return self
