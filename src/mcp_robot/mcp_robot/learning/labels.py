"""Labels a run with what it was asked to do, and in hindsight with what it measurably did, in the same words."""

import math
from collections.abc import Mapping

from mcp_robot.contracts.base import Contract, Floats
from mcp_robot.contracts.planning import Request, Subgoal
from mcp_robot.contracts.world import SceneObject, Snapshot
from mcp_robot.model.objects.containers import is_inside
from mcp_robot.model.robot import RobotModel
from mcp_robot.planning.skill_registry import BUILT_IN, asking, every_skill
from mcp_robot.planning.skills.skill import Skill, numbers, reaching
from mcp_robot.safety.monitors.postconditions import rests_on

# A change smaller than these (m) does not count as an achievement.
_MOVED = 0.005
_GRIPPED = 0.002
_TRAVELLED = 0.05


class Label(Contract):
    """`goal` is where the tool is to end, or a vehicle in the map, and empty if that is unknown."""

    task: str
    goal: Floats = ()


def by_the_group(key: str | None, phrase: str) -> str:
    return f"{key}: {phrase}" if key else phrase


def _phrase(step: Subgoal, skills: Mapping[str, Skill]) -> str:
    if (skill := skills.get(step.skill)) is None:
        return " ".join(filter(None, (step.skill, step.object, step.target)))
    return asking(skill, lambda: str(skill.label(skill.arguments_of(step))))


def asked(request: Request, robot: RobotModel | None = None) -> Label:
    """Returns the label of what a request asks. Its goal is the position that the last step names, if any.

    Without the robot, a plug-in's step has only its name and its objects.
    """
    skills = every_skill(robot) if robot else BUILT_IN
    last = request.steps[-1] if request.steps else None
    goal = (last.policy.goal if last.policy else last.position) if last else ()
    phrases, groups = (
        [_phrase(step, skills) for step in request.steps],
        [s.group or request.group for s in request.steps],
    )
    # A dataset is of one group, so only a task of several has their names.
    if len(set(filter(None, groups))) > 1:
        phrases = [by_the_group(group, phrase) for group, phrase in zip(groups, phrases, strict=True)]
    return Label(
        task=request.instruction or " and ".join(phrases),
        goal=(*goal, 0.0)[:3] if goal else (),
    )


def _whereabouts(item: SceneObject, was: SceneObject, before: Snapshot, after: Snapshot) -> str:
    for other in after.objects:
        if other.is_container and other is not item and is_inside(item, other) and not is_inside(was, other):
            return f"put the {item.name} in the {other.name}"
    supports_before = {other.name for other in before.objects if other is not was and rests_on(was, other)}
    for other in after.objects:
        if other is not item and other.name not in supports_before and rests_on(item, other):
            return f"put the {item.name} on the {other.name}"
    return f"move the {item.name} to {numbers(item.pose.position)}"


def achieved(before: Snapshot, after: Snapshot) -> Label | None:
    """Returns the hindsight label of what changed between two snapshots, or None if the sensors show no change."""
    was, now = before.robot.vehicle, after.robot.vehicle
    if was and now and math.dist(was.pose.position, now.pose.position) > _TRAVELLED:
        verb = "land at" if was.airborne and not now.airborne else "go to"
        return Label(task=f"{verb} {numbers(now.pose.position[: 3 if now.airborne else 2])}", goal=now.pose.position)
    earlier, held, tool = {item.name: item for item in before.objects}, after.robot.held, after.robot.tool_pose.position
    phrases = [
        _whereabouts(item, earlier[item.name], before, after)
        for item in after.objects
        if item.movable
        and item.name in earlier.keys() - {held}
        and (math.dist(item.pose.position, earlier[item.name].pose.position) > _MOVED or item.name == before.robot.held)
    ]
    if held and held != before.robot.held:
        phrases.append(f"pick up the {held}")
    if not (phrases or held) and abs(after.robot.gripper_width - before.robot.gripper_width) > _GRIPPED:
        phrases.append(f"set the gripper to {after.robot.gripper_width:.3f} m")
    if math.dist(tool, before.robot.tool_pose.position) > _MOVED:
        phrases.append(reaching(tool))
    return Label(task=" and ".join(phrases), goal=tool) if phrases else None
