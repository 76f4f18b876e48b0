"""The tool that describes the robot and each of its groups."""

import math
from typing import Any, ClassVar, Self

from pydantic import BaseModel, Field

from mcp_robot.contracts.control import PERIOD
from mcp_robot.controllers.channels import Channel, command_channels, state_channels
from mcp_robot.model.group import Group
from mcp_robot_bridge.steps import skills_of
from mcp_robot_bridge.tool import Arguments, Result, Session, tool

_OF_A_VEHICLE = {"kind", "fence", "ceiling", "speed", "climb_rate", "acceleration", "turn_rate", "tolerance"}
_OF_AN_ARM = {"tool_frame", "tool_speed", "workspace"}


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
    suction: dict[str, float] | None = None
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
            suction=group.suction.model_dump(include={"radius", "stroke", "max_force"}) if group.suction else None,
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
