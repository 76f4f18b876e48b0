"""The robot's joint states and wrench, matched by name and judged fresh by when they arrived."""

import math
import threading
import time
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import numpy as np
from geometry_msgs.msg import WrenchStamped
from rclpy.qos import QoSProfile, ReliabilityPolicy
from sensor_msgs.msg import JointState

from mcp_robot.contracts.violations import refusal
from mcp_robot.model.reading import Reading
from mcp_robot.model.robot import Robot
from mcp_robot_nodes.common.lifecycle import ManagedNode

# A best-effort subscriber matches any publisher.
SENSOR_QOS = QoSProfile(depth=10, reliability=ReliabilityPolicy.BEST_EFFORT)


def nanoseconds(stamp: Any) -> int:
    return int(stamp.sec * 1_000_000_000 + stamp.nanosec)


@dataclass(frozen=True)
class Sample[T]:
    value: T
    stamp_ns: int
    received: float


class Latest:
    """The newest sample from each named source, for threads that wait until all of them are current."""

    def __init__(self, timeout: float) -> None:
        self._timeout = timeout
        self._samples: dict[str, Sample[Any]] = {}
        self._changed = threading.Condition()

    def put(self, stamp_ns: int, values: dict[str, Any]) -> None:
        now = time.monotonic()
        with self._changed:
            self._samples.update({source: Sample(value, stamp_ns, now) for source, value in values.items()})
            self._changed.notify_all()

    def get(self, source: str) -> Sample[Any] | None:
        return self._samples.get(source)

    def wait[T](self, not_before_ns: int, read: Callable[[Callable[[str], Sample[Any]]], T]) -> T:
        """Calls `read` with a getter of fresh samples, again and again until it meets no missing one."""

        def fresh(source: str) -> Sample[Any]:
            sample = self._samples.get(source)
            if sample is None or sample.stamp_ns < not_before_ns or time.monotonic() - sample.received > self._timeout:
                raise KeyError(source)
            return sample

        deadline = time.monotonic() + self._timeout
        with self._changed:
            while True:
                try:
                    return read(fresh)
                except KeyError as missing:
                    if not self._changed.wait(deadline - time.monotonic()) or time.monotonic() > deadline:
                        message = f"Nothing new has been heard of {missing.args[0]} for {self._timeout:g} s."
                        raise refusal("stale_state", message, limit=self._timeout, unit="s") from None


class Sensors:
    def __init__(self, node: ManagedNode, robot: Robot) -> None:
        self._robot = robot
        self._joints = (*robot.joint_names, *([robot.gripper.joint] if robot.gripper else []))
        self.latest = Latest(node.settings.timeout)
        node.listen(JointState, robot.arm.joint_states_topic, self._on_joint_state, SENSOR_QOS, fast=True)
        if robot.arm.wrench_topic:
            node.listen(WrenchStamped, robot.arm.wrench_topic, self._on_wrench, SENSOR_QOS, fast=True)

    def _on_joint_state(self, message: Any) -> None:
        stamp_ns, values = nanoseconds(message.header.stamp), {}
        for index, name in enumerate(message.name):
            if name not in self._joints:
                continue
            position, velocity, effort = (
                column[index] if index < len(column) else math.nan
                for column in (message.position, message.velocity, message.effort)
            )
            if not math.isfinite(velocity):
                velocity = self._estimated_velocity(name, position, stamp_ns)
            values[name] = (position, velocity, effort)
        self.latest.put(stamp_ns, values)

    def _estimated_velocity(self, joint: str, position: float, stamp_ns: int) -> float:
        """For hardware that reports none."""
        last = self.latest.get(joint)
        if last is None:
            return 0.0
        seconds = (stamp_ns - last.stamp_ns) / 1e9
        step = position - last.value[0]
        if math.isfinite(step) and math.isinf(self._robot.urdf.joints[joint].upper):
            step = math.remainder(step, math.tau)
        velocity = step / seconds if seconds > 0 else last.value[1]
        return float(velocity) if math.isfinite(velocity) else 0.0

    def _on_wrench(self, message: Any) -> None:
        force, torque = message.wrench.force, message.wrench.torque
        wrench = np.array([force.x, force.y, force.z, torque.x, torque.y, torque.z])
        self.latest.put(nanoseconds(message.header.stamp), {"the wrench": (wrench, message.header.frame_id)})

    @property
    def stamp_ns(self) -> int:
        """Of the newest joint state, however old."""
        sample = self.latest.get(self._joints[0])
        return sample.stamp_ns if sample else 0

    def read(self, not_before_ns: int = 0) -> Reading:
        return self.latest.wait(not_before_ns, self.reading_from)

    def reading_from(self, fresh: Callable[[str], Sample[Any]]) -> Reading:
        robot, samples = self._robot, [fresh(name) for name in self._joints]
        wrench, frame = fresh("the wrench").value if robot.arm.wrench_topic else (None, "")
        positions, velocities, efforts = np.array([sample.value for sample in samples]).T
        for name, position in zip(self._joints, positions, strict=True):
            if not math.isfinite(position):
                raise refusal("stale_state", f"The position of {name} is reported as {position}.", joint=name)
        if wrench is not None and not np.isfinite(wrench).all():
            raise refusal("stale_state", "The wrench is reported as not finite.")
        arm, gripper = len(robot.joint_names), robot.gripper
        return Reading(
            stamp_ns=min(sample.stamp_ns for sample in samples),
            positions=positions[:arm],
            velocities=velocities[:arm],
            gripper_width=gripper.width_at(float(positions[-1])) if gripper else 0.0,
            gripper_speed=float(velocities[-1]) * gripper.width_per_unit if gripper else 0.0,
            grip_force=abs(float(efforts[-1])) / robot.effort_per_newton
            if gripper and math.isfinite(efforts[-1])
            else None,
            wrench=wrench,
            wrench_frame=frame,
            efforts=efforts[:arm],
        )
