"""The bridge's component, through which tools call the stack's services and actions."""

import asyncio
import os
import threading
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from typing import Any

from mcp_robot.contracts import calls
from mcp_robot.contracts.base import Contract
from mcp_robot.contracts.execution import RunResult
from mcp_robot.contracts.stack import NodeHealth, StackHealth
from mcp_robot.contracts.violations import Refusal, refusal
from mcp_robot.runtime.deadlines import wait_until
from mcp_robot.stack import endpoints
from mcp_robot.stack.calling import Feedback, Goal, ServerLost, ServiceCaller
from mcp_robot.stack.component import Component, Host
from mcp_robot.stack.endpoints import Service

_START_UP_SECONDS = 120.0
_GREETING_SECONDS = 3.0
_PARTING_SECONDS = 2.0
# Calls mostly wait, so threads are cheap. Stops have threads of their own, and never wait for this pool.
_THREADS = 256
_SERVICES: tuple[Service[Any, Any], ...] = (
    endpoints.WAIT_FOR_RUN,
    endpoints.GET_PLAN,
    endpoints.STOP,
    endpoints.RESET_SCENE,
    endpoints.STOP_CONTROLLER,
    endpoints.SET_PARAMETERS,
    endpoints.DECIDE,
    endpoints.ADD_OBJECT,
    endpoints.REMOVE_OBJECT,
    endpoints.LOOK,
    endpoints.LOCATE,
    endpoints.DETECT,
    endpoints.FLUSH,
)
# These calls are harmless. Their clients are made last, so a node that answers one has discovered the others too.
_GREETINGS: tuple[Service[Any, Any], ...] = (
    endpoints.GET_STATUS,
    endpoints.GET_INTERLOCK,
    endpoints.GET_CONTROLLER,
    endpoints.GET_SNAPSHOT,
)


class Bridge(Component):
    """The bridge's client of the stack. `stack_failure` returns why the stack has ended, or None while it runs."""

    name = "mcp_bridge"

    def __init__(self, host: Host, stack_failure: Callable[[], str | None]) -> None:
        super().__init__(host)
        self.robot = self.settings.load_robot()
        self.health: StackHealth | None = None
        # This maps (client, camera) to the number of the last frame shown. A camera of None stands for any camera.
        self.seen_frames: dict[tuple[str, str | None], int] = {}
        self._stack_failure = stack_failure
        self._threads = ThreadPoolExecutor(_THREADS)
        self._ready, self._greeting = False, threading.Lock()
        self._run = host.action_client_of(endpoints.RUN)
        self._service_clients = {service.name: host.client_of(service) for service in (*_SERVICES, *_GREETINGS)}
        host.subscribe_to(endpoints.HEALTH, self._on_health, depth=10)

    def deactivate(self) -> None:
        # Nobody would be left to watch a motion that this client began.
        for goal in list(self._run.open_goals):
            goal.cancel()

    def finish(self) -> None:
        wait_until(lambda: not self._run.open_goals or self._stack_failure() is not None, _PARTING_SECONDS)

    def bring_to_rest(self) -> None:
        self.deactivate()
        self.finish()

    def nodes(self) -> list[NodeHealth]:
        return [
            *(self.health.nodes if self.health else ()),
            NodeHealth(name=self.host.get_name(), pid=os.getpid(), state=self.host.state),
        ]

    async def _in_thread[T](self, work: Callable[[], T]) -> T:
        return await asyncio.wrap_future(self._threads.submit(work))

    def _require_stack(self) -> None:
        failure = self._stack_failure() or (self.health.fault if self.health and not self._ready else None)
        if failure:
            raise refusal("unavailable", f"The stack is not running: {failure}")
        if not self.host.active:
            raise refusal("unavailable", "The mcp_bridge node is not active.")

    def _greet(self) -> bool:
        """Returns True if the stack is ready and each node answers a harmless call."""
        clients = self._service_clients
        if not (
            self.health and self.health.ready and self._run.is_ready() and all(c.is_ready() for c in clients.values())
        ):
            return False
        try:
            timeout = self.settings.response_timeout + _GREETING_SECONDS
            for service in _GREETINGS:
                clients[service.name](service.call(), timeout, repeatable=True)
        except Refusal as refused:
            return all(violation.code != "unavailable" for violation in refused.violations)
        return True

    def wait_until_ready(self) -> None:
        def settled() -> bool:
            self._require_stack()
            with self._greeting:
                self._ready = self._ready or self._greet()
            return self._ready

        if not wait_until(settled, _START_UP_SECONDS):
            waiting = (
                ", ".join(f"{node.name} is {node.state}" for node in self.health.nodes if node.state != "active")
                if self.health
                else ""
            )
            raise refusal("unavailable", f"The stack is not ready: {waiting or 'its manager has not been heard from'}.")

    async def ready(self) -> None:
        if self._ready:
            self._require_stack()
        else:
            await self._in_thread(self.wait_until_ready)

    def call_here[C: Contract, R: Contract](self, service: Service[C, R], call: C, timeout: float = 10.0) -> R:
        """Calls a service, and blocks the calling thread for up to `timeout` seconds."""
        client: ServiceCaller[C, R] = self._service_clients[service.name]
        return client(call, timeout)

    async def call[C: Contract, R: Contract](self, service: Service[C, R], call: C, timeout: float = 10.0) -> R:
        return await self._in_thread(lambda: self.call_here(service, call, timeout))

    def _on_health(self, health: StackHealth) -> None:
        self.health = health
        self._run.observe(health)

    def begin_run(self, call: calls.Run, on_feedback: Callable[[Feedback], None]) -> Goal:
        return self._run.begin(call.but(bridge=self.host.get_name()), on_feedback)

    def result_of(self, goal: Goal) -> RunResult | None:
        """Returns the run's result, or None while it goes on. Raises ServerLost if the stack has ended."""
        if goal.ended.done():
            return self._run.result(goal, 0.0)
        if failure := self._stack_failure():
            raise ServerLost(refusal("unavailable", f"The stack is not running: {failure}").violations)
        return None
