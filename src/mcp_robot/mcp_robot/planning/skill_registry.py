"""Lists the skills that a robot has, given its parts."""

from mcp_robot.contracts.planning import Skill
from mcp_robot.model.robot import RobotModel

OF_A_GRIPPER: tuple[Skill, ...] = ("pick", "place", "push", "open", "close", "grip")
OF_AN_ARM: tuple[Skill, ...] = ("move_above", "go_to", "move_to_pose", "move_to_joints", "follow_trajectory", "policy")


def skills_of(robot: RobotModel) -> tuple[Skill, ...]:
    return (
        *(OF_A_GRIPPER if robot.gripper else ()),
        *(OF_AN_ARM if robot.has_arm else ()),
        *(robot.vehicle.skills if robot.vehicle else ()),
        "wait",
    )


def require_skill(robot: RobotModel, skill: Skill) -> None:
    if skill in OF_A_GRIPPER:
        robot.require_gripper()
    elif skill in OF_AN_ARM:
        robot.require_arm()
    elif skill != "wait":
        robot.require_vehicle(skill)
