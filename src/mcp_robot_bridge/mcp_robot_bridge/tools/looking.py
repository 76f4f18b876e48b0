"""Tools that only read."""

import math
from typing import Any, ClassVar, Self

from pydantic import BaseModel, Field

from mcp_robot.contracts import calls
from mcp_robot.contracts.control import PERIOD
from mcp_robot.contracts.execution import Activity, RunResult, Status
from mcp_robot.contracts.stack import NodeHealth
from mcp_robot.contracts.violations import Refusal, Violation
from mcp_robot.contracts.world import Snapshot
from mcp_robot.controllers.channels import Channel, command_channels, state_channels
from mcp_robot.model.group import Group
from mcp_robot.model.vehicles.map_frame import in_map
from mcp_robot_bridge.node import BridgeNode
from mcp_robot_bridge.results import ApprovalView, ObjectView, StateView, by_group
from mcp_robot_bridge.steps import skills_of
from mcp_robot_bridge.tool import Arguments, GroupArguments, Result, Session, has_an_arm, tool
from mcp_robot_ros import endpoints
from mcp_robot_ros.watchdog import LATEST_ON_HARDWARE

_OF_A_VEHICLE = {"kind", "fence", "ceiling", "speed", "climb_rate", "acceleration", "turn_rate", "tolerance"}
_OF_AN_ARM = {"tool_frame", "tool_speed", "workspace"}
_MOST_VIOLATIONS = 10


async def snapshot(node: BridgeNode, not_before_ns: int = 0) -> Snapshot:
    return await node.call(endpoints.GET_SNAPSHOT, calls.GetSnapshot(not_before_ns=not_before_ns))


class JointView(BaseModel):
    name: str
    lower: float | None = None
    upper: float | None = None
    velocity: float
    acceleration: float
    torque: float


def _joints_of(group: Group) -> list[JointView]:
    limits = group.lower, group.upper, group.velocity, group.acceleration, group.torque
    return [
        JointView(
            name=name,
            lower=lower if math.isfinite(lower) else None,
            upper=upper if math.isfinite(upper) else None,
            velocity=velocity,
            acceleration=acceleration,
            torque=torque,
        )
        for name, lower, upper, velocity, acceleration, torque in zip(group.joint_names, *limits, strict=True)
    ]


class ChannelView(BaseModel):
    name: str
    unit: str
    lower: float | None = None
    upper: float | None = None

    @classmethod
    def of(cls, channel: Channel) -> "ChannelView":
        return cls(**{name: value for name, value in vars(channel).items() if value not in (-math.inf, math.inf)})


class ControllerChannels(BaseModel):
    rate: float
    max_duration: float
    commands: dict[str, list[ChannelView]] = Field(description="By interface, in the order of their indices.")
    states: list[str]

    @classmethod
    def of(cls, group: Group) -> "ControllerChannels":
        return cls(
            rate=1 / PERIOD,
            max_duration=min(group.interfaces.values()),
            commands={name: list(map(ChannelView.of, command_channels(group, name))) for name in group.interfaces},
            states=[channel.name for channel in state_channels(group)],
        )


class GroupView(BaseModel):
    name: str
    joints: list[str]
    tool_frame: str | None = None
    named_targets: dict[str, list[float]]
    tool_speed: float | None = None
    workspace: dict[str, list[float]] | None = None
    gripper: dict[str, float] | None = None
    interfaces: list[str] = Field(description="Those that a controller may use.")

    @classmethod
    def of(cls, group: Group) -> Self:
        hand = group.end_effector
        return cls(
            name=group.name,
            joints=list(group.joint_names),
            **(group.arm.model_dump(include=_OF_AN_ARM) if group.has_arm else {}),
            named_targets={name: list(positions) for name, positions in group.named_targets.items()},
            gripper={"min_width": hand.min_width, "max_width": hand.max_width, "max_force": hand.gripper.max_force}
            if hand
            else None,
            interfaces=list(group.interfaces),
        )


def _of_the_only(group: Group) -> dict[str, Any]:
    """Returns what a description repeats at its top if the robot has no other group."""
    channels = ControllerChannels.of(group) if group.interfaces else None
    own = GroupView.of(group).model_dump(include={*_OF_AN_ARM, "named_targets", "gripper"})
    return own | {"controller_channels": channels}


class Description(Result):
    of_several_groups: ClassVar[tuple[str, ...]] = ()
    name: str
    mode: str
    base_frame: str
    tool_frame: str | None = None
    joints: list[JointView]
    named_targets: dict[str, list[float]]
    skills: list[str]
    tool_speed: float | None = None
    workspace: dict[str, list[float]] | None = None
    vehicle: dict[str, Any] | None = Field(default=None, description="Its fence in the map, and its limits.")
    gripper: dict[str, float] | None = None
    cameras: list[str]
    depth_cameras: list[str]
    controller_channels: ControllerChannels | None = None
    groups: list[GroupView]


@tool("Describe the robot", "reads")
async def describe_robot(session: Session, _: Arguments) -> Description:
    """The robot's joints and their limits, named targets, skills, gripper, cameras, controller channels and mode."""
    robot = session.node.robot
    first, *others = groups = robot.groups.values()
    of_one: dict[str, Any] = {"named_targets": {}} if others else _of_the_only(first)
    return Description(
        name=robot.profile.name,
        mode=session.node.settings.mode,
        base_frame=robot.profile.base_frame,
        vehicle=robot.vehicle.model_dump(include=_OF_A_VEHICLE) if robot.vehicle else None,
        joints=[joint for group in groups for joint in _joints_of(group)],
        skills=skills_of(robot),
        cameras=[camera.name for camera in robot.cameras],
        depth_cameras=[camera.name for camera in robot.cameras if camera.depth_topic],
        groups=list(map(GroupView.of, groups)),
        **of_one,
    )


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


async def status_of(node: BridgeNode) -> Status:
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
