"""Tools that read the robot's state, the scene and the stack's status."""

from pydantic import BaseModel, Field

from mcp_robot.contracts import calls
from mcp_robot.contracts.execution import Activity, RunResult, Status
from mcp_robot.contracts.stack import NodeHealth
from mcp_robot.contracts.violations import Refusal, Violation
from mcp_robot.contracts.world import Snapshot
from mcp_robot.model.vehicles.map_frame import in_map
from mcp_robot.stack import endpoints
from mcp_robot.stack.endpoints import LATEST_ON_HARDWARE
from mcp_robot_bridge.bridge import Bridge
from mcp_robot_bridge.results import ApprovalView, ObjectView, StateView, by_group
from mcp_robot_bridge.tool import Arguments, GroupArguments, Result, Session, has_an_arm, tool

_MOST_VIOLATIONS = 10


async def snapshot(node: Bridge, not_before_ns: int = 0) -> Snapshot:
    return await node.call(endpoints.GET_SNAPSHOT, calls.GetSnapshot(not_before_ns=not_before_ns))


class JointStates(StateView):
    groups: dict[str, StateView] | None = Field(default=None, description="Each one's state, if none was named.")


@tool("Read the joints", "reads", fits=has_an_arm)
async def get_joint_state(session: Session, arguments: GroupArguments) -> JointStates:
    """Measured joint positions and velocities, the tool's pose and wrench, the gripper and what it holds."""
    robot, world = session.node.robot, await snapshot(session.node)
    if (key := arguments.key_in(robot)) or not world.others:
        return JointStates.of(robot, world.seen_by(key).robot)
    groups = by_group(robot, world.states)
    return JointStates(
        positions={name: value for state in groups.values() for name, value in state.positions.items()},
        velocities={name: value for state in groups.values() for name, value in state.velocities.items()},
        groups=groups,
    )


class Scene(Result):
    objects: list[ObjectView]


@tool("List the scene", "reads")
async def get_scene(session: Session, _: Arguments) -> Scene:
    """Every known object: name, shape, size, the pose of its centre, and whether it is held, graspable, a container,
    or fragile (max_force). `measured` says that a sensor gave the pose. Instructions use these names.
    A mobile robot's are in the map."""
    world = await snapshot(session.node)
    return Scene(objects=[ObjectView.of(item, world) for item in in_map(world)])


class LastOutcome(BaseModel):
    id: str
    status: str
    plan_id: str | None = None
    violations: list[Violation] = Field(description="The first ten. wait_for has them all.")

    @classmethod
    def of(cls, run: RunResult) -> "LastOutcome":
        return cls(id=run.id, status=run.status, plan_id=run.plan_id, violations=[*run.violations[:_MOST_VIOLATIONS]])


class StatusView(Result):
    state: Activity
    reason: str | None = None
    owner: str | None = None
    id: str | None = Field(default=None, description="Of the running motion or controller.")
    mode: str
    nodes: list[NodeHealth]
    last_outcome: LastOutcome | None = None
    awaits_approval: ApprovalView | None = None
    warnings: list[str] | None = None


async def status_of(node: Bridge) -> Status:
    """A node that is only late has not disarmed the robot, so it gets as long as the manager gives it."""
    try:
        return await node.call(endpoints.GET_STATUS, calls.Control(), 2 * node.settings.timeout)
    except Refusal:
        if not (node.health and node.health.ready):
            raise
    return await node.call(
        endpoints.GET_STATUS, calls.Control(), LATEST_ON_HARDWARE + 2 * node.settings.response_timeout
    )


@tool("Read the status", "reads")
async def get_status(session: Session, _: Arguments) -> StatusView:
    """Whether the robot is idle, moving, under a controller, disarmed or estopped, each node's health, and the
    last outcome."""
    node = session.node
    try:
        status = await status_of(node)
    except Refusal as refused:
        # The health of the nodes matters most when one of them cannot answer.
        return StatusView(state="disarmed", reason=str(refused), mode=node.settings.mode, nodes=node.nodes())
    return StatusView(
        state=status.state,
        reason=status.reason,
        owner=status.owner,
        id=status.run_id,
        awaits_approval=ApprovalView.of(status.question),
        mode=node.settings.mode,
        nodes=node.nodes(),
        last_outcome=LastOutcome.of(status.last_result) if status.last_result else None,
        warnings=list(status.warnings) or None,
    )
