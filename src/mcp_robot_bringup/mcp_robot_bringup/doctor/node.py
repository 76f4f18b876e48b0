"""Listens to a real robot for a moment, and compares what it hears with the profile."""

import os
import time
from collections.abc import Iterator
from contextlib import suppress
from functools import partial
from pathlib import Path

import numpy as np

from mcp_robot.contracts.violations import Code, Refusal
from mcp_robot.description.scene_file import is_complete, load_scene
from mcp_robot.model.collision_model import CollisionModel
from mcp_robot.model.group import Group
from mcp_robot.model.reading import Reading
from mcp_robot.runtime.deadlines import wait_until
from mcp_robot.stack.scheduling import LOOP, NORMAL, set_priority
from mcp_robot.stack.world.frames import topics_of
from mcp_robot.world.perception.frame_stamps import FrameStamps
from mcp_robot_bringup.doctor.commanders import check_commanders
from mcp_robot_bringup.doctor.files import check_posture, of_the_group
from mcp_robot_nodes.drivers.cameras import image_type
from mcp_robot_nodes.drivers.findings import Finding
from mcp_robot_nodes.drivers.inspection import Inspection
from mcp_robot_nodes.drivers.object_poses import ObjectPoses
from mcp_robot_nodes.drivers.robot_sensors import RobotSensors
from mcp_robot_nodes.drivers.ros2_control.stop_signals import StopSignals
from mcp_robot_nodes.learner.stamps import stamp_in
from mcp_robot_ros.latest import SENSOR_QOS
from mcp_robot_ros.lifecycle import ManagedNode

_DISCOVERY_SECONDS = 5.0
_LISTENING_SECONDS = 1.0


class Doctor(ManagedNode):
    def __init__(self) -> None:
        super().__init__(f"doctor_{os.getpid()}")

    def configure(self) -> None:
        self._robot = robot = self.settings.load_robot()
        self._items, self._sensors = load_scene(Path(self.settings.scene), robot), RobotSensors(self, robot)
        self._inspection = Inspection(self, robot, self._sensors, StopSignals(self, robot))
        self._frame_stamps = {camera.name: FrameStamps() for camera in robot.cameras}
        for camera in robot.cameras:
            hear, topic = partial(self._on_frame, camera.name), self.of_driver(camera.topic)
            self.listen(image_type(camera.topic), topic, hear, SENSOR_QOS, raw=True)
        self._poses = ObjectPoses(self, self._sensors.latest, robot.profile, self._items)

    def _on_frame(self, camera: str, data: bytes) -> None:
        if (now_ns := self._sensors.stamp_ns) and (stamp_ns := stamp_in(data)) is not None:
            self._frame_stamps[camera].corrected(stamp_ns, now_ns)

    def examine(self, bodies: CollisionModel, stack_namespace: str) -> Iterator[Finding]:
        # DDS never says that discovery is complete, so a robot gets some time to show that it is in order.
        inspection = self._inspection
        wait_until(
            lambda: all(arm.description for arm in inspection.arms) and not inspection.findings(), _DISCOVERY_SECONDS
        )
        yield from inspection.findings()
        if not inspection.arms:
            return
        if any(arm.description is None for arm in inspection.arms):
            problem = f"Nothing came on {self.of_driver('robot_description')}, so the URDF was not compared."
            yield Finding(problem, "Start robot_state_publisher.", None)
        # If these checks are refused, the cause is already among the findings above.
        with suppress(Refusal):
            yield from self._timing()
        found = list[Finding]()
        for group in self._robot.arms:
            with suppress(Refusal):
                found += self._standing(bodies.of_group(group.name))
        with suppress(Refusal):
            self._sensors.read()
            found += self._surroundings()
        for group in self._robot.arms:
            found += check_commanders(self, group, stack_namespace)
        # Arms that share a driver share some of their findings.
        yield from dict.fromkeys(found)

    def _standing(self, bodies: CollisionModel) -> Iterator[Finding]:
        """Checks one arm by what its sensors say while it stands still."""
        sensors = self._sensors.groups[bodies.group.name]
        readings, end = [sensors.read()], time.monotonic() + _LISTENING_SECONDS
        while time.monotonic() < end:
            readings.append(sensors.read(readings[-1].stamp_ns + 1))
        yield from self._stillness(bodies.group, readings)
        yield from check_posture(bodies, self._items, readings[-1].positions, readings[-1].posture)
        yield from self._wrench(bodies.group, readings[-1])

    def _timing(self) -> Iterator[Finding]:
        timeout, round_trip = self.settings.timeout, 0.0
        for arm in self._inspection.arms:
            began = time.monotonic()
            arm.listed_controllers()
            round_trip = max(round_trip, time.monotonic() - began)
        if round_trip > timeout * 0.75:
            problem = f"The driver answers in {round_trip:.3f} s, which leaves little of the time-out, {timeout:g} s."
            yield Finding(problem, "Use a wired network, or raise --timeout.", None)
        if not set_priority(LOOP):
            fix = f"Give this user an rtprio of at least {LOOP} in /etc/security/limits.conf, and log in again."
            yield Finding("Real-time scheduling is not permitted, so a busy machine will disarm the robot.", fix, None)
        set_priority(NORMAL)

    def _stillness(self, group: Group, readings: list[Reading]) -> Iterator[Finding]:
        robot, timeout = self._robot, self.settings.timeout
        if (gap := np.diff([reading.stamp_ns for reading in readings]).max() / 1e9) > timeout / 2:
            problem = f"Joint states come up to {gap:.3f} s apart, and count as lost after {timeout:g} s."
            yield Finding(problem, "Publish them faster, or raise --timeout.", None)
        positions = np.array([group.nearest(reading.positions, readings[0].positions) for reading in readings])
        for key, what, values in (
            ("rest_speed", "speed", np.abs([reading.velocities for reading in readings]).max(axis=0)),
            ("step_tolerance", "change of position", np.ptp(positions, axis=0)),
        ):
            name, value, limit = group.joint_names[values.argmax()], values.max(), getattr(robot.safety, key)
            if value > limit:
                problem = f"{name} shows a {what} of {value:.3g}, and `{key}` is {limit:g}, so no motion could start."
                fix = f"Let the robot stand still. If it does, that is noise: set `safety: {{{key}: {2 * value:.2g}}}`."
                yield Finding(problem, fix, "not_at_rest")

    def _wrench(self, group: Group, reading: Reading) -> Iterator[Finding]:
        wrench, frame = f"The wrench{of_the_group(group)}", reading.wrench_frame
        if reading.wrench is not None and frame not in (group.tool_frame, self._robot.profile.base_frame):
            fix = f"If it has the tool's axes, give the arm `wrench_frame: {frame}`."
            yield Finding(f"{wrench} comes in frame {frame!r}, not the tool's or the base's.", fix)
        if reading.force > group.safety.unexpected_force / 2:
            problem = f"{wrench} reads {reading.force:.1f} N, which hides a contact or passes for one."
            yield Finding(problem, "Set the payload in the driver, and zero the sensor.", None)

    def _surroundings(self) -> Iterator[Finding]:
        robot, response_timeout = self._robot, self.settings.response_timeout
        try:
            self._sensors.latest.wait(self._sensors.stamp_ns, self._poses.read, response_timeout)
        except Refusal as refused:
            fix = "Start the tracker and keep its clock with the driver's, or give that object no source in the scene."
            yield Finding(refused.violations[0].message, fix, "stale_state")
        guards = not is_complete(Path(self.settings.scene), robot)
        for camera in robot.cameras:
            if (stamps := self._frame_stamps[camera.name]).is_off:
                problem = (
                    f"The frames of {camera.name} come {stamps.age:.2f} s after their stamps. "
                    "Episodes are corrected for that, but each look waits for it, or is refused."
                )
                yield Finding(problem, "Keep the clocks together, or use a driver that stamps by ROS time.", None)
            for stream, topic in topics_of(camera).items():
                if not self.count_publishers(topic := self.of_driver(topic)):
                    # Unless the scene is complete, every plan would wait for a depth camera, so that is a problem and
                    # not a warning.
                    code: Code | None = "unavailable" if guards and camera.depth_topic and stream != "color" else None
                    yield Finding(
                        f"Nothing publishes on {topic}.", f"Start the camera {camera.name}, or remove it.", code
                    )
