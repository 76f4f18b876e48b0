"""Checks that closing the fingers on an object does no harm. These checks rest on a model, and are no proof.

The fingers slide the object to their middle and turn it flat against the pads.
"""

import math

import numpy as np

from mcp_robot.contracts.violations import Violation
from mcp_robot.contracts.world import SceneObject
from mcp_robot.model.geometry.deterministic_math import asin, dot, norm
from mcp_robot.model.geometry.shapes import placed_solids, radius_of
from mcp_robot.model.geometry.transforms import UP, Array, to_matrix
from mcp_robot.model.objects.grasp import Fingers, Pinch
from mcp_robot.model.objects.supports import moved
from mcp_robot.safety.verifier.checks.base import Check, Report
from mcp_robot.safety.verifier.checks.collision import SceneCollision
from mcp_robot.safety.verifier.checks.contact_force import ContactForce
from mcp_robot.safety.verifier.handling.hold import PAD_LEVER, grip_friction
from mcp_robot.safety.verifier.handling.sliding import burdens, goes_astray, strikes
from mcp_robot.safety.verifier.motion import Motion

# Soft contact takes up this many metres, so a smaller shift displaces nothing.
_NEGLIGIBLE = 5e-5
# A round object may meet the pads at this share of the slope at which it would just be squeezed out.
_FRICTION_SHARE = 0.75
# The pads must overlap an object by this many metres more than it may slide aside as they close.
_LEAST_BITE = 0.001


def _to_a_face(item: SceneObject, across: Array, pads: Array) -> float:
    """Returns the least angle in radians between a pad and a face of a mesh's pieces that lie between the pads."""
    best = 0.0
    for solid, frame in placed_solids(item):
        if solid.polytope and norm(np.cross(frame[:3, 3] - pads, across)) <= norm(solid.half_extents) + PAD_LEVER:
            best = max(best, float(np.abs(dot(solid.polytope.planes[0], dot(across, frame[:3, :3]))).max()))
    return asin(math.sqrt(max(1.0 - best * best, 0.0)))


def _turn(item: SceneObject, across: Array, pads: Array) -> float:
    """Returns the angle in radians by which pads that close along `across` turn an object to lie flat on them."""
    along = np.abs(dot(across, to_matrix(item.pose)[:3, :3]))
    if item.mesh:
        return _to_a_face(item, across, pads)
    sines = [norm(np.delete(along, axis)) for axis in range(3)]
    return asin(min(1.0, {"sphere": 0.0, "cylinder": min(sines[2], along[2]), "box": min(sines)}[item.shape]))


def _slope(pinch: Pinch) -> float:
    return math.sqrt(max(1.0 - pinch.facing * pinch.facing, 0.0)) / pinch.facing


def _may_escape(motion: Motion, pinch: Pinch, across: Array, swing: float) -> bool:
    """Returns whether the pads catch only a corner or a flank, so that the object could slip out as they close."""
    item, aside = pinch.object, np.cross(across, UP)
    offset = float(dot(np.subtract(item.pose.position, motion.snapshot.robot.tool_pose.position), aside))
    # The finger that meets it first drives it aside: round its corner, or down the slope of its flank.
    is_round, pushed = item.shape in ("sphere", "cylinder"), min(norm(pinch.shift), abs(offset))
    slip = pushed * _slope(pinch) if is_round else _LEAST_BITE + swing + pushed
    slid = moved(item, aside * math.copysign(slip, offset))
    then = Fingers(motion.bodies, motion.snapshot.but(objects=(slid,))).pinch()
    steepest = _FRICTION_SHARE * grip_friction(motion.group.hand.gripper, item)
    return then is None or (item.shape != "box" and max(_slope(pinch), _slope(then) * is_round) > steepest)


def _grips_a_rim(motion: Motion, item: SceneObject, across: Array) -> bool:
    """Returns whether the pads catch only its top or bottom edge. They then wedge it against its support."""
    upwards = UP - across * across[2]
    offset = float(dot(np.subtract(item.pose.position, motion.snapshot.robot.tool_pose.position), upwards))
    slid = moved(item, upwards * math.copysign(_LEAST_BITE, offset))
    return Fingers(motion.bodies, motion.snapshot.but(objects=(slid,))).pinch() is None


class Centring(Check):
    """Checks that the object is not squeezed out, slid into anything, or moved where no sensor can follow it."""

    name = "centring"
    kinds = ("grip",)

    def run(self, motion: Motion) -> Report:
        if (pinch := motion.pinch) is None:
            return Report()
        item, gripper, snapshot = pinch.object, motion.group.hand.gripper, motion.snapshot
        if motion.group.hand.min_width < pinch.width < (thinnest := motion.group.hand.thinnest):
            message = f"The jaw could not tell that it holds {item.name}. Grip it where it is {thinnest:g} m thick."
            return Report((Violation(code="not_permitted", message=message, bodies=(item.name,)),))
        across = dot(to_matrix(snapshot.robot.tool_pose)[:3, :3], gripper.opens_along)
        swing = _turn(item, across, np.array(snapshot.robot.tool_pose.position)) * radius_of(item)
        if _may_escape(motion, pinch, across, swing) or _grips_a_rim(motion, item, across):
            message = f"Only the pads' edges would meet {item.name}, and squeeze it out. Bring them around its middle."
            return Report((Violation(code="unsupported", message=message, bodies=(item.name,)),))
        if norm(pinch.shift) + swing <= _NEGLIGIBLE:
            return Report()
        is_a_nudge = norm(pinch.shift) + swing <= motion.robot.safety.pose_tolerance
        violations = [*burdens(snapshot, item)] or strikes(motion.collision_scene, item, pinch.shift, swing, is_a_nudge)
        violations += goes_astray(item, swing, motion.robot.safety.pose_tolerance)
        cause = f"Closing would move {item.name} by {norm(pinch.shift) + swing:.4f} m; centre the fingers on it first. "
        return Report(tuple(violation.but(message=cause + violation.message) for violation in violations))


class DeclaredStop(Check):
    """An object that the agent declared may not be there, so closing must be harmless without it too."""

    name = "declared_stop"
    kinds = ("grip",)

    def run(self, motion: Motion) -> Report:
        if motion.pinch is None or not motion.pinch.object.added_by_agent:
            return Report()
        name, objects = motion.pinch.object.name, motion.snapshot.objects
        operators = motion.snapshot.but(objects=tuple(item for item in objects if not item.added_by_agent), clutter=())
        without = Motion(motion.bodies, operators, motion.chunk, checkpoint=motion.checkpoint)
        violations = [*SceneCollision().run(without).violations, *ContactForce().run(without).violations]
        if without.pinch:
            other = without.pinch.object.name
            message = f"the fingers would close on {other} and take it for {name}. Grip it where {other} is not."
            violations.append(Violation(code="not_permitted", message=message, bodies=(name, other)))
        cause = f"If {name} is not where it was declared, "
        return Report(tuple(violation.but(message=cause + violation.message) for violation in violations))
