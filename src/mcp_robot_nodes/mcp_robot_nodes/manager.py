"""Brings the nodes up in order, listens to their heartbeats, and stops the robot when one is lost."""

import os
import time
from dataclasses import dataclass
from typing import Any

from action_msgs.srv import CancelGoal
from lifecycle_msgs.msg import Transition
from lifecycle_msgs.srv import ChangeState

from mcp_robot.contracts.calls import Control
from mcp_robot.contracts.stack import NodeHealth, StackHealth
from mcp_robot_nodes.common import endpoints
from mcp_robot_nodes.common.convert import to_message
from mcp_robot_nodes.common.lifecycle import ManagedNode
from mcp_robot_nodes.common.process import run
from mcp_robot_nodes.common.switching import Switch

_WATCHES_PER_TIMEOUT = 10
# A request made just as two nodes discover each other can go unanswered.
_ASK_AGAIN_SECONDS = 1.0


@dataclass
class _Member:
    health: NodeHealth
    change_state: Any
    heard: float = 0.0
    # Once it has been active, an operator's `ros2 lifecycle set` is left alone.
    was_active: bool = False
    asked_for: str = ""
    asked_at: float = 0.0


class Manager(ManagedNode):
    def __init__(self) -> None:
        super().__init__("manager")
        self._members = {
            name: _Member(
                NodeHealth(name=name, state="starting"), self.create_client(ChangeState, f"{name}/change_state")
            )
            for name in self.settings.nodes.split()
            if name != self.get_name()
        }
        self._disarm = self.create_client(endpoints.DISARM.ros_type, endpoints.DISARM.name)
        self._publish = self.publisher_of(endpoints.HEALTH)
        self._published: StackHealth | None = None
        self._watched = time.monotonic()
        self.subscribe_to(endpoints.HEARTBEATS, self._on_heartbeat, depth=100)
        self.create_timer(self.settings.timeout / _WATCHES_PER_TIMEOUT, self._watch)

    def configure(self) -> None:
        robot = self.settings.load_robot()
        self._switch = Switch(self, robot) if robot.arm.streaming else None
        self._cancel_goals = self.create_client(CancelGoal, f"{robot.arm.controller}/_action/cancel_goal")
        self.until_cleanup(lambda: self.destroy_client(self._cancel_goals))

    def _on_heartbeat(self, health: NodeHealth) -> None:
        if (member := self._members.get(health.name)) is None:
            return
        before, member.health, member.heard = member.health, health, time.monotonic()
        if before.state == "active" and (health.state != "active" or health.pid != before.pid):
            self._stop_the_robot(health.name, "restarted" if health.pid != before.pid else "was deactivated")
        member.was_active = health.state == "active" or (member.was_active and health.pid == before.pid)
        if health != before:
            self._watch()

    def _watch(self) -> None:
        now, timeout = time.monotonic(), self.settings.timeout
        # After a pause of our own, as in a suspended laptop, heartbeats may be waiting unread.
        paused, self._watched = now - self._watched > timeout / 2, now
        if not self.active:
            return
        for member in self._members.values():
            if paused:
                member.heard = now
            elif member.health.state == "active" and now - member.heard > timeout:
                member.health = member.health.but(state="lost")
                self._stop_the_robot(member.health.name, "stopped answering")
        self._bring_up(now)
        self._report()

    def _bring_up(self, now: float) -> None:
        """All configure at once. Each is activated when those before it are active."""
        earlier_are_active = True
        for member in self._members.values():
            state = member.health.state
            wanted = {"unconfigured": "configure", "inactive": "activate" if earlier_are_active else ""}.get(state, "")
            due = wanted != member.asked_for or now - member.asked_at > _ASK_AGAIN_SECONDS
            if (
                wanted
                and due
                and not (member.was_active or member.health.fault)
                and member.change_state.service_is_ready()
            ):
                # By label: an invalid transition that is asked for by id kills the node.
                member.change_state.call_async(ChangeState.Request(transition=Transition(label=wanted)))
                member.asked_for, member.asked_at = wanted, now
            earlier_are_active = earlier_are_active and state == "active"

    def _stop_the_robot(self, name: str, what: str) -> None:
        reason = f"the {name} node {what}"
        self.get_logger().warning(f"Stopping the robot: {reason}")
        self._disarm.call_async(to_message(Control(reason=reason), endpoints.DISARM.ros_type.Request))
        if name == "adapter" and what != "was deactivated":
            # The controller would finish a dead client's goal. An empty request cancels every goal.
            self._cancel_goals.call_async(CancelGoal.Request())
        if name == "wasm_controller" and what != "was deactivated" and self._switch:
            # Nothing that it sends after a thaw can then reach the arm.
            self._switch.back_without_waiting()

    def _report(self) -> None:
        own = NodeHealth(name=self.get_name(), pid=os.getpid(), state=self.state)
        nodes = (*(member.health for member in self._members.values()), own)
        fault = next((f"{node.name}: {node.fault}" for node in nodes if node.fault), None)
        health = StackHealth(ready=all(node.state == "active" for node in nodes), fault=fault, nodes=nodes)
        if health != self._published:
            self._publish(health)
            self._published = health


def main() -> None:
    run(Manager, autostart=True)
