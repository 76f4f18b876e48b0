"""Checks whether the world is still the one that a motion was verified in."""

from operator import attrgetter

import numpy as np

from mcp_robot.contracts.violations import Violation
from mcp_robot.contracts.world import SENSED_FLAGS, SceneObject, Snapshot, VehicleState
from mcp_robot.model.geometry.shapes import radius_of
from mcp_robot.model.geometry.transforms import angle_between, to_matrix
from mcp_robot.model.group import Group
from mcp_robot.model.objects.containers import carried_names
from mcp_robot.model.posture import posture_changes, posture_of
from mcp_robot.model.robot import RobotModel
from mcp_robot.model.vehicles.map_frame import drift_between, in_map
from mcp_robot.safety.verifier.handling.hold import lasting_grip

# Rounding in two snapshots can turn an object that stands still in the map by this many radians.
_ROUNDED_TURN = 5e-6
# The grip must keep this share of the force that the hold was verified with. The rest is for a real gripper's noise.
_GRIP_KEPT = 0.75
_declaration_of = attrgetter(*(name for name in SceneObject.model_fields if name not in ("pose", *SENSED_FLAGS)))


def displacement(before: SceneObject, now: SceneObject, ignored_turn: float = 0.0) -> float:
    """Returns a bound in metres on how far any part of an object's surface has moved.

    It is infinite if the shape, mass or limits have changed. A turn of up to `ignored_turn` radians does not count.
    """
    if before == now:
        return 0.0
    if _declaration_of(before) != _declaration_of(now):
        return np.inf
    was, has_become = to_matrix(before.pose), to_matrix(now.pose)
    radius = 0.0 if now.shape == "sphere" else radius_of(now)
    return float(np.linalg.norm(has_become[:3, 3] - was[:3, 3])) + radius * max(
        angle_between(was, has_become) - ignored_turn, 0.0
    )


def changed_objects(before: Snapshot, now: Snapshot, tolerance: float) -> list[str]:
    """Returns the names of the objects that were added, removed, or moved in the map by over `tolerance` metres."""
    was, are = ({item.name: item for item in in_map(snapshot)} for snapshot in (before, now))
    ignored_turn = _ROUNDED_TURN if now.robot.vehicle else 0.0
    return [
        name
        for name in was | are
        if name not in was or name not in are or displacement(was[name], are[name], ignored_turn) > tolerance
    ]


def drifted(robot: RobotModel, before: VehicleState | None, now: VehicleState | None, when: str) -> list[Violation]:
    if not (robot.vehicle and before and now) or (drift := drift_between(before, now)) <= robot.vehicle.drift:
        return []
    message = f"The {robot.profile.name} has moved by {drift:.4f} m {when}."
    return [Violation(code="stale_state", message=message, value=drift, limit=robot.vehicle.drift, unit="m")]


def _arm_changes(group: Group, before: Snapshot, now: Snapshot) -> list[Violation]:
    safety = group.safety
    violations = []
    was = np.array(before.robot.positions)
    gaps = np.abs(group.nearest(np.array(now.robot.positions), was) - was)
    if before.robot.commanded and now.robot.commanded:
        gaps = np.maximum(gaps, np.abs(np.subtract(now.robot.commanded, before.robot.commanded)))
    for name, unit, gap, speed in zip(group.joint_names, group.units, gaps.tolist(), now.robot.velocities, strict=True):
        if gap > safety.step_tolerance or abs(speed) > safety.rest_speed:
            message = (
                f"{name} has moved by {gap:.4g} {unit}, and moves at {speed:.3g} {unit}/s, since this was certified."
            )
            violations.append(
                Violation(
                    code="stale_state", message=message, joint=name, value=gap, limit=safety.step_tolerance, unit=unit
                )
            )
    return violations


def changes(group: Group, before: Snapshot, now: Snapshot, under_way: bool = False) -> list[Violation]:
    """Returns each change since `before` that voids a certificate.

    An arm that is `under_way` is meant to have moved, with what it holds.
    """
    # What lies in a held container may roll about in it.
    safety, carried = group.safety, carried_names(before) & carried_names(now) - {None if under_way else now.robot.held}
    violations = [] if under_way else _arm_changes(group, before, now)
    violations += drifted(group.robot, before.robot.vehicle, now.robot.vehicle, "since this was certified")
    violations += posture_changes(group, posture_of(before.robot), posture_of(now.robot), under_way)
    regripped = abs(now.robot.gripper_width - before.robot.gripper_width) > safety.pose_tolerance
    forces = lasting_grip(group, before) or 0.0, lasting_grip(group, now) or 0.0
    eased = now.robot.held is not None and forces[1] < _GRIP_KEPT * forces[0]
    was_held, is_held = ([(state.held, state.squeezing) for state in world.states] for world in (before, now))
    if regripped or eased or was_held != is_held:
        violations.append(Violation(code="stale_state", message="The grip has changed since this was certified."))
    if names := [name for name in changed_objects(before, now, safety.pose_tolerance) if name not in carried]:
        message = f"The scene has changed since this was certified: {', '.join(names)}."
        violations.append(Violation(code="stale_state", message=message, bodies=tuple(names)))
    if before.clutter != now.clutter:
        violations.append(
            Violation(code="stale_state", message="What the cameras see has changed since this was certified.")
        )
    return violations
