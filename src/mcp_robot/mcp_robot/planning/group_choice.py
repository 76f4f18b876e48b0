"""Settles which group carries out a step that names none."""

from collections.abc import Mapping

from mcp_robot.contracts.planning import Subgoal
from mcp_robot.contracts.violations import refusal
from mcp_robot.model.group import Group
from mcp_robot.model.robot import RobotModel
from mcp_robot.planning.skill_registry import every_skill


def group_for(robot: RobotModel, step: Subgoal, held: Mapping[Group, str | None]) -> Group:
    """Returns the step's own group, or the only one that could do it. Raises a Refusal if several could.

    `held` says what each group's hand will hold by then. Which arm reaches is never a reason, as that would be a guess.
    """
    skill = every_skill(robot).get(step.skill)
    able = [group for group in robot.groups.values() if skill and skill.is_offered(group)]
    if step.group is not None or not able or (skill and skill.needs in (None, "vehicle")):
        return robot.group(step.group)
    joints = step.trajectory.joint_names if step.trajectory else step.joint_names

    def is_meant(group: Group) -> bool:
        if step.skill == "go_to":
            return (step.target or "").lower() in map(str.lower, group.named_targets)
        if step.skill in ("place", "pour") or (step.object and step.skill in ("open", "move_above")):
            return held[group] is not None and step.object in (None, held[group])
        return not set(joints).isdisjoint(group.joint_names)

    if joints and len(meant := list(filter(is_meant, able))) > 1:
        names = " and ".join(group.name for group in meant)
        raise refusal("joint_names", f"Those are joints of the groups {names}. Move one group at a time.")
    return robot.chosen_group(None, step.skill.replace("_", " "), list(filter(is_meant, able)) or able)
