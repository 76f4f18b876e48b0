"""Disarms the robot once the driver of any arm is no longer the one that was inspected at arming."""

import threading
from collections.abc import Callable
from contextlib import suppress

from rclpy.exceptions import InvalidHandle

from mcp_robot.model.robot import RobotModel
from mcp_robot.runtime.ending import or_exit
from mcp_robot.safety.authority.ownership import Ownership
from mcp_robot_nodes.drivers.inspection import Inspection
from mcp_robot_nodes.drivers.robot_sensors import RobotSensors
from mcp_robot_ros.lifecycle import ManagedNode

_PERIOD = 0.5


class DriverWatch:
    def __init__(
        self,
        node: ManagedNode,
        robot: RobotModel,
        inspection: Inspection,
        sensors: RobotSensors,
        ownership: Ownership,
        disarm: Callable[[str], None],
    ) -> None:
        self._node, self._inspection, self._sensors = node, inspection, sensors
        self._ownership, self._disarm = ownership, disarm
        parts = (part for group in robot.arms for part in (group.arm, group.gripper) if part)
        self._actions = [node.of_driver(part.controller) for part in parts]
        self._servers: dict[str, set[bytes]] | None = None
        self._closed = threading.Event()
        node.until_cleanup(self._closed.set)
        threading.Thread(target=or_exit(self._watch), name="driver watch", daemon=True).start()

    def servers(self) -> dict[str, set[bytes]]:
        """Returns the DDS identities (GIDs) of each action's servers.

        A controller gets a new one each time that it is started or configured.
        """
        publishers = self._node.get_publishers_info_by_topic
        return {
            name: {bytes(entry.endpoint_gid) for entry in publishers(f"{name}/_action/feedback")}
            for name in self._actions
        }

    def begin(self, servers: dict[str, set[bytes]]) -> None:
        """Starts watching. `servers` must have been read before the inspection."""
        self._servers = servers

    def end(self) -> None:
        self._servers = None

    def _loss(self, servers: dict[str, set[bytes]]) -> str | None:
        if max(sensors.silent_for for sensors in self._sensors.groups.values()) > self._node.settings.response_timeout:
            return "the driver has stopped sending joint states"
        changed = [name for name, now in self.servers().items() if now != servers[name]]
        return f"the driver's {changed[0]} has ended, or was started anew" if changed else None

    def _reconfiguration(self) -> str | None:
        claims, was_lent = self._ownership.claims, self._ownership.use == "controller"
        # A driver that does not answer is lost only once its joint states end.
        found = self._inspection.driver_findings()
        # While an arm is lent to a stream, the stack itself switches between its two controllers.
        may_stream = was_lent or self._ownership.claims != claims
        for finding in found:
            if finding.code and not (may_stream and finding.is_of_switching):
                return f"the driver has changed. {finding.problem.removesuffix('.')}"
        return None

    def check(self, thoroughly: bool) -> None:
        """Disarms if the driver is lost or has changed. Only a thorough check sends the driver any request."""
        if (servers := self._servers) is None:
            return
        reason = self._loss(servers) or (self._reconfiguration() if thoroughly else None)
        if reason and servers is self._servers:
            self._disarm(reason)

    def _watch(self) -> None:
        with suppress(InvalidHandle):
            while not self._closed.wait(_PERIOD):
                self.check(thoroughly=True)
