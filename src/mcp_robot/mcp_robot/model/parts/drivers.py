"""How a robot's driver is reached: keys of a profile's parts, which a driver's file can replace."""

from typing import Literal, Self

from pydantic import Field, PositiveFloat, model_validator

from mcp_robot.contracts.base import Contract
from mcp_robot.model.parts.ros_names import RosName

DEFAULT_CONTROL_PERIOD, LONGEST_CONTROL_PERIOD = 0.002, 0.1


class Streaming(Contract):
    controller: RosName = Field(description="A forward position controller with the same joints, in the same order.")
    max_duration: PositiveFloat = Field(default=600.0, description="The longest that an agent's controller may run.")


class StopSignal(Contract):
    """A topic on which a real robot says that it has stopped itself."""

    topic: RosName = Field(description="The topic that carries the signal.")
    type: str = Field(
        default="std_msgs/msg/Bool", pattern=r"^[a-z]\w*/msg/[A-Z]\w*$", description="The type of its messages."
    )
    field: str = Field(default="data", description="The message's field that has the signal.")
    running: tuple[bool | int, ...] = Field(min_length=1, description="The field's values while the robot runs.")
    latched: bool = Field(default=False, description="Whether the topic is transient-local.")


class _Link(Contract):
    controller: RosName = Field(description="The action, in its controller's namespace.")

    @property
    def controller_node(self) -> str:
        return self.controller.rpartition("/")[0]

    @property
    def controller_name(self) -> str:
        """As the controller manager knows it."""
        return self.controller_node.rpartition("/")[2]


class ArmLink(_Link):
    controller_manager: RosName = Field(default="controller_manager", description="The controller manager's node.")
    streaming: Streaming | None = Field(default=None, description="Without it, agents can run no controllers.")
    control_period: float = Field(
        default=DEFAULT_CONTROL_PERIOD,
        gt=0.0,
        le=LONGEST_CONTROL_PERIOD,
        description="The update period of the trajectory controller.",
    )
    delay: float = Field(
        default=0.05, ge=0.0, le=0.5, description="How long a real arm may be behind its controller's command."
    )
    joint_states_topic: RosName = Field(default="joint_states", description="A `JointState`.")
    wrench_topic: RosName | None = Field(
        default=None, description="What the surroundings exert, in the tool's or the base's frame."
    )
    wrench_frame: str | None = Field(default=None, description="The driver's name for a frame with the tool's axes.")
    stop_signals: tuple[StopSignal, ...] = Field(default=(), description="Any of them latches the emergency stop.")

    @model_validator(mode="after")
    def _can_be_switched(self) -> Self:
        if self.streaming and not self.controller_name:
            raise ValueError("streaming needs a controller of the form NAME/follow_joint_trajectory")
        return self


class GripperLink(_Link):
    action: Literal["GripperCommand", "ParallelGripperCommand", "FrankaGrasp"] = Field(
        default="GripperCommand", description="The action's type. Franka's `move` is used beside its `grasp`."
    )
    joint_states_topic: RosName | None = Field(default=None, description="If it is not the arm's.")
    enforces_force: bool = Field(
        default=True,
        description="If false, every grip is taken to be `max_force`, and anything too fragile for that is refused.",
    )
    reports_only_position: bool = Field(
        default=False, description="The driver reports zero for velocity and effort, whatever they are."
    )


class Driver(Contract):
    """A file for `--driver`."""

    format: Literal[1] = Field(description="The version of this format.")
    served_by: Literal["lerobot"] | None = Field(default=None, description="The stack's own driver node serves it.")
    arm: ArmLink = Field(description="Replaces all of these keys in the profile's arm.")
    gripper: GripperLink | None = Field(default=None, description="The same for its gripper.")
