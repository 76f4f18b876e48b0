"""Takes certificates, and owns the interlock. It has no input that takes a trajectory."""

import threading
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from mcp_robot.contracts.calls import Control, Execute, GetSnapshot, QueryTwin, Redeem
from mcp_robot.contracts.execution import Outcome, Status
from mcp_robot.contracts.violations import refusal
from mcp_robot.contracts.world import Snapshot
from mcp_robot.errors import ConfigError
from mcp_robot.model.bodies import Bodies
from mcp_robot.safety.interlock import Interlock, require_armed
from mcp_robot_nodes.adapter.controllers import Controllers
from mcp_robot_nodes.adapter.execution import Execution, Plant
from mcp_robot_nodes.adapter.lockstep import Lockstep
from mcp_robot_nodes.common import endpoints
from mcp_robot_nodes.common.clients import wait_until
from mcp_robot_nodes.common.lifecycle import DISCOVERY_SECONDS, ManagedNode
from mcp_robot_nodes.common.process import run
from mcp_robot_nodes.common.sensors import Sensors
from mcp_robot_nodes.common.servers import GoalContext, as_refusal

_FEEDBACK_PERIOD = 0.2


class Adapter(ManagedNode):
    def __init__(self) -> None:
        super().__init__("adapter")
        self._interlock = Interlock(
            Path(self.settings.home), "the adapter node restarted" if self.settings.restarted else None
        )
        self._changed = threading.Condition()
        # Set to stop the chunk that is running; None while there is none.
        self._stop: threading.Event | None = None
        self._scene_changes: list[Snapshot] = []
        self._redeem = self.needs(endpoints.REDEEM)
        self._get_snapshot = self.needs(endpoints.GET_SNAPSHOT)
        self._step_twin = self.needs(endpoints.STEP_TWIN)
        self._query_twin = self.needs(endpoints.QUERY_TWIN)
        self.subscribe_to(endpoints.SCENE_CHANGES, self._on_scene_change)
        self.serve_action(endpoints.EXECUTE, self._execute)
        self.serve(endpoints.GET_INTERLOCK, lambda _: self._status(), inline=True)
        self.serve(endpoints.HALT, lambda _: self._halt())
        self.serve(endpoints.EMERGENCY_STOP, self._emergency_stop)
        self.serve(endpoints.ARM, self._arm)
        self.serve(endpoints.DISARM, self._disarm)
        self.serve(endpoints.RESET, self._reset)
        self.serve(endpoints.RESET_ROBOT, self._reset_twin)

    def configure(self) -> None:
        robot = self.settings.load_robot()
        self._plant = Plant(
            bodies=Bodies(robot),
            controllers=Controllers(self, robot),
            sensors=Sensors(self, robot),
            snapshot=lambda stamp_ns: self._get_snapshot(GetSnapshot(not_before_ns=stamp_ns)),
            scene_change=lambda: self._scene_changes.pop() if self._scene_changes else None,
            require_armed=self._require_armed,
            report_failure=lambda error: as_refusal(self, error),
        )

    def activate(self) -> None:
        controllers = self._plant.controllers
        if not wait_until(lambda: not controllers.missing(), DISCOVERY_SECONDS):
            raise ConfigError(f"found no controller at {', '.join(controllers.missing())}")

    def deactivate(self) -> None:
        if stop := self._stop:
            stop.set()

    def finish(self) -> None:
        self._halt()

    def _on_scene_change(self, snapshot: Snapshot) -> None:
        self._scene_changes[:] = [snapshot]

    def _status(self) -> Status:
        return self._interlock.status(moving=self._stop is not None).but(stamp_ns=self._plant.sensors.stamp_ns)

    def _require_armed(self) -> None:
        require_armed(self._interlock.status(), self.settings.command)

    @contextmanager
    def _owning_the_robot(self) -> Iterator[threading.Event]:
        with self._changed:
            self._require_armed()
            if self._stop is not None:
                raise refusal("busy", "The adapter is running another chunk.")
            stop = self._stop = threading.Event()
        try:
            yield stop
        finally:
            with self._changed:
                self._stop = None
                self._changed.notify_all()

    def _execute(self, call: Execute, goal: GoalContext) -> Outcome:
        with self._owning_the_robot() as stop:
            goal.on_cancel(stop.set)
            # Changes from before this moment show at redemption, and later ones in the monitor.
            self._scene_changes.clear()
            first = self._plant.sensors.read()
            redemption = self._redeem(Redeem(certificate_id=call.certificate_id, not_before_ns=first.stamp_ns))
            self._require_armed()
            if stop.is_set():
                return Outcome(
                    chunk_id=redemption.chunk.chunk_id,
                    status="stopped",
                    stamp_ns=first.stamp_ns,
                    state=redemption.snapshot.robot,
                )
            next_feedback = 0.0

            def progress(elapsed: float) -> None:
                nonlocal next_feedback
                if elapsed >= next_feedback:
                    next_feedback = elapsed + _FEEDBACK_PERIOD
                    goal.feedback(elapsed=elapsed)

            clock = Lockstep(self._step_twin, self.settings, first.stamp_ns)
            return Execution(self._plant, redemption, clock, first, stop).run(progress)

    def _halt(self) -> Status:
        """Returns once the robot is at rest."""
        with self._changed:
            if stop := self._stop:
                stop.set()
                if not self._changed.wait_for(lambda: self._stop is not stop, endpoints.STOP_TIMEOUT):
                    raise refusal("unavailable", f"The robot has not come to rest within {endpoints.STOP_TIMEOUT:g} s.")
        return self._status()

    def _emergency_stop(self, call: Control) -> Status:
        try:
            self._interlock.emergency_stop(call.reason)
        finally:
            self._halt()
        return self._status()

    def _arm(self, _: Control) -> Status:
        self._plant.sensors.read()
        self._interlock.arm(self.settings.command)
        return self._status()

    def _disarm(self, call: Control) -> Status:
        self._interlock.disarm(call.reason or "by the operator")
        return self._halt()

    def _reset(self, _: Control) -> Status:
        self._interlock.reset()
        return self._status()

    def _reset_twin(self, _: Control) -> Status:
        with self._owning_the_robot():
            self._plant.sensors.read(self._query_twin(QueryTwin(reset=True)).stamp_ns)
        return self._status()


def main() -> None:
    run(Adapter)
