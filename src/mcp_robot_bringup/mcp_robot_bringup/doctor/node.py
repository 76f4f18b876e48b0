"""Listens to a real robot for a moment, and compares what it hears with the profile."""

import os
import time
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path
from typing import Any

import numpy as np
from std_msgs.msg import String

from mcp_robot.contracts.violations import Code, Refusal
from mcp_robot.model.bodies import Bodies
from mcp_robot.model.reading import Reading
from mcp_robot.model.scene_file import is_complete, load_scene
from mcp_robot_bringup.doctor.commanders import check_commanders
from mcp_robot_bringup.doctor.description import check_description
from mcp_robot_bringup.doctor.files import check_posture
from mcp_robot_nodes.common.clients import wait_until
from mcp_robot_nodes.common.findings import Finding
from mcp_robot_nodes.common.inspection import Inspection
from mcp_robot_nodes.common.lifecycle import ManagedNode
from mcp_robot_nodes.common.scheduling import LOOP, NORMAL, set_priority
from mcp_robot_nodes.common.sensors import Sensors
from mcp_robot_nodes.common.stop_signals import LATCHED, StopSignals
from mcp_robot_nodes.world.cameras import topics_of
from mcp_robot_nodes.world.poses import ObjectPoses

_DISCOVERY_SECONDS = 5.0
_LISTENING_SECONDS = 1.0


class Doctor(ManagedNode):
    def __init__(self) -> None:
        super().__init__(f"doctor_{os.getpid()}")
        self._description: str | None = None

    def configure(self) -> None:
        self._robot = robot = self.settings.load_robot()
        self._items, self._sensors = load_scene(Path(self.settings.scene), robot), Sensors(self, robot)
        self._inspection = Inspection(self, robot, self._sensors, StopSignals(self, robot))
        self._poses = ObjectPoses(self, self._sensors.latest, robot.profile, self._items)
        self.listen(String, self.of_driver("robot_description"), self._on_description, LATCHED)

    def _on_description(self, message: Any) -> None:
        self._description = message.data

    def examine(self, bodies: Bodies, stack_namespace: str) -> Iterator[Finding]:
        # Discovery has no end, so give a robot that is in order the time to show it.
        has_arm = self._robot.has_arm
        wait_until(
            lambda: bool(self._description or not has_arm) and not self._inspection.findings(), _DISCOVERY_SECONDS
        )
        yield from self._inspection.findings()
        if not has_arm:
            return
        if self._description is None:
            problem = f"Nothing came on {self.of_driver('robot_description')}, so the URDF was not compared."
            yield Finding(problem, "Start robot_state_publisher.", None)
        else:
            yield from check_description(bodies.kinematics, self._description)
        # Why these cannot be had is among the findings above.
        with suppress(Refusal):
            yield from self._timing()
        with suppress(Refusal):
            readings = self._readings()
            yield from self._stillness(readings)
            yield from check_posture(bodies, self._items, readings[-1].positions, readings[-1].posture)
            yield from self._surroundings(readings[-1])
        yield from check_commanders(self, self._robot, stack_namespace)

    def _readings(self) -> list[Reading]:
        readings, end = [self._sensors.read()], time.monotonic() + _LISTENING_SECONDS
        while time.monotonic() < end:
            readings.append(self._sensors.read(readings[-1].stamp_ns + 1))
        return readings

    def _timing(self) -> Iterator[Finding]:
        arm, timeout, began = self._robot.arm, self.settings.timeout, time.monotonic()
        controller = self._inspection.listed_controllers().get(arm.controller_name)
        if (round_trip := time.monotonic() - began) > timeout * 0.75:
            problem = f"The driver answers in {round_trip:.3f} s, which leaves little of the time-out, {timeout:g} s."
            yield Finding(problem, "Use a wired network, or raise --timeout.", None)
        if controller and controller.update_rate and (period := 1 / controller.update_rate) > arm.control_period * 1.01:
            problem = f"{controller.name} runs every {period:g} s, but `control_period` is {arm.control_period:g}."
            yield Finding(problem, f"Give the arm `control_period: {period:g}`.")
        if arm.streaming and not set_priority(LOOP):
            fix = f"Give this user an rtprio of at least {LOOP} in /etc/security/limits.conf, and log in again."
            yield Finding("Real-time scheduling is not permitted, so a busy machine will end controllers.", fix, None)
        set_priority(NORMAL)

    def _stillness(self, readings: list[Reading]) -> Iterator[Finding]:
        robot, timeout = self._robot, self.settings.timeout
        if (gap := np.diff([reading.stamp_ns for reading in readings]).max() / 1e9) > timeout / 2:
            problem = f"Joint states come up to {gap:.3f} s apart, and count as lost after {timeout:g} s."
            yield Finding(problem, "Publish them faster, or raise --timeout.", None)
        positions = np.array([robot.nearest(reading.positions, readings[0].positions) for reading in readings])
        for key, what, values in (
            ("rest_speed", "speed", np.abs([reading.velocities for reading in readings]).max(axis=0)),
            ("step_tolerance", "change of position", np.ptp(positions, axis=0)),
        ):
            name, value, limit = robot.joint_names[values.argmax()], values.max(), getattr(robot.safety, key)
            if value > limit:
                problem = f"{name} shows a {what} of {value:.3g}, and `{key}` is {limit:g}, so no motion could start."
                fix = f"Let the robot stand still. If it does, that is noise: set `safety: {{{key}: {2 * value:.2g}}}`."
                yield Finding(problem, fix, "not_at_rest")

    def _surroundings(self, reading: Reading) -> Iterator[Finding]:
        robot, patience = self._robot, self.settings.patience
        if reading.wrench is not None and reading.wrench_frame not in (robot.arm.tool_frame, robot.profile.base_frame):
            fix = f"If it has the tool's axes, give the arm `wrench_frame: {reading.wrench_frame}`."
            yield Finding(f"The wrench comes in frame {reading.wrench_frame!r}, not the tool's or the base's.", fix)
        if reading.force > robot.safety.unexpected_force / 2:
            problem = f"The wrench reads {reading.force:.1f} N, which hides a contact or passes for one."
            yield Finding(problem, "Set the payload in the driver, and zero the sensor.", None)
        try:
            self._sensors.latest.wait(reading.stamp_ns, self._poses.read, patience)
        except Refusal as refused:
            fix = "Start the tracker and keep its clock with the driver's, or give that object no source in the scene."
            yield Finding(refused.violations[0].message, fix, "stale_state")
        guards = not is_complete(Path(self.settings.scene), robot)
        for camera in robot.cameras:
            for stream, topic in topics_of(camera).items():
                if not self.count_publishers(topic := self.of_driver(topic)):
                    # Every plan would wait for it.
                    code: Code | None = "unavailable" if guards and camera.depth_topic and stream != "color" else None
                    yield Finding(
                        f"Nothing publishes on {topic}.", f"Start the camera {camera.name}, or remove it.", code
                    )
