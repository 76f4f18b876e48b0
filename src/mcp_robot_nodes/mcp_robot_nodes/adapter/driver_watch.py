"""Disarms once the driver is no longer the one that arming has inspected."""

import threading
from collections.abc import Callable
from contextlib import suppress

from rclpy.exceptions import InvalidHandle

from mcp_robot.contracts.violations import Refusal
from mcp_robot.model.robot import RobotModel
from mcp_robot.safety.authority.ownership import Ownership
from mcp_robot_nodes.drivers.inspection import Inspection
from mcp_robot_nodes.drivers.sensors import Sensors
from mcp_robot_ros.ending import or_exit
from mcp_robot_ros.lifecycle import ManagedNode

_PERIOD = 0.5


class DriverWatch:
    def __init__(
        self,
        node: ManagedNode,
        robot: RobotModel,
        inspection: Inspection,
        sensors: Sensors,
        ownership: Ownership,
        disarm: Callable[[str], None],
    ) -> None:
        self._node, self._inspection, self._sensors = node, inspection, sensors
        self._ownership, self._disarm = ownership, disarm
        self._actions = [node.of_driver(part.controller) for part in (robot.arm, robot.gripper) if part]
        self._servers: dict[str, set[bytes]] | None = None
        self._closed = threading.Event()
        node.until_cleanup(self._closed.set)
        threading.Thread(target=or_exit(self._watch), name="driver watch", daemon=True).start()

    def servers(self) -> dict[str, set[bytes]]:
        """DDS gives a controller a new identity each time that it is started or configured."""
        publishers = self._node.get_publishers_info_by_topic
        return {
            name: {bytes(entry.endpoint_gid) for entry in publishers(f"{name}/_action/feedback")}
            for name in self._actions
        }

    def begin(self, servers: dict[str, set[bytes]]) -> None:
        """With the servers from before the inspection."""
        self._servers = servers

    def end(self) -> None:
        self._servers = None

    def _loss(self, servers: dict[str, set[bytes]]) -> str | None:
        if self._sensors.silent_for > self._node.settings.response_timeout:
            return "the driver has stopped sending joint states"
        changed = [name for name, now in self.servers().items() if now != servers[name]]
        return f"the driver's {changed[0]} has ended, or was started anew" if changed else None

    def _reconfiguration(self) -> str | None:
        claims, was_lent = self._ownership.claims, self._ownership.use == "controller"
        # A driver that does not answer is lost only once its joint states end.
        with suppress(Refusal):
            found = self._inspection.driver_findings()
            # Which of the arm's two controllers is active is our own affair while the arm is lent.
            may_stream = was_lent or self._ownership.claims != claims
            for finding in found:
                if finding.code and not (may_stream and finding.is_of_switching):
                    return f"the driver has changed. {finding.problem.removesuffix('.')}"
        return None

    def check(self, thoroughly: bool) -> None:
        """Only a thorough check asks the driver anything."""
        if (servers := self._servers) is None:
            return
        reason = self._loss(servers) or (self._reconfiguration() if thoroughly else None)
        if reason and servers is self._servers:
            self._disarm(reason)

    def _watch(self) -> None:
        with suppress(InvalidHandle):
            while not self._closed.wait(_PERIOD):
                self.check(thoroughly=True)
