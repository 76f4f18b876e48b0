"""A robot's parts, joints and limits. description/robot_loader.py makes one from its files."""

import math
from collections.abc import Sequence
from functools import cached_property
from typing import Any

import numpy as np

from mcp_robot.contracts.control import Interface
from mcp_robot.contracts.violations import refusal, unknown_name
from mcp_robot.model.geometry.transforms import Array
from mcp_robot.model.link_tree import LinkTree, UrdfJoint
from mcp_robot.model.parts.cameras import Camera, Marker
from mcp_robot.model.parts.drivers import Streaming
from mcp_robot.model.parts.profile import Arm, Gripper, JointSettings, Profile, Stance
from mcp_robot.model.parts.vehicles import Base, Rotors, Vehicle
from mcp_robot.model.stroke import Stroke, find_stroke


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


class Plugins:
    """The skills and checks that a profile adds. This base class has none, and description/plugins.py loads them."""

    def skills(self) -> Sequence[Any]:
        return ()

    def checks(self) -> Sequence[Any]:
        return ()


class RobotModel:
    """Each limit is an array (joints,) in the order of `joint_names`, in radians or metres, as `units` says.

    `exact` says that the robot is always where it was told to be, as in kinematic mode. `latency` is the longest time
    in seconds from a command being sent to its effect being seen, for a robot that does not wait for us.
    """

    def __init__(
        self,
        profile: Profile,
        urdf: LinkTree,
        exact: bool = False,
        latency: float = 0.0,
        plugins: Plugins | None = None,
    ) -> None:
        self.plugins = plugins or Plugins()
        self.profile, self.urdf, self.safety = profile, urdf, profile.safety
        self.exact, self.latency, self.on_hardware = exact, latency, latency > 0.0
        self.arm = profile.part(Arm) or Arm.absent(profile.base_frame)
        self.gripper, self.stance, self.marker = profile.part(Gripper), profile.part(Stance), profile.part(Marker)
        self.base, self.rotors, self.cameras = profile.part(Base), profile.part(Rotors), profile.parts_of(Camera)
        self.vehicle: Vehicle | None = self.base or self.rotors

        joints = self.arm.joints
        self.joint_names = tuple(joint.name for joint in joints)
        self.units = tuple(urdf.joints[name].unit for name in self.joint_names)
        limits = np.array([joint_limits(joint, urdf.joints[joint.name]) for joint in joints]).reshape(-1, 4)
        self.lower, self.upper, self.velocity, self.torque = limits.T
        self.continuous = np.isinf(self.lower) & np.isinf(self.upper)
        self._any_continuous = bool(self.continuous.any())
        self.acceleration = np.array([joint.acceleration for joint in joints])
        tracking = [joint.tracking or self.arm.tracking for joint in joints]
        self.tracking_at_rest = np.array([0.0 if exact else bound.at_rest for bound in tracking])
        self.tracking_per_speed = np.array([0.0 if exact else bound.per_speed for bound in tracking])

        self.stroke = (
            find_stroke(urdf, self.gripper, self.arm.tool_frame) if self.gripper else Stroke(0.0, 1.0, 0.0, 0.0)
        )
        self.min_width, self.max_width = self.stroke.min_width, self.stroke.max_width
        self.fixed_finger = self.stroke.fixed_finger
        # Drivers of two fingers count effort in newtons on each pad. A jaw's is a torque.
        self.effort_per_newton = abs(self.stroke.width_per_unit) if self.fixed_finger else 1.0

    @property
    def tool_link(self) -> str:
        """The tool frame, or the link that carries it if the robot's own description has no such frame."""
        return self.arm.tool_origin.link if self.arm.tool_origin else self.arm.tool_frame

    @cached_property
    def finger_links(self) -> tuple[tuple[str, ...], ...]:
        """For each finger, its link and, if the finger moves, the links that are fixed to it, such as a pad."""

        def fixed_to(finger: str) -> tuple[str, ...]:
            return tuple(link for link in self.urdf.links if self.urdf.is_rigid(finger, link))

        fingers = self.gripper.fingers if self.gripper else ()
        return tuple((finger,) if finger == self.fixed_finger else fixed_to(finger) for finger in fingers)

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
    def has_arm(self) -> bool:
        return bool(self.joint_names)

    @property
    def can_weigh(self) -> bool:
        """Whether a force-torque sensor can weigh the held object. An exact robot feels no weight."""
        return bool(self.arm.wrench_topic) and not self.exact

    @property
    def start_positions(self) -> Array:
        return np.array(self.arm.named_targets[self.arm.start_target] if self.has_arm else ())

    @property
    def ground_height(self) -> float | None:
        """The height of the ground in the map, in metres, or None if the robot is bolted down."""
        return next((part.ground_height for part in (self.stance, self.rotors) if part), None)

    @cached_property
    def interfaces(self) -> dict[Interface, float]:
        """The interfaces that an agent's controller may use, each with the most seconds that it may run."""
        streaming, offered = self.arm.streaming, dict[Interface, float]()
        if streaming:
            offered |= dict.fromkeys(("joint_velocity", "joint_position", "tool_twist"), streaming.max_duration)
        if self.vehicle:
            offered["body_twist"] = self.vehicle.max_duration
        return offered

    def longest_run(self, interface: Interface) -> float:
        if not self.interfaces:
            raise refusal("unavailable", f"The profile of the {self.profile.name} names no streaming controller.")
        if interface not in self.interfaces:
            offered = ", ".join(self.interfaces)
            raise refusal("malformed", f"The {self.profile.name} has no interface {interface}. It has: {offered}.")
        return self.interfaces[interface]

    def require_arm(self) -> Arm:
        if not self.has_arm:
            raise refusal("unavailable", f"The {self.profile.name} has no arm.")
        return self.arm

    def require_vehicle(self, skill: str | None = None) -> Vehicle:
        if self.vehicle is None:
            raise refusal("unavailable", f"The {self.profile.name} has neither a base nor rotors.")
        if skill not in (None, *self.vehicle.skills):
            skills = ", ".join(self.vehicle.skills)
            raise refusal("unavailable", f"The {self.profile.name} has no skill {skill}. It travels by: {skills}.")
        return self.vehicle

    def require_gripper(self) -> Gripper:
        if self.gripper is None:
            raise refusal("unavailable", f"The {self.profile.name} has no gripper.")
        return self.gripper

    def camera(self, name: str | None) -> Camera:
        """Returns the camera of that name, or the first one if `name` is None."""
        for camera in self.cameras:
            if name in (None, camera.name):
                return camera
        raise unknown_name("camera", name or "", (camera.name for camera in self.cameras))

    def require_streaming(self) -> Streaming:
        if self.arm.streaming is None:
            raise refusal("unavailable", f"The profile of the {self.profile.name} names no streaming controller.")
        return self.arm.streaming
