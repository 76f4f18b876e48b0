"""Checks whether a chunk did what it was for, from the world as measured afterwards."""

from collections.abc import Sequence

import numpy as np

from mcp_robot.contracts.calls import GetSnapshot
from mcp_robot.contracts.execution import Outcome
from mcp_robot.contracts.planning import ActionChunk, Placement
from mcp_robot.contracts.violations import Violation
from mcp_robot.contracts.world import Pose, SceneObject, Snapshot
from mcp_robot.model.geometry.deterministic_math import dot, norm
from mcp_robot.model.geometry.shapes import bottom, surface_heights
from mcp_robot.model.geometry.transforms import angle_between, to_matrix, transform, turn_between
from mcp_robot.model.group import Group
from mcp_robot.model.objects.containers import is_inside
from mcp_robot.model.objects.grasp import WIDTH_TOLERANCE
from mcp_robot.model.objects.supports import Supports
from mcp_robot.model.reading import Reading
from mcp_robot.model.vehicles.map_frame import frame_at, place_of
from mcp_robot.safety.verifier.motion import Motion

# In metres, an object rests on a surface within the first of these, and is at its spot within the second.
_RESTING_GAP = 0.004
_PLACEMENT_TOLERANCE = 0.02
# A pose that the request gave is met within these metres and radians.
_EXACT_TOLERANCE, _TURN_TOLERANCE = 0.006, 0.07


def report_of(motion: Motion, end: Reading, was_cut_short: bool) -> GetSnapshot:
    """Tells the world model what a chunk has done that no sensor may show: a grip's goal, or how far a push got."""
    call, width = GetSnapshot(), motion.chunk.action.width
    if width is not None:
        # Fingers that were cut short are left as they are only if they have stopped on something.
        is_kept = not was_cut_short or motion.snapshot.robot.squeezing
        return call.but(commanded_width=width if is_kept else end.gripper_width)
    if (
        motion.chunk.trajectory is None
        or (push := motion.collision_scene.push) is None
        or not (length := norm(push.travel))
    ):
        return call
    goal, reached = (
        motion.kinematics.tool_pose(x)[:3, 3] for x in (motion.curve.end, motion.group.coordinates(end.positions))
    )
    share = 1.0 - dot(goal - reached, push.travel) / (length * length)
    position = motion.snapshot.find(push.name).pose.position + share * push.travel
    if vehicle := motion.snapshot.robot.vehicle:
        position = dot(frame_at(place_of(vehicle))[:3], np.append(position, 1.0))
    return call.but(pushed=push.name, pushed_to=tuple(position.tolist())) if share > 0.0 else call


def _of_the_cup(action: ActionChunk, expected: str | None, before: Snapshot, now: Snapshot) -> list[Violation]:
    if expected is not None and now.robot.held != expected:
        message = f"The cup {'lost' if before.robot.held else 'did not seal on'} {expected}."
        return [Violation(code="grasp_failed", message=message, bodies=(expected,))]
    if action.width and now.robot.squeezing:
        return [Violation(code="tracking_error", message="The cup is still sealed, with the vacuum switched off.")]
    return []


def _of_the_fingers(action: ActionChunk, expected: str | None, before: Snapshot, now: Snapshot) -> list[Violation]:
    width = now.robot.gripper_width
    if expected is not None and now.robot.held != expected:
        what = "closed without finding" if before.robot.held is None else "lost"
        message = f"The fingers {what} {expected}; they are {width:.4f} m apart."
        return [Violation(code="grasp_failed", message=message, bodies=(expected,))]
    if action.width is not None and expected is None and (error := abs(width - action.width)) > WIDTH_TOLERANCE:
        message = f"The gripper stopped at {width:.4f} m instead of {action.width:.4f} m."
        return [Violation(code="tracking_error", message=message, value=error, limit=WIDTH_TOLERANCE, unit="m")]
    return []


def shortfalls(group: Group, action: ActionChunk, before: Snapshot, now: Snapshot) -> list[Violation]:
    expected = {"grasp": action.object, "release": None}.get(action.effect or "", before.robot.held)
    violations = (_of_the_cup if group.suction else _of_the_fingers)(action, expected, before, now)
    if action.effect == "touch_down" and not now.robot.supported:
        for support in (item for item in now.objects if item.name in action.contacts and not item.counts_as_support):
            message = (
                f"The wrench felt nothing under {expected} at the top of {support.name}, so it is still held. "
                f"Remove {support.name} if it is not there, or name another place."
            )
            violations.append(Violation(code="unsupported", message=message, bodies=(support.name,)))
    if action.placement and (misplaced := _misplacement(action.placement, now)):
        violations.append(misplaced)
    return violations


def has_touched_down(actions: Sequence[ActionChunk], outcomes: Sequence[Outcome]) -> bool:
    """Returns whether the force sensor felt a support just before the release with which these actions end."""
    index = len(actions) - 2
    if not 0 <= index < len(outcomes) or actions[index].effect != "touch_down":
        return False
    return bool((state := outcomes[index].state) and state.supported)


def as_confirmed(outcome: Outcome, placement: Placement, now: Snapshot, was_felt: bool = False) -> Outcome:
    """Returns a placement's outcome, corrected by what the sensors show in `now`.

    `was_felt` says that the force sensor felt the object touch down. Until a sensor has measured the object, its pose
    is a prediction, which confirms nothing.
    """
    if misplaced := _misplacement(placement, now):
        return outcome.but(status="failed", violations=(misplaced,))
    if placement.relation == "poured":
        unseen = [name for name in placement.contents if not now.find(name).measured]
        what = unseen if placement.contents else [f"what was in {placement.object}"]
        return outcome.but(unverified=tuple(f"{name} is in {placement.target}" for name in what))
    if was_felt or now.find(placement.object).measured:
        return outcome
    return outcome.but(unverified=(f"{placement.object} is {_where(placement)}",))


def _where(placement: Placement) -> str:
    return "where it was meant to be" if placement.relation == "at" else f"{placement.relation} {placement.target}"


def rests_on(item: SceneObject, support: SceneObject) -> bool:
    if item.mesh or support.mesh:
        return support in Supports([support]).under(item)
    heights = surface_heights(support, np.array(item.pose.position))
    return any(abs(bottom(item) - height) <= _RESTING_GAP for height in heights)


def _wrong_attitude(placement: Placement, item: SceneObject) -> Violation | None:
    if not placement.orientation:
        return None
    wanted = to_matrix(Pose.model_validate({"position": placement.position, "orientation": placement.orientation}))
    actual = to_matrix(item.pose)
    if placement.any_yaw:
        wanted = transform(placement.position, dot(actual[:3, :3], turn_between(wanted[2, :3], actual[2, :3])))
    if (error := angle_between(wanted, actual)) <= _TURN_TOLERANCE:
        return None
    message = f"{item.name} is in its place, but turned by {error:.2f} rad from how it was meant to be."
    return Violation(
        code="grasp_failed", message=message, bodies=(item.name,), value=error, limit=_TURN_TOLERANCE, unit="rad"
    )


def _misplacement(placement: Placement, now: Snapshot) -> Violation | None:
    if placement.relation == "poured":
        each = (placement.but(object=name, relation="in") for name in placement.contents)
        return next(filter(None, (_misplacement(own, now) for own in each)), None)
    objects = {item.name: item for item in now.objects}
    item, target = objects.get(placement.object), objects.get(placement.target or "")
    if item is None:
        return Violation(code="grasp_failed", message=f"{placement.object} is no longer in the scene.")
    if item.missing:
        message = (
            f"The camera shows nothing of the size of {item.name} {_where(placement)}. It has fallen, or the fingers "
            "took only a part of what was declared, such as one of several things that touch. Call detect_objects."
        )
        return Violation(code="grasp_failed", message=message, bodies=(item.name,))
    position = np.array(item.pose.position)
    error = float(np.linalg.norm(position - placement.position))
    if placement.relation == "at":
        arrived = error <= _PLACEMENT_TOLERANCE
    elif placement.relation == "in":
        arrived = target is not None and is_inside(item, target)
    else:
        arrived = target is not None and rests_on(item, target)
    tolerance = _EXACT_TOLERANCE if placement.is_exact else _PLACEMENT_TOLERANCE
    if arrived and not (placement.is_exact and error > tolerance):
        return _wrong_attitude(placement, item)
    return Violation(
        code="grasp_failed",
        message=f"{item.name} is not {_where(placement)}: it is at {list(item.pose.position)}, "
        f"{error:.3f} m from its spot.",
        bodies=(item.name,),
        value=error,
        limit=tolerance,
        unit="m",
    )
