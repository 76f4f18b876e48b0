"""A planning group: the joints that one controller commands together, with their limits and their end effector."""

import math
from collections.abc import Sequence
from functools import cached_property
from typing import TYPE_CHECKING

import numpy as np

from mcp_robot.contracts.control import Interface
from mcp_robot.contracts.violations import refusal
from mcp_robot.contracts.world import RobotState
from mcp_robot.model.end_effector import EndEffector
from mcp_robot.model.geometry.transforms import Array
from mcp_robot.model.link_tree import UrdfJoint
from mcp_robot.model.parts.drivers import Streaming
from mcp_robot.model.parts.profile import Arm, Gripper, JointSettings
from mcp_robot.model.parts.suction import Suction

if TYPE_CHECKING:
    from mcp_robot.model.robot import RobotModel


def joint_limits(joint: JointSettings, given: UrdfJoint) -> tuple[float, float, float, float]:
    """Returns the lower, upper, velocity and torque limits.

    Each is the tighter of the profile's and the URDF's, or NaN if neither gives it.
    """
    return (
        np.fmax(given.lower, math.nan if joint.lower is None else joint.lower),
        np.fmin(given.upper, math.nan if joint.upper is None else joint.upper),
        # URDF exporters write zero for a limit that they do not know.
        np.fmin(given.velocity or math.nan, joint.velocity or math.nan),
        np.fmin(given.effort or math.nan, joint.torque or math.nan),
    )


class Group:
    """An arm with its hand, or else the body of a vehicle that has no arm, which has no joints to command.

    Each limit is an array (joints,) in the order of `joint_names`, in radians or metres, as `units` says.
    The group's *coordinates* are its joints' positions, at `joint_columns`, and then those of its end effector, if any.
    While it moves, the robot's other joints stand still: model/posture.py says where.
    """

    def __init__(
        self, robot: "RobotModel", name: str, arm: Arm | None = None, holder: Gripper | Suction | None = None
    ) -> None:
        self.robot, self.name, self.safety, self._arm = robot, name, robot.safety, arm
        self.tool_frame = arm.tool_frame if arm else robot.profile.base_frame
        self.wrench_topic, self.streaming = (arm.wrench_topic, arm.streaming) if arm else (None, None)
        self.named_targets = arm.named_targets if arm else {}
        self.start_positions = np.array(arm.named_targets[arm.start_target] if arm else ())

        joints, urdf = arm.joints if arm else (), robot.urdf
        self.joint_names, self.joint_columns = tuple(joint.name for joint in joints), slice(len(joints))
        self.units = tuple(urdf.joints[name].unit for name in self.joint_names)
        limits = np.array([joint_limits(joint, urdf.joints[joint.name]) for joint in joints]).reshape(-1, 4)
        self.lower, self.upper, self.velocity, self.torque = limits.T
        self.continuous = np.isinf(self.lower) & np.isinf(self.upper)
        self._any_continuous = bool(self.continuous.any())
        self.acceleration = np.array([joint.acceleration for joint in joints])
        tracking = [joint.tracking or self.arm.tracking for joint in joints]
        self.tracking_at_rest = np.array([0.0 if robot.exact else bound.at_rest for bound in tracking])
        self.tracking_per_speed = np.array([0.0 if robot.exact else bound.per_speed for bound in tracking])

        # The holder is whichever part holds things. A suction cup has no joint, and so no coordinate.
        self.holder, self.suction = holder, holder if isinstance(holder, Suction) else None
        self.gripper = gripper = holder if isinstance(holder, Gripper) else None
        self.end_effector = EndEffector(gripper, urdf, self.tool_frame, len(joints)) if gripper else None
        self.coordinate_count = len(joints) + bool(gripper)

    @property
    def has_arm(self) -> bool:
        return self._arm is not None

    def require_arm(self) -> Arm:
        if self._arm is None:
            raise refusal("unavailable", f"The {self.robot.profile.name} has no arm.")
        return self._arm

    def require_holder(self) -> Gripper | Suction:
        if self.holder is None:
            raise refusal("unavailable", f"The {self.title} has no gripper.")
        return self.holder

    def require_hand(self) -> EndEffector:
        if self.end_effector is None:
            self.require_holder()
            raise refusal("unavailable", f"The {self.title} has a suction cup, and no fingers.")
        return self.end_effector

    @property
    def arm(self) -> Arm:
        """The arm's settings. Raises a Refusal if the group is a vehicle's body."""
        return self.require_arm()

    @property
    def hand(self) -> EndEffector:
        """The end effector. Raises a Refusal if there is none."""
        return self.require_hand()

    @property
    def title(self) -> str:
        """What messages call it, after "the". A robot's only group goes by the robot's name."""
        robot = self.robot
        return f"group {self.name} of the {robot.profile.name}" if len(robot.groups) > 1 else robot.profile.name

    @property
    def key(self) -> str | None:
        """Its name in states and commands. That is None for a robot's only group, so that the name changes no id."""
        return self.name if len(self.robot.groups) > 1 else None

    @property
    def others(self) -> list["Group"]:
        return [group for group in self.robot.groups.values() if group is not self]

    @property
    def tool_link(self) -> str:
        """The tool frame, or the link that carries it if the robot's own description has no such frame."""
        return self._arm.tool_origin.link if self._arm and self._arm.tool_origin else self.tool_frame

    @property
    def tool_links(self) -> tuple[str, ...]:
        """The links that hold things: the two with the pads, or the cup."""
        return self.gripper.fingers if self.gripper else (self.suction.link,) if self.suction else ()

    @property
    def open_width(self) -> float:
        """The `gripper_width` of a state at the start. A state has zero there if the group has no hand."""
        return self.end_effector.max_width if self.end_effector else 0.0

    def coordinates(self, positions: Sequence[float] | Array, width: float = 0.0) -> Array:
        """Returns the coordinates at those joint positions. The tool's pose does not depend on the `width`."""
        return np.append(positions, width) if self.end_effector else np.array(positions, dtype=float)

    def coordinate_rows(self, positions: Array, width: float = 0.0) -> Array:
        """Returns the coordinates (rows, coordinates) for rows of joint positions, or of joint rates."""
        return np.column_stack([positions, np.full((len(positions), self.coordinate_count - len(self.lower)), width)])

    def coordinates_of(self, state: RobotState) -> Array:
        if state.joint_names != self.joint_names:
            raise refusal("joint_names", f"The state is not that of the {self.title}.")
        return self.coordinates(state.positions, state.gripper_width)

    def width_in(self, x: Array) -> float:
        """Returns the `gripper_width` of a state at the coordinates `x`."""
        return float(x[self.end_effector.column]) if self.end_effector else 0.0

    def joints_at(self, positions: Sequence[float] | Array, width: float) -> dict[str, float]:
        """Returns the positions of the arm's and the hand's joints, by name."""
        of_the_hand = self.end_effector.joints_at(width) if self.end_effector else {}
        return dict(zip(self.joint_names, map(float, positions), strict=True)) | of_the_hand

    @cached_property
    def posture(self) -> dict[str, float]:
        """Where the joints outside the group are unless a state says otherwise. Any that is not listed is at zero."""
        starts = (other.joints_at(other.start_positions, other.open_width) for other in self.others)
        return self.robot.profile.posture | {name: value for start in starts for name, value in start.items()}

    def turns_between(self, positions: Array, reference: Array) -> Array:
        """Returns the whole turns, in radians, that bring each continuous joint nearest to a reference."""
        return np.where(self.continuous, np.round((reference - positions) / math.tau) * math.tau, 0.0)

    def nearest(self, positions: Array, reference: Array) -> Array:
        """Returns the same posture, with each continuous joint wrapped to within half a turn of the reference."""
        return positions + self.turns_between(positions, reference) if self._any_continuous else positions

    def tracking_bounds(self, velocities: Array) -> Array:
        """Returns each joint's allowed tracking error. It is never zero, as even an exact robot's state is rounded."""
        return np.asarray(self.tracking_at_rest + self.tracking_per_speed * np.abs(velocities) + 1e-6)

    @property
    def can_weigh(self) -> bool:
        """Whether a force-torque sensor can weigh the held object. An exact robot feels no weight."""
        return bool(self.wrench_topic) and not self.robot.exact

    @cached_property
    def interfaces(self) -> dict[Interface, float]:
        """The interfaces that an agent's controller may use, each with the most seconds that it may run."""
        offered = dict[Interface, float]()
        if self.streaming:
            offered |= dict.fromkeys(("joint_velocity", "joint_position", "tool_twist"), self.streaming.max_duration)
        if self.robot.vehicle:
            offered["body_twist"] = self.robot.vehicle.max_duration
        return offered

    def longest_run(self, interface: Interface) -> float:
        if not self.interfaces:
            self.require_streaming()
        if interface not in self.interfaces:
            offered = ", ".join(self.interfaces)
            raise refusal("malformed", f"The {self.title} has no interface {interface}. It has: {offered}.")
        return self.interfaces[interface]

    def require_streaming(self) -> Streaming:
        if self.streaming is None:
            raise refusal("unavailable", f"The profile of the {self.title} names no streaming controller.")
        return self.streaming
