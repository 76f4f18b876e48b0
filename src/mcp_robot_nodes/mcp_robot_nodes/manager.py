"""Brings the nodes up in order, listens to their heartbeats, and stops the robot when one is lost."""

import os
import time
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

from lifecycle_msgs.msg import Transition
from lifecycle_msgs.srv import ChangeState

from mcp_robot.contracts.stack import NodeHealth, StackHealth
from mcp_robot.runtime.deadlines import wait_until
from mcp_robot.stack import endpoints
from mcp_robot.stack.scheduling import watch_in_real_time
from mcp_robot_nodes.drivers.ros2_control.cancelling import GoalCanceller
from mcp_robot_nodes.drivers.ros2_control.switching import Switches
from mcp_robot_nodes.drivers.vehicles import rescuer
from mcp_robot_ros.lifecycle import ManagedNode
from mcp_robot_ros.process import run
from mcp_robot_ros.watchdog import Watchdog

_ROUND_SECONDS = 0.2
# A request made just as two nodes discover each other can go unanswered.
_ASK_AGAIN_SECONDS = 1.0


@dataclass
class _Member:
    health: NodeHealth
    change_state: Any
    # Once it has been active, an operator's `ros2 lifecycle set` is left alone.
    was_active: bool = False
    asked_for: str = ""
    asked_at: float = 0.0


class Manager(ManagedNode):
    def __init__(self) -> None:
        super().__init__("manager", endpoints.MANAGER_HEARTBEATS)
        self._members = {
            name: _Member(
                NodeHealth(name=name, state="starting"), self.create_client(ChangeState, f"{name}/change_state")
            )
            for name in self.settings.nodes.split()
            if name != self.get_name()
        }
        self._publish = self.publisher_of(endpoints.HEALTH)
        self._published: StackHealth | None = None
        self._disarmings: list[Callable[[], bool]] = []
        self.serve(endpoints.GET_HEALTH, lambda _: self._settled_health())
        self.create_timer(_ROUND_SECONDS, self._round)

    def configure(self) -> None:
        robot = self.settings.load_robot()
        self._switches = Switches(self, robot)
        goals = GoalCanceller.of_the_arms(self, robot), GoalCanceller(self, endpoints.STREAM.name)
        self._without_the_adapter = [canceller.cancel_without_waiting for canceller in goals]
        if robot.vehicle:
            self._without_the_adapter.append(rescuer(self, robot))
        self._watchdog = Watchdog(self, endpoints.HEARTBEATS, self._on_lost, self._on_heartbeat)

    def activate(self) -> None:
        self._published = None
        if self.settings.on_hardware:
            watch_in_real_time()

    def _on_heartbeat(self, health: NodeHealth) -> None:
        if (member := self._members.get(health.name)) is None:
            return
        before, member.health = member.health, health
        if before.state == "active" and (health.state != "active" or health.pid != before.pid):
            self._stop_the_robot(health.name, "restarted" if health.pid != before.pid else "was deactivated")
        member.was_active = health.state == "active" or (member.was_active and health.pid == before.pid)
        if health != before:
            self._round()

    def _on_lost(self, name: str) -> None:
        if member := self._members.get(name):
            member.health = member.health.but(state="lost")
            self._stop_the_robot(name, "stopped answering")
            self._round()

    def _round(self) -> None:
        if self.active:
            with self._watchdog.lock:
                self._bring_up(time.monotonic())
                self._report()

    def _bring_up(self, now: float) -> None:
        """Configures all nodes at once, and activates each when those before it are active."""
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
                member.change_state.call_async(ChangeState.Request(transition=Transition(label=wanted)))
                member.asked_for, member.asked_at = wanted, now
            earlier_are_active = earlier_are_active and state == "active"

    def _stop_the_robot(self, name: str, what: str) -> None:
        if name == "adapter" and what != "was deactivated":
            for step in self._without_the_adapter:
                step()
        if name == "wasm_controller" and what != "was deactivated":
            # This switches back to the trajectory controllers, so nothing that a frozen node sends later reaches an
            # arm.
            self._switches.back_without_waiting()
        if (name, what) == ("adapter", "restarted"):
            self._disarmings.clear()
        self._disarmings.append(self.ask_to_disarm(f"the {name} node {what}"))

    def _settled_health(self) -> StackHealth:
        """Returns the stack's health, after waiting for the pending requests to disarm.

        A request that was held up by a frozen adapter must not arrive after the operator has armed the robot.
        """
        with self._watchdog.lock:
            asked, self._disarmings, health = self._disarmings, [], self._health()
        wait_until(lambda: all(is_done() for is_done in asked), self.settings.response_timeout)
        return health

    def _health(self) -> StackHealth:
        own = NodeHealth(name=self.get_name(), pid=os.getpid(), state=self.state)
        nodes = (*(member.health for member in self._members.values()), own)
        fault = next((f"{node.name}: {node.fault}" for node in nodes if node.fault), None)
        return StackHealth(ready=all(node.state == "active" for node in nodes), fault=fault, nodes=nodes)

    def _report(self) -> None:
        if (health := self._health()) != self._published:
            self._publish(health)
            self._published = health


def main() -> None:
    run(Manager, autostart=True)
