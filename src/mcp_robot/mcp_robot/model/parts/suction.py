"""A suction cup, as a profile describes it."""

from typing import Annotated, Literal

from pydantic import Field, PositiveFloat, field_validator

from mcp_robot.contracts.base import Contract
from mcp_robot.model.parts.ros_names import PartName, RosName
from mcp_robot.model.parts.units import metres

# A grip with the first `width` switches the vacuum on, as it would close fingers. Any wider one switches it off.
VACUUM_ON, VACUUM_OFF = 0.0, 1.0


class Suction(Contract):
    """One round cup. The arm's tool frame is in the middle of its face, with the bellows compressed, and has z out."""

    kind: Literal["suction"] = Field(description="An arm may carry one, in place of a gripper.")
    name: PartName = Field(default="suction", description="Each needs its own.")
    link: str = Field(description="The cup. Its collision shape ends at the tool frame.")
    radius: Annotated[PositiveFloat, metres(1.0)] = Field(description="Of its lip.")
    stroke: Annotated[float, metres(0.5)] = Field(
        ge=0.002, description="How far the soft lip stands out beyond the tool frame. It seals anywhere within that."
    )
    max_force: float = Field(gt=0.0, le=2000.0, description="The pull that tears it off a surface that does not leak.")
    friction: PositiveFloat = Field(description="The lip's coefficient of friction.")
    seal_time: float = Field(gt=0.0, le=5.0, description="The longest that the vacuum takes to build up, or to go.")
    controller: RosName = Field(description="A `GpioCommandController` of ros2_control.")
    gpio: str = Field(description="The `<gpio>` with both of these interfaces.")
    valve: str = Field(description="The command interface: 1 for vacuum, and 0 for none.")
    sensor: str = Field(description="The state interface of a vacuum switch or gauge.")
    threshold: float = Field(
        default=0.5, description="The cup is sealed while the sensor reads this, or more. If it is negative, or less."
    )

    @field_validator("threshold")
    @classmethod
    def _tells_a_seal_from_none(cls, threshold: float) -> float:
        if not threshold:
            raise ValueError("a sensor reads 0 with no vacuum, so the threshold cannot be 0")
        return threshold

    @property
    def controller_name(self) -> str:
        """As the controller manager knows it."""
        return self.controller.rpartition("/")[2]

    @property
    def command_topic(self) -> str:
        return f"{self.controller}/commands"

    @property
    def state_topic(self) -> str:
        return f"{self.controller}/gpio_states"

    def force_at(self, reading: float) -> float:
        """Returns the newtons that it holds with, by what its sensor reads."""
        return self.max_force * (reading <= self.threshold if self.threshold < 0.0 else reading >= self.threshold)
