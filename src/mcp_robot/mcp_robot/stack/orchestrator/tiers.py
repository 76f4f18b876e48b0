"""The nodes that the orchestrator calls."""

from contextlib import suppress

from mcp_robot.contracts import calls
from mcp_robot.contracts.violations import Refusal
from mcp_robot.contracts.world import Snapshot
from mcp_robot.description.robot_loader import LoadedRobot
from mcp_robot.history.journal import Journal
from mcp_robot.history.provenance import Setup
from mcp_robot.model.collision_model import CollisionModel
from mcp_robot.model.kinematics import Kinematics
from mcp_robot.model.reading import reading_of
from mcp_robot.safety.authority.interlock import require_armed
from mcp_robot.safety.monitors.rest import Settling, is_at_rest
from mcp_robot.stack import endpoints
from mcp_robot.stack.component import Host
from mcp_robot.stack.orchestrator.questions import Questions

_LOOK_NS = 20_000_000


class Tiers:
    """The orchestrator's clients of the other nodes, and what it loads once it is configured."""

    robot: LoadedRobot
    kinematics: dict[str, Kinematics]
    # This is loaded only if approval is asked for, because its meshes take time and memory.
    bodies: CollisionModel
    journal: Journal
    setup: Setup

    def __init__(self, host: Host) -> None:
        self.settings, self.questions = host.settings, Questions()
        self.get_snapshot = host.needs(endpoints.GET_SNAPSHOT)
        self.get_interlock = host.needs(endpoints.GET_INTERLOCK)
        self.get_controller = host.needs(endpoints.GET_CONTROLLER)
        self.get_image = host.needs(endpoints.GET_IMAGE)
        self.detect = host.needs(endpoints.DETECT)
        self.declare = host.needs(endpoints.DECLARE_DETECTED)
        self.join = host.needs(endpoints.JOIN)
        self.publish_event = host.publisher_of(endpoints.RUN_EVENTS)
        self.retune = host.needs(endpoints.RETUNE)
        self.decompose = host.needs_action(endpoints.DECOMPOSE)
        self.plan_actions = host.needs_action(endpoints.PLAN_ACTIONS)
        self.load_policy = host.needs_action(endpoints.LOAD_POLICY)
        self.infer = host.needs_action(endpoints.INFER)
        self.encode = host.needs_action(endpoints.ENCODE)
        self.map_motion = host.needs_action(endpoints.MAP_MOTION)
        self.verify = host.needs_action(endpoints.VERIFY)
        self.rehearse = host.needs_action(endpoints.REHEARSE)
        self.execute = host.needs_action(endpoints.EXECUTE)
        self.stream = host.needs_action(endpoints.LEND)

    def snapshot(self, to_move: bool, confirm: bool = False) -> Snapshot:
        """Returns a fresh snapshot to plan or verify from.

        With `to_move`, it refuses unless the robot is armed. With `confirm`, the depth cameras check the declared
        supports even in a complete scene.
        """
        interlock = self.get_interlock(calls.Control())
        if to_move:
            require_armed(interlock, self.settings.command)
        # The snapshot must be no older than the adapter's state, or it might predate the end of the last motion.
        snapshot = self.get_snapshot(
            calls.GetSnapshot(not_before_ns=interlock.stamp_ns, scan=True, confirm=confirm), endpoints.CAMERA_TIMEOUT
        )
        return self._once_settled(snapshot) if self.robot.on_hardware and interlock.state != "controller" else snapshot

    def look_for(self, name: str, not_before_ns: int) -> Snapshot:
        """Returns a snapshot after the cameras have looked for an object, unless its pose is already measured.

        If a camera fails, the snapshot is returned without that confirmation.
        """
        call = calls.GetSnapshot(not_before_ns=not_before_ns)
        snapshot = self.get_snapshot(call)
        if not any(item.name == name and item.measured for item in snapshot.objects):
            with suppress(Refusal):
                return self.get_snapshot(call.but(scan=True, confirm=True), endpoints.CAMERA_TIMEOUT)
        return snapshot

    def _once_settled(self, snapshot: Snapshot) -> Snapshot:
        """Waits for each real arm to settle, since something else may just have moved it, and returns a snapshot.

        If an arm keeps moving, the verifier refuses the motion.
        """
        if all(is_at_rest(self.robot, state) for state in snapshot.states):
            return snapshot
        settlings, began_ns = {name: Settling(self.robot) for name in self.robot.groups}, snapshot.stamp_ns

        def has_settled(name: str) -> bool:
            reading = reading_of(self.robot, snapshot.seen_by(name))
            return settlings[name].has_settled(reading, (snapshot.stamp_ns - began_ns) / 1e9)

        with suppress(Refusal):
            # Each group is given every reading, as it counts those in a row.
            while False in list(map(has_settled, settlings)):
                snapshot = self.get_snapshot(calls.GetSnapshot(not_before_ns=snapshot.stamp_ns + _LOOK_NS))
        return self.get_snapshot(
            calls.GetSnapshot(not_before_ns=snapshot.stamp_ns, scan=True), endpoints.CAMERA_TIMEOUT
        )
