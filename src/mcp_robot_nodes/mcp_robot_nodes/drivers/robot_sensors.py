"""The sensors of all of a robot's groups. Each topic is heard once, and every group learns what it says."""

from typing import Any

from sensor_msgs.msg import JointState

from mcp_robot.model.reading import Reading
from mcp_robot.model.robot import RobotModel
from mcp_robot.stack.sensing import JointNote
from mcp_robot_nodes.drivers.sensors import Sensors, joint_states_topics
from mcp_robot_ros.latest import SENSOR_QOS, Fresh, Latest
from mcp_robot_ros.lifecycle import ManagedNode
from mcp_robot_ros.messages import nanoseconds


class RobotSensors:
    """`groups` has each group's sensors by its name, and readings come in that order."""

    def __init__(self, node: ManagedNode, robot: RobotModel, note: JointNote | None = None) -> None:
        self._note = note
        self.latest = Latest(node.settings.timeout, stamps_must_advance=robot.on_hardware)
        self.groups = {name: Sensors(node, group, self.latest) for name, group in robot.groups.items()}
        # A vehicle has only one group.
        self.vehicle = self.groups[robot.group().name].vehicle
        topics = (node.of_driver(topic) for arm in robot.arms for topic in joint_states_topics(arm))
        for topic in dict.fromkeys(topics):
            node.listen(JointState, topic, self._on_joint_state, SENSOR_QOS, fast=True)

    def _on_joint_state(self, message: Any) -> None:
        stamp_ns, values = nanoseconds(message.header.stamp), dict[str, tuple[float, float, float]]()
        for sensors in self.groups.values():
            values |= sensors.hear(message, stamp_ns)
        if self._note:
            for name, (position, _, _) in values.items():
                self._note(name, stamp_ns, position)
        # This wakes the readers, so it comes after every group has updated its posture.
        self.latest.put(stamp_ns, values)

    @property
    def stamp_ns(self) -> int:
        return max(sensors.stamp_ns for sensors in self.groups.values())

    def read(self, not_before_ns: int = 0) -> dict[str, Reading]:
        return self.latest.wait(not_before_ns, self.readings_from)

    def readings_from(self, fresh: Fresh) -> dict[str, Reading]:
        return {name: sensors.reading_from(fresh) for name, sensors in self.groups.items()}
