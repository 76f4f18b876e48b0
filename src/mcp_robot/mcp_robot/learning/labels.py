"""Labels a run with what it was asked to do, and in hindsight with what it measurably did, in the same words."""

import math
from collections.abc import Sequence

from mcp_robot.contracts.base import Contract, Floats
from mcp_robot.contracts.planning import Request, Subgoal
from mcp_robot.contracts.world import SceneObject, Snapshot
from mcp_robot.model.geometry.shapes import is_inside
from mcp_robot.safety.monitors.postconditions import rests_on

# A change smaller than these (m) does not count as an achievement.
_MOVED = 0.005
_GRIPPED = 0.002
_TRAVELLED = 0.05


class Label(Contract):
    """`goal` is where the tool is to end, or a vehicle in the map, and empty if that is unknown."""

    task: str
    goal: Floats = ()


def _numbers(values: Sequence[float]) -> str:
    return f"[{', '.join(f'{round(value, 3) + 0.0:.3f}' for value in values)}]"


def reaching(position: Sequence[float]) -> str:
    return f"move the tool to {_numbers(position)}"


def _going(step: Subgoal) -> str:
    return f"go to {step.target or _numbers(step.position)}"


def _phrase(step: Subgoal) -> str:
    if policy := step.policy:
        return policy.task or (reaching(policy.goal) if policy.goal else "run a policy")
    where = f"{(step.relation or '').replace('_', ' ')} the {step.target}" if step.target else "down"
    joints = ", ".join(
        f"{name} to {value:.3f}" for name, value in zip(step.joint_names, step.joint_positions, strict=False)
    )
    return {
        "pick": f"pick up the {step.object}",
        "place": f"put {f'the {step.object}' if step.object else 'it'} {where}",
        "push": f"push the {step.object}",
        "move_above": f"move above the {step.target}",
        "go_to": _going(step),
        "move_to_pose": reaching(step.position),
        "move_to_joints": f"move {joints}",
        "grip": f"set the gripper to {step.width or 0.0:.3f} m",
        "wait": f"wait {step.seconds or 0.0:g} s",
        "follow_trajectory": "follow a trajectory",
        "navigate_to": _going(step),
        "fly_to": _going(step),
        "takeoff": "take off" + ("" if step.altitude is None else f" to {step.altitude:g} m"),
        "land": "land",
    }.get(step.skill, f"{step.skill} the gripper")


def asked(request: Request) -> Label:
    """Returns the label of what a request asks. Its goal is the position that the last step names, if any."""
    last = request.steps[-1] if request.steps else None
    goal = (last.policy.goal if last.policy else last.position) if last else ()
    return Label(
        task=request.instruction or " and ".join(map(_phrase, request.steps)), goal=(*goal, 0.0)[:3] if goal else ()
    )


def _whereabouts(item: SceneObject, was: SceneObject, before: Snapshot, after: Snapshot) -> str:
    for other in after.objects:
        if other.wall and other is not item and is_inside(item, other) and not is_inside(was, other):
            return f"put the {item.name} in the {other.name}"
    supports_before = {other.name for other in before.objects if other is not was and rests_on(was, other)}
    for other in after.objects:
        if other is not item and other.name not in supports_before and rests_on(item, other):
            return f"put the {item.name} on the {other.name}"
    return f"move the {item.name} to {_numbers(item.pose.position)}"


def achieved(before: Snapshot, after: Snapshot) -> Label | None:
    """Returns the hindsight label of what changed between two snapshots, or None if the sensors show no change."""
    was, now = before.robot.vehicle, after.robot.vehicle
    if was and now and math.dist(was.pose.position, now.pose.position) > _TRAVELLED:
        verb = "land at" if was.airborne and not now.airborne else "go to"
        return Label(task=f"{verb} {_numbers(now.pose.position[: 3 if now.airborne else 2])}", goal=now.pose.position)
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
