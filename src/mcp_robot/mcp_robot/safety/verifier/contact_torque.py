"""Models what pressing on a surface and pushing an object add to the joints' torques."""

import numpy as np

from mcp_robot.model.geometry.deterministic_math import dot, norm
from mcp_robot.model.geometry.transforms import GRAVITY, Array
from mcp_robot.model.objects.supports import sliding_friction
from mcp_robot.safety.verifier.continuous_collision import Sweep
from mcp_robot.safety.verifier.motion import Motion

# A pair that is at most this many metres deeper than it began is only backing out.
_DEEPER = 1e-6
# Below this speed in m/s the tool hardly slides, so its friction fades to zero.
_SLIDING = 0.001


def _torques(motion: Motion, x: Array, rates: Array, force: Array, friction: float = 0.0) -> Array:
    """Returns the joint torques for the tool to exert `force` (3,), in newtons, and to slide against its friction."""
    linear, joints = motion.kinematics.tool_jacobian(x)[:3], motion.group.joint_columns
    velocity, pressure = dot(linear, rates), norm(force)
    sliding = velocity - force * dot(velocity, force) / (pressure * pressure)
    return dot(force + friction * pressure * sliding / max(norm(velocity), _SLIDING), linear)[joints]


def contact_torques(motion: Motion, times: Array) -> Array:
    """Returns the added torques (times, joints), in N*m or N.

    The arm is taken for a spring at its tool, as in the check on contact force.
    """
    collision_scene, contacts, curve = motion.collision_scene, motion.contacts, motion.cells
    torques = np.zeros((len(times), len(motion.group.joint_names)))
    pairs = np.flatnonzero(contacts.may_touch & np.isfinite(contacts.depth) & ~contacts.is_loose)
    surface = np.minimum(contacts.at_start, 0.0) - _DEEPER
    hits = Sweep(motion, pairs, surface, depth_only=True).advance().hits
    pairs = pairs[np.isin(collision_scene.name_keys[pairs], [collision_scene.name_keys[hit.pair] for hit in hits])]
    push = collision_scene.push if collision_scene.push and norm(collision_scene.push.travel) else None
    if not (hits or push):
        return torques
    if push:
        item = motion.snapshot.find(push.name)
        shove = push.travel / norm(push.travel) * sliding_friction(motion.snapshot, item) * item.mass * GRAVITY
    for row, (x, rates) in enumerate(zip(curve.at_each(times), curve.derivative.at_each(times), strict=True)):
        motion.checkpoint()
        if push:
            torques[row] += _torques(motion, x, rates, shove)
        gaps = collision_scene.distances(frames := collision_scene.place(x), pairs, 0.0)
        if (pressed := gaps < surface[pairs]).any():
            pair = int(pairs[np.where(pressed, gaps, np.inf).argmin()])
            gap, normal = collision_scene.separation(frames, pair)
            touched = collision_scene.bodies[collision_scene.second[pair]].object
            force = -gap * motion.group.arm.stiffness * normal
            torques[row] += _torques(motion, x, rates, force, touched.friction if touched else 0.0)
    return torques
