"""One group's joint states, matched by name, its wrench, and a vehicle's state."""

import math
import time
from functools import partial
from typing import Any

import numpy as np
from geometry_msgs.msg import WrenchStamped

from control_msgs.msg import DynamicInterfaceGroupValues
from mcp_robot.contracts.violations import refusal
from mcp_robot.model.group import Group
from mcp_robot.model.parts.suction import Suction
from mcp_robot.model.posture import idle_joints, measured_posture
from mcp_robot.model.reading import Reading
from mcp_robot.stack.sensing import commanded_joints
from mcp_robot_nodes.drivers.vehicles import driver_type
from mcp_robot_nodes.drivers.vehicles.odometry import ODOMETRY
from mcp_robot_ros.gpio_messages import value_in
from mcp_robot_ros.latest import SENSOR_QOS, Fresh, Latest
from mcp_robot_ros.lifecycle import ManagedNode
from mcp_robot_ros.messages import nanoseconds


def joint_states_topics(group: Group) -> list[str]:
    if not group.has_arm:
        return []
    own = group.gripper.joint_states_topic if group.gripper else None
    return list(dict.fromkeys([group.arm.joint_states_topic, own or group.arm.joint_states_topic]))


class Sensors:
    """A group's sensors. RobotSensors makes them, passes on the joint states, and keeps their values in `latest`."""

    def __init__(self, node: ManagedNode, group: Group, latest: Latest) -> None:
        self._group, self.latest = group, latest
        self._joints = commanded_joints(group)
        # A simulation's reading waits for the other groups' joints too, so that every run sees the same posture.
        self._awaited = [] if group.robot.on_hardware else [j for g in group.others for j in commanded_joints(g)]
        self._wrench = f"the wrench of the group {group.key}" if group.key else "the wrench"
        # A driver's zeros in place of the velocity and effort would read as fingers that hold nothing.
        self._position_only = group.gripper.joint if group.gripper and group.gripper.reports_only_position else None
        self._others: set[str] = set()
        self._idle, self._reported = frozenset(idle_joints(group)), dict[str, float]()
        self._posture: dict[str, float] = {}
        if group.wrench_topic:
            node.listen(WrenchStamped, node.of_driver(group.wrench_topic), self._on_wrench, SENSOR_QOS, fast=True)

        if cup := group.suction:
            hear = partial(self._on_gpio, cup)
            node.listen(DynamicInterfaceGroupValues, node.of_driver(cup.state_topic), hear, SENSOR_QOS, fast=True)
        self.vehicle = (
            driver_type(group.robot).sensors_of(node, group.robot, self.latest) if group.robot.vehicle else None
        )

    def hear(self, message: Any, stamp_ns: int) -> dict[str, tuple[float, float, float]]:
        """Notes the posture in a JointState, and returns the position, velocity and effort of the group's joints."""
        values = {}
        if not self._idle.isdisjoint(message.name):
            self._note_the_posture(message)
        for index, name in enumerate(message.name):
            if name not in self._joints:
                self._others.add(name)
                continue
            position, velocity, effort = (
                column[index] if index < len(column) else math.nan
                for column in (message.position, message.velocity, message.effort)
            )
            if name == self._position_only:
                velocity = effort = math.nan
            if not math.isfinite(velocity):
                velocity = self._estimated_velocity(name, position, stamp_ns)
            values[name] = (position, velocity, effort)
        return values

    def _note_the_posture(self, message: Any) -> None:
        """Keeps each uncommanded joint's last known position, as another driver may report these at its own pace."""
        heard = zip(message.name, message.position, strict=False)
        self._reported |= {name: position for name, position in heard if name in self._idle and math.isfinite(position)}
        self._posture = measured_posture(self._group, self._reported)

    def _estimated_velocity(self, joint: str, position: float, stamp_ns: int) -> float:
        """Estimates a joint's velocity by finite differences, for hardware that reports none."""
        last = self.latest.get(joint)
        if last is None:
            return 0.0
        seconds = (stamp_ns - last.stamp_ns) / 1e9
        step = position - last.value[0]
        if math.isfinite(step) and self._group.robot.urdf.joints[joint].is_continuous:
            step = math.remainder(step, math.tau)
        velocity = step / seconds if seconds > 0 else last.value[1]
        return float(velocity) if math.isfinite(velocity) else 0.0

    def _on_wrench(self, message: Any) -> None:
        force, torque = message.wrench.force, message.wrench.torque
        wrench = np.array([force.x, force.y, force.z, torque.x, torque.y, torque.z])
        arm, frame = self._group.arm, message.header.frame_id
        frame = arm.tool_frame if frame == arm.wrench_frame else frame
        self.latest.put(nanoseconds(message.header.stamp), {self._wrench: (wrench, frame)})

    def _on_gpio(self, cup: Suction, message: Any) -> None:
        reading = value_in(message, cup.gpio, cup.sensor)
        self.latest.put(nanoseconds(message.header.stamp), {f"{cup.gpio}/{cup.sensor}": reading})

    def _grip_force(self, recent: Fresh, effort: float) -> float | None:
        """`effort` is that of the gripper's joint, if there is one."""
        if cup := self._group.suction:
            if not math.isfinite(reading := recent(name := f"{cup.gpio}/{cup.sensor}").value):
                raise refusal("stale_state", f"{cup.state_topic} has no finite value for {name}.")
            return cup.force_at(reading)
        hand = self._group.end_effector
        return abs(effort) / hand.effort_per_newton if hand and math.isfinite(effort) else None

    def unknown_joints(self) -> tuple[list[str], list[str]] | None:
        """Returns the expected joints that are missing and the joints that were heard, or None if either is empty."""
        missing = [name for name in self._joints if self.latest.get(name) is None]
        heard = sorted(self._others.copy().union(self._joints).difference(missing))
        return (missing, heard) if missing and heard else None

    @property
    def stamp_ns(self) -> int:
        """The stamp of the newest joint state, however old that is. A robot with no arm uses its odometry."""
        samples = [self.latest.get(name) for name in self._group.joint_names or (ODOMETRY,)]
        return min(sample.stamp_ns if sample else 0 for sample in samples)

    @property
    def silent_for(self) -> float:
        """Seconds since all of the arm's joints were last heard of."""
        samples = [self.latest.get(name) for name in self._group.joint_names]
        return time.monotonic() - min(sample.received if sample else -math.inf for sample in samples)

    def read(self, not_before_ns: int = 0) -> Reading:
        return self.latest.wait(not_before_ns, self.reading_from)

    def read_now(self) -> Reading:
        return self.latest.wait(0, self.reading_from, seconds=0.0)

    def reading_from(self, fresh: Fresh) -> Reading:
        group, arm, gripper = self._group, len(self._group.joint_names), self._group.gripper
        # A real gripper and force sensor report at their own pace, which must not hold up the arm's.
        recent = fresh.but(not_before_ns=0) if group.robot.on_hardware else fresh
        samples = [*map(fresh, self._joints[:arm]), *map(recent, self._joints[arm:])]
        for name in self._awaited:
            fresh(name)
        wrench, frame = recent(self._wrench).value if group.wrench_topic else (None, "")
        positions, velocities, efforts = np.array([sample.value for sample in samples]).reshape(-1, 3).T
        for name, position in zip(self._joints, positions, strict=True):
            if not math.isfinite(position):
                raise refusal("stale_state", f"The position of {name} is reported as {position}.", joint=name)
        if wrench is not None and not np.isfinite(wrench).all():
            raise refusal("stale_state", "The wrench is reported as not finite.")
        return Reading(
            stamp_ns=min(sample.stamp_ns for sample in samples[:arm] or [fresh(ODOMETRY)]),
            positions=positions[:arm],
            velocities=velocities[:arm],
            gripper_width=group.hand.stroke.width_at(float(positions[-1])) if gripper else 0.0,
            gripper_speed=float(velocities[-1]) * group.hand.stroke.slope_at(float(positions[-1])) if gripper else 0.0,
            grip_force=self._grip_force(recent, float(efforts[-1]) if gripper else math.nan),
            wrench=wrench,
            wrench_frame=frame,
            efforts=efforts[:arm],
            vehicle=self.vehicle.state(recent) if self.vehicle else None,
            posture=self._posture,
        )
