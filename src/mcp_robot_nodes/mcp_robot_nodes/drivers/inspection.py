"""Checks that a real robot matches its profile and is ready to be armed. It only asks and listens."""

from collections.abc import Iterator
from contextlib import suppress

from mcp_robot.contracts.violations import Refusal
from mcp_robot.model.group import Group
from mcp_robot.model.robot import RobotModel
from mcp_robot_nodes.drivers.arm_inspection import ArmInspection
from mcp_robot_nodes.drivers.findings import IS_IT_RUNNING, Finding
from mcp_robot_nodes.drivers.robot_sensors import RobotSensors
from mcp_robot_nodes.drivers.ros2_control.stop_signals import StopSignals
from mcp_robot_nodes.drivers.sensors import joint_states_topics
from mcp_robot_ros.lifecycle import ManagedNode


class Inspection:
    def __init__(self, node: ManagedNode, robot: RobotModel, sensors: RobotSensors, signals: StopSignals) -> None:
        self._node, self._robot, self._sensors, self._signals = node, robot, sensors, signals
        if sensors.vehicle:
            sensors.vehicle.prepare_to_inspect()
        self.arms = [ArmInspection(node, group, signals) for group in robot.arms]

    def findings(self) -> list[Finding]:
        """Returns all that is wrong. What is wrong with several arms in the same way is listed once."""
        of_the_arms = [finding for arm in self.arms for finding in arm.findings()]
        of_the_vehicle = list(self._sensors.vehicle.findings()) if self._sensors.vehicle else []
        of_the_states = [finding for group in self._robot.groups.values() for finding in self._state(group)]
        return list(dict.fromkeys([*of_the_arms, *of_the_vehicle, *of_the_states, *self._stop_signals()]))

    def driver_findings(self) -> list[Finding]:
        """Returns the findings that need a driver's answers. An arm whose driver does not answer has none."""
        found = list[Finding]()
        for arm in self.arms:
            with suppress(Refusal):
                found += arm.driver_findings()
        return found

    def _state(self, group: Group) -> Iterator[Finding]:
        odometry = [group.robot.vehicle.odometry_topic] if group.robot.vehicle else []
        topics = " and ".join(map(self._node.of_driver, [*joint_states_topics(group), *odometry]))
        sensors = self._sensors.groups[group.name]
        try:
            sensors.read(sensors.read().stamp_ns + 1)
        except Refusal as refused:
            if strangers := sensors.unknown_joints():
                problem = f"{topics} has nothing of {', '.join(strangers[0])}. It has: {', '.join(strangers[1])}."
                yield Finding(problem, "Correct the joints' names, or the `joint_states_topic`.", "joint_names")
            else:
                fix = (
                    f"The driver must publish finite values with advancing stamps on {topics}, and any `wrench_topic`."
                )
                yield Finding(refused.violations[0].message, fix, "stale_state")

    def _stop_signals(self) -> Iterator[Finding]:
        for topic in self._signals.unheard():
            fix = f"{IS_IT_RUNNING}, or correct its `type` and `latched` in `stop_signals`."
            yield Finding(f"Nothing has been heard of the stop signal {topic}.", fix, "stale_state")
        for reason in self._signals.stops():
            fix = "Release its own stop, and start its program for external control."
            yield Finding(f"The robot has stopped itself: {reason}.", fix, "estopped")
