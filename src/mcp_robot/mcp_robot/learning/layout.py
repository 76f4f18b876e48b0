"""A group as datasets and policies see it: one vector of the arm's joints and then the gripper's."""

from typing import Self

from mcp_robot.contracts.base import Contract, Floats
from mcp_robot.contracts.world import RobotState
from mcp_robot.model.group import Group

STATE, GOAL, ACTION, IMAGES = "observation.state", "observation.environment_state", "action", "observation.images."
GOAL_NAMES = ("goal_x", "goal_y", "goal_z")


class Layout(Contract):
    robot: str
    names: tuple[str, ...]
    units: tuple[str, ...]
    arm_joints: int
    continuous: tuple[str, ...] = ()

    @classmethod
    def of(cls, group: Group) -> Self:
        names = (*group.joint_names, *([group.gripper.joint] if group.gripper else []))
        return cls(
            robot=group.robot.profile.name,
            names=names,
            units=tuple(group.robot.urdf.joints[name].unit for name in names),
            arm_joints=len(group.joint_names),
            continuous=tuple(name for name in names if group.robot.urdf.joints[name].is_continuous),
        )


def state_vector(group: Group, state: RobotState) -> Floats:
    return (*state.positions, *([group.hand.stroke.position_for(state.gripper_width)] if group.gripper else []))
