"""Carries stops to the stack, each on threads of its own, so that none waits for the event loop or for another call.

A stop goes two ways at once: to the adapter on the hotline, and through the orchestrator. Either one stops the robot.
"""

import asyncio
import os
import threading
from collections.abc import Callable
from concurrent import futures
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path

from mcp_robot.contracts import calls
from mcp_robot.contracts.control import ControllerStatus
from mcp_robot.contracts.violations import Refusal, refusal
from mcp_robot.contracts.world import RobotState
from mcp_robot.safety.authority.interlock import EmergencyLatch, plain_reason
from mcp_robot.safety.authority.stop_calls import BRIDGE_SECONDS, StopKind, stop_adapters, stop_jobs
from mcp_robot.stack import endpoints
from mcp_robot_bridge.bridge import Bridge

# Once one of the two ways has brought the robot to rest, the other gets this long to finish.
_WIND_UP_SECONDS = 5.0


@dataclass(frozen=True)
class Rest:
    """What was measured after a stop, or why nothing was."""

    states: tuple[RobotState, ...] = ()
    controller: ControllerStatus | None = None
    problems: tuple[str, ...] = ()


def _on_a_thread[T](work: Callable[[], T]) -> futures.Future[T]:
    """Runs `work` on a new thread, and returns a future that a waiter cannot cancel."""
    future: futures.Future[T] = futures.Future()
    future.set_running_or_notify_cancel()

    def run() -> None:
        try:
            future.set_result(work())
        except Exception as error:
            future.set_exception(error)

    threading.Thread(target=run, name="stop", daemon=True).start()
    return future


def _await_either(*ways: futures.Future[None]) -> None:
    """Waits until one way succeeds, and then briefly for the rest. If all fail, it raises the last one's error."""
    if not any(way.exception() is None for way in futures.as_completed(ways)):
        ways[-1].result()
    futures.wait(ways, _WIND_UP_SECONDS)


class Stopper:
    def __init__(self, node: Bridge) -> None:
        self._node, self._home = node, Path(node.settings.home)
        self._under_way: set[futures.Future[Rest]] = set()

    def begin(self, kind: StopKind, arrival: calls.Arrival, reason: object = None) -> futures.Future[Rest]:
        """Begins a stop and returns without waiting.

        Any thread may call it. Any value is accepted as `reason`, because a bad argument must never prevent a stop.
        """
        text = plain_reason(reason) or f"asked for by an MCP client (bridge process {os.getpid()})"
        self._under_way.add(stop := _on_a_thread(lambda: self._stop(kind, calls.Control(reason=text, arrival=arrival))))
        stop.add_done_callback(self._under_way.discard)
        return stop

    async def settled(self) -> None:
        """Waits for the stops that are under way.

        A motion calls this first, so that it can neither slip ahead of a later stop nor find an earlier one still
        braking.
        """
        for stop in self._under_way.copy():
            with suppress(Exception):
                await asyncio.wrap_future(stop)

    def _stop(self, kind: StopKind, call: calls.Control) -> Rest:
        adapter = _on_a_thread(lambda: self._tell_the_adapter(kind, call))
        orchestrator = _on_a_thread(lambda: self._tell_the_orchestrator(kind, call, adapter))
        bridges = None if kind == "stop_controller" else stop_jobs(self._home, call.arrival)
        # The latch's file takes effect even if the adapter cannot answer now.
        unstored = EmergencyLatch(self._home).try_to_latch(call.reason) if kind == "emergency_stop" else None
        if bridges:
            bridges.answers(BRIDGE_SECONDS)
        _await_either(adapter, orchestrator)
        if unstored:
            adapter.result()
        return self._measured(kind, *filter(None, [unstored]))

    def _tell_the_adapter(self, kind: StopKind, call: calls.Control) -> None:
        answers = [answer for _, answer in stop_adapters(self._home, kind, call).answers(endpoints.STOP_TIMEOUT)]
        if not any(answer and "problem" not in answer for answer in answers):
            problems = (answer["problem"] for answer in answers if answer)
            raise refusal("unavailable", next(problems, "The adapter node does not answer."))

    def _tell_the_orchestrator(self, kind: StopKind, call: calls.Control, adapter: futures.Future[None]) -> None:
        if kind == "emergency_stop":
            # A plain stop that came before the latch would break off a drone's landing.
            futures.wait([adapter])
        service = endpoints.STOP_CONTROLLER if kind == "stop_controller" else endpoints.STOP
        self._node.wait_until_ready()
        self._node.call_here(service, call, endpoints.STOP_TIMEOUT)

    def _measured(self, kind: StopKind, *problems: str) -> Rest:
        node, controller = self._node, None
        try:
            node.wait_until_ready()
            if kind == "stop_controller":
                controller = node.call_here(endpoints.GET_CONTROLLER, calls.GetController())
            stamp_ns = (controller or node.call_here(endpoints.GET_INTERLOCK, calls.Control())).stamp_ns
            states = node.call_here(endpoints.GET_SNAPSHOT, calls.GetSnapshot(not_before_ns=stamp_ns)).states
        except Refusal as refused:
            return Rest(problems=(*problems, f"The stop was commanded, but the state cannot be read: {refused}"))
        return Rest(states, controller, problems)
