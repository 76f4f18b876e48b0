"""The simulated robot as a node. Its time advances only when it is asked to step."""

from pathlib import Path

from mcp_robot.contracts.calls import InjectFault, QueryTwin, StepTwin
from mcp_robot.contracts.stack import TwinObject, TwinState, TwinTime
from mcp_robot.contracts.violations import refusal
from mcp_robot.model.scene_file import load_scene
from mcp_robot_nodes.common import endpoints
from mcp_robot_nodes.common.lifecycle import ManagedNode
from mcp_robot_nodes.common.process import run
from mcp_robot_twin.action_servers import ControllerActions
from mcp_robot_twin.broadcasters import Broadcasters
from mcp_robot_twin.controller_manager import ControllerManager
from mcp_robot_twin.displays import Displays
from mcp_robot_twin.kinematic import KinematicSimulation
from mcp_robot_twin.physics import PhysicsSimulation

_REPUBLICATIONS_PER_TIMEOUT = 10


class Twin(ManagedNode):
    def __init__(self) -> None:
        super().__init__("twin")
        # All on the executor, so that goals and steps take effect in the order in which they came.
        self.serve(endpoints.STEP_TWIN, self._step, inline=True)
        self.serve(endpoints.QUERY_TWIN, self._query, inline=True)
        self.serve(endpoints.INJECT_FAULT, self._inject_fault, inline=True)
        self.serve(endpoints.STEP_STREAM, self._step_stream, fast=True)
        self.create_timer(self.settings.timeout / _REPUBLICATIONS_PER_TIMEOUT, self._republish)

    def configure(self) -> None:
        robot = self.settings.load_robot()
        kind = KinematicSimulation if robot.exact else PhysicsSimulation
        self._simulation = simulation = kind(robot, load_scene(Path(self.settings.scene), robot))
        simulation.reset()
        self._posture = simulation.time_ns, simulation.data.qpos.copy()
        self._actions = ControllerActions(self, simulation)
        self._manager = ControllerManager(self, simulation, self._actions) if robot.arm.streaming else None
        self._broadcasters = Broadcasters(self, simulation)
        cameras = {camera.name: camera.topic for camera in robot.cameras}
        self.until_cleanup(Displays(self, cameras, lambda: self._posture).close)

    def activate(self) -> None:
        self._publish()

    def _republish(self) -> None:
        if self.active:
            with self._simulation.lock:
                self._broadcasters.publish()

    def _publish(self) -> None:
        with self._simulation.lock:
            self._posture = self._simulation.time_ns, self._simulation.data.qpos.copy()
            self._broadcasters.publish()

    def _advance(self, call: StepTwin) -> TwinTime:
        with self._simulation.lock:
            self._simulation.advance(call.duration_ns)
            self._publish()
            return TwinTime(stamp_ns=self._simulation.time_ns)

    def _step(self, call: StepTwin) -> TwinTime:
        now = self._advance(call)
        self._actions.report()
        return now

    def _step_stream(self, call: StepTwin) -> TwinTime:
        """A topic and a service keep no order between them, so a step can overtake its command."""
        with self._simulation.lock:
            if not self._simulation.stream_controller.active:
                raise refusal("unavailable", "The streaming controller is not active.")
            if self._manager and self._manager.last_command == call.streamed:
                return self._advance(call)
            return TwinTime(stamp_ns=self._simulation.time_ns)

    def _inject_fault(self, call: InjectFault) -> TwinState:
        if self._simulation.robot.exact:
            raise refusal("unavailable", "Faults need physics mode.")
        with self._simulation.lock:
            self._simulation.faults.arm(call, self._simulation.motions_begun)
        self._publish()
        return self._query(QueryTwin())

    def _query(self, call: QueryTwin) -> TwinState:
        with self._simulation.lock:
            if call.reset:
                self._simulation.reset()
                self._publish()
                self._actions.report()
            return self._truth()

    def _truth(self) -> TwinState:
        simulation = self._simulation
        positions, velocities = simulation.arm_state()
        names = [item.object.name for item in simulation.items]
        return TwinState(
            stamp_ns=simulation.time_ns,
            positions=tuple(positions.tolist()),
            velocities=tuple(velocities.tolist()),
            objects=tuple(
                TwinObject(
                    name=name,
                    pose=simulation.object_pose(name),
                    peak_force=simulation.peak_force(name),
                    robot_force=simulation.robot_force(name),
                )
                for name in names
            ),
            goals=simulation.motions_begun + simulation.gripper_controller.goals_accepted,
            last_goal_at=self._actions.last_goal_at,
        )


def main() -> None:
    run(Twin)
