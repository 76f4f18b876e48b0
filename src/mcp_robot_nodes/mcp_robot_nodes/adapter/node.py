"""Takes certificates and leases, and owns the interlock and the arm. It has no input that takes a trajectory."""

from pathlib import Path

from mcp_robot.contracts.calls import Control, Execute, GetSnapshot, QueryTwin, Redeem, Stream
from mcp_robot.contracts.control import ControllerStatus
from mcp_robot.contracts.execution import Outcome, Status
from mcp_robot.contracts.world import Snapshot
from mcp_robot.errors import ConfigError
from mcp_robot.model.bodies import Bodies
from mcp_robot.safety.interlock import Interlock, require_armed
from mcp_robot_nodes.adapter.controllers import Controllers
from mcp_robot_nodes.adapter.execution import Execution, Plant
from mcp_robot_nodes.adapter.lending import Lending
from mcp_robot_nodes.adapter.lockstep import Lockstep
from mcp_robot_nodes.adapter.ownership import Ownership
from mcp_robot_nodes.common import endpoints
from mcp_robot_nodes.common.clients import wait_until
from mcp_robot_nodes.common.lifecycle import DISCOVERY_SECONDS, ManagedNode
from mcp_robot_nodes.common.process import run
from mcp_robot_nodes.common.sensors import Sensors
from mcp_robot_nodes.common.servers import GoalContext, as_refusal
from mcp_robot_nodes.common.switching import Switch

_FEEDBACK_PERIOD = 0.2


class Adapter(ManagedNode):
    def __init__(self) -> None:
        super().__init__("adapter")
        self._interlock = Interlock(
            Path(self.settings.home), "the adapter node restarted" if self.settings.restarted else None
        )
        self._ownership = Ownership(self._require_armed)
        self._scene_changes: list[Snapshot] = []
        self._redeem = self.needs(endpoints.REDEEM)
        self._get_snapshot = self.needs(endpoints.GET_SNAPSHOT)
        self._step_twin = self.needs(endpoints.STEP_TWIN, fast=True)
        self._query_twin = self.needs(endpoints.QUERY_TWIN)
        self._streamer = self.needs_action(endpoints.STREAM)
        self.subscribe_to(endpoints.SCENE_CHANGES, self._on_scene_change)
        self.serve_action(endpoints.EXECUTE, self._execute)
        self.serve_action(endpoints.LEND, self._lend)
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
        if robot.arm.streaming:
            self._lending = Lending(robot, self._streamer, Switch(self, robot), self._plant.sensors, self._lockstep)

    def activate(self) -> None:
        controllers = self._plant.controllers
        if not wait_until(lambda: not controllers.missing(), DISCOVERY_SECONDS):
            raise ConfigError(f"found no controller at {', '.join(controllers.missing())}")

    def deactivate(self) -> None:
        self._ownership.ask_to_stop()

    def finish(self) -> None:
        self._halt()

    def _on_scene_change(self, snapshot: Snapshot) -> None:
        self._scene_changes[:] = [snapshot]

    def _status(self) -> Status:
        return self._interlock.status(self._ownership.use).but(stamp_ns=self._plant.sensors.stamp_ns)

    def _require_armed(self) -> None:
        require_armed(self._interlock.status(), self.settings.command)

    def _execute(self, call: Execute, goal: GoalContext) -> Outcome:
        with self._ownership.claim("moving") as stop:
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

            return Execution(self._plant, redemption, self._lockstep(first.stamp_ns), first, stop).run(progress)

    def _lend(self, call: Stream, goal: GoalContext) -> ControllerStatus:
        self._plant.bodies.robot.require_streaming()
        with self._ownership.claim("controller") as stop:
            goal.on_cancel(stop.set)
            return self._lending.run(call, stop, lambda elapsed: goal.feedback(elapsed=elapsed))

    def _lockstep(self, start_ns: int) -> Lockstep:
        return Lockstep(self._step_twin, self.settings, start_ns)

    def _halt(self) -> Status:
        self._ownership.halt(endpoints.STOP_TIMEOUT)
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
        with self._ownership.claim("moving"):
            self._plant.sensors.read(self._query_twin(QueryTwin(reset=True)).stamp_ns)
        return self._status()


def main() -> None:
    run(Adapter)
