"""The empty skill: moves the things in a container, one in each stage of the task, and looks again after each."""

import itertools
from collections.abc import Iterator
from dataclasses import replace

import numpy as np

from mcp_robot.contracts.arguments import Text
from mcp_robot.contracts.planning import ActionChunk, Subgoal
from mcp_robot.contracts.violations import Refusal, refusal
from mcp_robot.contracts.world import SceneObject, Snapshot
from mcp_robot.model.geometry.deterministic_math import dot, norm
from mcp_robot.model.geometry.shapes import radius_of, top
from mcp_robot.model.geometry.transforms import Array
from mcp_robot.model.objects.clutter import boxes_of
from mcp_robot.model.objects.containers import Cavity, is_over
from mcp_robot.model.objects.supports import gap_between, loose_riders
from mcp_robot.planning.skills.base import Hopeless, Option, PlanningContext
from mcp_robot.planning.skills.pick import Pick
from mcp_robot.planning.skills.placing import Placing
from mcp_robot.planning.skills.skill import BuiltInSkill, MovingArguments

# Each thing is tried with this many grasps, and at this many poses of the arm, before the next has its turn.
_GRASPS_OF_A_THING, _EFFORT_OF_A_THING = 2, 300
# One thing hides a part of another if it is nearer to the line of sight than this share of their radii.
_OVERLAP = 0.55
# If two shapes overlap by these metres, one of them is wrong.
_MISFIT = 0.004


def left_in(snapshot: Snapshot, name: str) -> list[SceneObject]:
    """Returns the loose objects that are in a container, or heaped over it."""
    container = snapshot.find(name)
    if not container.is_container:
        raise Hopeless(refusal("not_permitted", f"{name} is not a container.", bodies=(name,)).violations)
    return [item for item in snapshot.objects if item.movable and not item.missing and is_over(item, container)]


def doubts_in(snapshot: Snapshot, name: str, unseen: bool) -> list[SceneObject]:
    """Returns the boxes in a container around what is undeclared, or else around the space that is `unseen`."""
    cavity = Cavity.of(snapshot.find(name))
    groups = (group for group in snapshot.clutter if group.unseen == unseen and (unseen or group.under is None))
    return [box for group in groups for box in boxes_of(group) if cavity.holds(box.pose.position)]


def _hides(other: SceneObject, item: SceneObject, eye: Array) -> bool:
    """Whether one thing stands before another as seen from `eye`, so that a camera there knows it only in part."""
    towards, offset = eye - item.pose.position, np.subtract(other.pose.position, item.pose.position)
    ahead = float(dot(offset, towards)) / norm(towards)
    aside = norm(offset - towards * ahead / norm(towards))
    is_beneath = top(other) < item.pose.position[2]
    return ahead > 0.0 and not is_beneath and aside < _OVERLAP * (radius_of(item) + radius_of(other))


def _in_order(context: PlanningContext, things: list[SceneObject]) -> list[SceneObject]:
    """Those that carry nothing come first, then those that are best seen, and then the high ones."""
    fixed = (camera.position for camera in context.bodies.robot.cameras if camera.depth_topic and not camera.link)
    eye = np.array(next(fixed, context.snapshot.robot.tool_pose.position))

    def rank(item: SceneObject) -> tuple[bool, bool, int, float]:
        hidden_by = sum(_hides(other, item, eye) for other in things) if item.added_by_agent else 0
        is_misfit = any(gap_between(item, other, 0.0) < -_MISFIT for other in things if other is not item)
        return bool(loose_riders(context.snapshot.objects, item)), is_misfit, hidden_by, -top(item)

    return sorted(things, key=rank)


class Empty(BuiltInSkill):
    name, needs, required = "empty", "gripper", ("object", "target")
    phrases = ("empty the OBJECT into|onto the TARGET",)
    expressions = (r"(?:empty|unload) (?P<object>.+?) (?:into|in to|onto|on to) (?P<target>.+)",)

    class Arguments(MovingArguments):
        """Moves each thing out of a container, even what only a depth camera knows of."""

        object: Text
        target: Text

    def label(self, step: Subgoal) -> str:
        return f"empty the {step.object} into the {step.target}"

    def options(self, context: PlanningContext, subgoal: Subgoal) -> Iterator[Option]:
        snapshot, name, target = context.snapshot, subgoal.object or "", context.snapshot.find(subgoal.target or "")
        if target.name == name or is_over(target, snapshot.find(name)):
            raise refusal("malformed", f"To empty {name}, its things must go somewhere outside it.")
        if snapshot.robot.held:
            raise refusal("not_permitted", f"The gripper holds {snapshot.robot.held}; put that down first.")
        if things := left_in(snapshot, name):
            yield from self._moves(context, _in_order(context, things), target)
        elif undeclared := doubts_in(snapshot, name, unseen=False):
            message = (
                f"{name} still holds {undeclared[0].name}, which cannot be detected as a thing. "
                "Give detect_objects a box around it, or declare it with add_object."
            )
            raise Hopeless(refusal("unreachable", message, bodies=(name,)).violations)
        else:
            yield Option((ActionChunk(kind="wait", summary=f"find nothing left in {name}"),), snapshot)

    def _moves(self, context: PlanningContext, things: list[SceneObject], target: SceneObject) -> Iterator[Option]:
        refusals, found = list[Refusal](), False
        ways = itertools.product((False, True), (True, False)[not context.snapshot.clutter :], things)
        for index, (squeezes_in, is_wary, item) in enumerate(ways):
            if squeezes_in and found:
                break
            step = Subgoal(
                skill="place", object=item.name, relation="in" if target.is_container else "on", target=target.name
            )
            effort = replace(context.effort, left=_EFFORT_OF_A_THING)
            picking = replace(context, is_wary=is_wary, may_squeeze_in=squeezes_in, following=step, effort=effort)
            try:
                for up in itertools.islice(
                    Pick().options(picking, Subgoal(skill="pick", object=item.name)), _GRASPS_OF_A_THING
                ):
                    down = next(Placing(replace(picking, snapshot=up.after, following=None), step).options())
                    found = True
                    yield Option((*up.chunks, *down.chunks), down.after, f"thing{index}{up.label}{down.label}")
            except Refusal as refused:
                refusals.append(refused)
        if not found:
            left = f"None of the {len(things)} things that are left can be moved. " * (len(things) > 1)
            raise Hopeless(cause.but(message=left + cause.message) for cause in refusals[-len(things)].violations)
