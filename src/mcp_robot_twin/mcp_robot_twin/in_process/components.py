"""The twin as a component, and the three components that reach the robot, connected to that twin."""

from collections.abc import Sequence

from mcp_robot.contracts.base import Floats
from mcp_robot.contracts.calls import InjectFault, QueryTwin
from mcp_robot.contracts.stack import TwinState, TwinTime
from mcp_robot.contracts.violations import refusal
from mcp_robot.contracts.world import Pose
from mcp_robot.description.scene_file import SceneItem
from mcp_robot.model.collision_model import CollisionModel
from mcp_robot.model.group import Group
from mcp_robot.model.reading import Reading
from mcp_robot.model.robot import RobotModel
from mcp_robot.stack import endpoints
from mcp_robot.stack.adapter.adapter import Adapter
from mcp_robot.stack.adapter.connection import Connection
from mcp_robot.stack.adapter.supervisor import Supervisor
from mcp_robot.stack.component import Component, Host
from mcp_robot.stack.sensing import JointNote
from mcp_robot.stack.wasm_controller.stream import Drivers
from mcp_robot.stack.wasm_controller.wasm_controller import WasmController
from mcp_robot.stack.world.world import World
from mcp_robot_twin.in_process.cameras import TwinCameras
from mcp_robot_twin.in_process.controllers import TwinControllers, TwinStream, TwinSwitches
from mcp_robot_twin.in_process.sensors import TwinSensors
from mcp_robot_twin.truth import inject, truth_of

# These spoil ROS messages, and the twin in process sends none.
_FAULTS_OF_MESSAGES = ("nan", "repeated", "shuffled", "wrapped")


class TwinServices(Component):
    name = "twin"

    def __init__(self, host: Host, twin: TwinSensors) -> None:
        super().__init__(host)
        self._twin = twin
        for service in (endpoints.STEP_TWIN, endpoints.STEP_STREAM):
            host.serve(service, lambda call: TwinTime(stamp_ns=twin.step(call.duration_ns)))
        host.serve(endpoints.QUERY_TWIN, self._query)
        host.serve(endpoints.INJECT_FAULT, self._inject)

    def _query(self, call: QueryTwin) -> TwinState:
        with self._twin.changing() as simulation:
            if call.reset:
                simulation.reset()
            return truth_of(simulation)

    def _inject(self, call: InjectFault) -> TwinState:
        if call.fault in _FAULTS_OF_MESSAGES:
            raise refusal("unavailable", f"The fault {call.fault} needs a twin that publishes on ROS.")
        with self._twin.changing() as simulation:
            inject(simulation, call)
            return truth_of(simulation)


class TwinSenses:
    def __init__(self, joints: TwinSensors, cameras: TwinCameras) -> None:
        self.joints, self.cameras = joints, cameras

    def read(self, not_before_ns: int) -> tuple[dict[str, Reading], dict[str, Pose]]:
        sensed = self.joints.latest
        return self.joints.readings_in(sensed), sensed.poses

    def standing_command(self, group: Group, stamp_ns: int) -> Floats:
        return ()


class TwinWorld(World):
    def __init__(self, host: Host, twin: TwinSensors) -> None:
        super().__init__(host)
        self._twin = twin

    def connect(self, robot: RobotModel, items: Sequence[SceneItem], note: JointNote | None) -> TwinSenses:
        if note:
            self._twin.tell(note)
        cameras = TwinCameras(self.settings, self._twin)
        self.host.until_cleanup(cameras.close)
        return TwinSenses(self._twin, cameras)


class TwinAdapter(Adapter):
    def __init__(self, host: Host, twin: TwinSensors) -> None:
        super().__init__(host)
        self._twin = twin
        host.until_cleanup(self.stop_line.close)

    def connect(self, bodies: CollisionModel) -> Connection:
        twin = self._twin
        contexts = {
            name: self._context_of(bodies.of_group(name), sensors, TwinControllers(twin, sensors.arm))
            for name, sensors in twin.groups.items()
        }
        return Connection(twin, twin, contexts, TwinSwitches(twin.simulation.arms), Supervisor())


class TwinWasmController(WasmController):
    def __init__(self, host: Host, twin: TwinSensors) -> None:
        super().__init__(host)
        self._twin = twin

    def connect(self, robot: RobotModel, groups: Sequence[Group]) -> tuple[TwinSensors, dict[str, Drivers]]:
        twin = self._twin
        return twin, {g.name: {"arm": TwinStream(twin, twin.groups[g.name].arm, self._record)} for g in groups}
