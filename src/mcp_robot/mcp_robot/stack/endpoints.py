"""Every service, action and topic between our nodes. Names are relative to the stack's namespace."""

from dataclasses import dataclass

from mcp_robot.contracts import calls
from mcp_robot.contracts.base import Contract
from mcp_robot.contracts.control import ControllerStatus, Lease, Rehearsal, Tape
from mcp_robot.contracts.execution import Joined, Outcome, Plan, Redemption, RunResult, Status, Verdict
from mcp_robot.contracts.perception import Detections, Location, Sighting
from mcp_robot.contracts.planning import ActionChunks, Subgoals, TrajectoryChunks
from mcp_robot.contracts.policy import Actions, LoadedPolicy
from mcp_robot.contracts.recording import Command, RecorderStatus, RunEvent
from mcp_robot.contracts.stack import NodeHealth, StackHealth, TwinState, TwinTime
from mcp_robot.contracts.world import CameraImage, Snapshot


@dataclass(frozen=True)
class Service[Call: Contract, Result: Contract]:
    """A service. Its ROS type has the name of the call's contract, and each reply holds a result or violations."""

    name: str
    call: type[Call]
    result: type[Result]
    # It is cheap and changes nothing, so a call whose answer is late may be sent again.
    repeatable: bool = False


@dataclass(frozen=True)
class Topic[Message: Contract]:
    """A topic that keeps its last message for late subscribers.

    With `is_log` it instead queues many messages for slow subscribers, and keeps none for late ones.
    """

    name: str
    message: type[Message]
    is_log: bool = False


@dataclass(frozen=True)
class Action[Call: Contract, Result: Contract]:
    """An action, typed as a service is. Each result is also published on the topic `output`."""

    name: str
    call: type[Call]
    result: type[Result]
    topic: str = "output"

    @property
    def node(self) -> str:
        return self.name.partition("/")[0]

    @property
    def output(self) -> Topic[Result]:
        return Topic(f"{self.node}/{self.topic}", self.result)


# A stop is awaited for this many wall seconds. That is generous, because a slow pace stretches a stop.
STOP_TIMEOUT = 60.0
# An answer that needs camera frames may take this many seconds. A software renderer is slow with its first.
CAMERA_TIMEOUT = 90.0
# A node that need not be punctual may be this many seconds past the time-out while its process runs. After that it has
# hung.
LATEST_ON_HARDWARE = 2.0
LONGEST_COMPUTATION = 600.0
# A motion may take a day at a slow simulated pace. Only a hung node takes longer.
LONGEST_MOTION = 86_400.0

RUN = Action("orchestrator/run", calls.Run, RunResult)
WAIT_FOR_RUN = Service("orchestrator/wait_for_run", calls.WaitForRun, RunResult)
GET_PLAN = Service("orchestrator/get_plan", calls.GetPlan, Plan, repeatable=True)
GET_STATUS = Service("orchestrator/get_status", calls.Control, Status, repeatable=True)
STOP = Service("orchestrator/stop", calls.Control, Status)
RESET_SCENE = Service("orchestrator/reset_scene", calls.Control, Status)
STOP_CONTROLLER = Service("orchestrator/stop_controller", calls.Control, Status)
SET_PARAMETERS = Service("orchestrator/set_controller_parameters", calls.SetParameters, Rehearsal)
DECIDE = Service("orchestrator/decide", calls.Decide, Status)
PLANS = Topic("orchestrator/plan", Plan)

DECOMPOSE = Action("decomposer/decompose", calls.Decompose, Subgoals)
PLAN_ACTIONS = Action("planner/plan_actions", calls.PlanActions, ActionChunks)
LOAD_POLICY = Action("planner/load_policy", calls.LoadPolicy, LoadedPolicy, "policy")
INFER = Action("planner/infer", calls.Infer, Actions, "actions")
ENCODE = Action("encoder/encode", calls.Encode, ActionChunks)
MAP_MOTION = Action("mapper/map_motion", calls.MapMotion, TrajectoryChunks)
VERIFY = Action("verifier/verify", calls.Verify, Verdict)
REDEEM = Service("verifier/redeem", calls.Redeem, Redemption)
REHEARSE = Action("verifier/rehearse", calls.Rehearse, Rehearsal, "rehearsal")
HOLD_LEASE = Service("verifier/hold_lease", calls.HoldLease, Lease)

STREAM = Action("wasm_controller/stream", calls.Stream, ControllerStatus)
RETUNE = Service("wasm_controller/retune", calls.Retune, ControllerStatus)
GET_CONTROLLER = Service("wasm_controller/get_status", calls.GetController, ControllerStatus, repeatable=True)
GET_TAPE = Service("wasm_controller/get_tape", calls.GetTape, Tape)

EXECUTE = Action("adapter/execute", calls.Execute, Outcome)
JOIN = Service("adapter/join", calls.Join, Joined)
LEND = Action("adapter/stream", calls.Stream, ControllerStatus, "streamed")
GET_INTERLOCK = Service("adapter/get_status", calls.Control, Status, repeatable=True)
HALT = Service("adapter/stop", calls.Control, Status)
HALT_CONTROLLER = Service("adapter/stop_controller", calls.Control, Status)
EMERGENCY_STOP = Service("adapter/emergency_stop", calls.Control, Status)
RESET_ROBOT = Service("adapter/reset_twin", calls.Control, Status)
# Only the operator calls these four. No tool does.
ARM = Service("adapter/arm", calls.Control, Status)
DISARM = Service("adapter/disarm", calls.Control, Status)
RESET = Service("adapter/reset", calls.Control, Status)
RELEASE = Service("adapter/release", calls.Control, Status)

GET_SNAPSHOT = Service("world/get_snapshot", calls.GetSnapshot, Snapshot)
RESET_WORLD = Service("world/reset", calls.GetSnapshot, Snapshot)
ADD_OBJECT = Service("world/add_object", calls.AddObject, Snapshot)
REMOVE_OBJECT = Service("world/remove_object", calls.RemoveObject, Snapshot)
GET_IMAGE = Service("world/get_image", calls.GetImage, CameraImage)
LOOK = Service("world/look", calls.Look, Sighting)
LOCATE = Service("world/locate", calls.Locate, Location)
DETECT = Service("world/detect", calls.Detect, Detections)
DECLARE_DETECTED = Service("world/declare_detected", calls.DeclareDetected, Snapshot)
SCENE_CHANGES = Topic("world/scene_changes", Snapshot)

RUN_EVENTS = Topic("orchestrator/events", RunEvent, is_log=True)
COMMANDS = Topic("commands", Command, is_log=True)
FLUSH = Service("learner/flush", calls.Flush, RecorderStatus, repeatable=True)

# The stack's own driver serves these. The adapter calls the first when the operator arms, and the operator calls the
# second.
HOLD = Service("driver/hold", calls.Control, Status)
RELAX = Service("driver/relax", calls.Control, Status)

STEP_TWIN = Service("twin/step", calls.StepTwin, TwinTime)
STEP_STREAM = Service("twin/step_stream", calls.StepTwin, TwinTime)
QUERY_TWIN = Service("twin/query", calls.QueryTwin, TwinState)
INJECT_FAULT = Service("twin/inject_fault", calls.InjectFault, TwinState)

HEARTBEATS = Topic("heartbeats", NodeHealth)
# The adapter watches the manager, and the orchestrator the bridges.
MANAGER_HEARTBEATS = Topic("manager/heartbeats", NodeHealth)
BRIDGE_HEARTBEATS = Topic("bridge_heartbeats", NodeHealth)
HEALTH = Topic("manager/health", StackHealth)
GET_HEALTH = Service("manager/get_health", calls.GetHealth, StackHealth)
