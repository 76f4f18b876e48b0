"""Samples how fast and how hard a certified motion is, to decide whether a person is asked. It proves nothing."""

import itertools
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from mcp_robot.contracts.planning import TrajectoryChunk
from mcp_robot.contracts.world import Snapshot
from mcp_robot.model.collision_model import CollisionModel
from mcp_robot.model.geometry.transforms import GRAVITY
from mcp_robot.model.parts.suction import VACUUM_ON
from mcp_robot.model.prediction import after
from mcp_robot.safety.verifier.motion import Motion

_SECONDS_APART = 0.01
_CORNERS = np.array(list(itertools.product((-1.0, 1.0), repeat=3)))


@dataclass(frozen=True)
class Intensity:
    """The peak speed in m/s, and the peak forces of gripping and of pressing or pushing, in newtons.

    `speed` is that of the fastest point of the robot or of what it holds, as an elbow can swing while the tool rests.
    """

    speed: float
    grip: float
    press: float

    @property
    def force(self) -> float:
        return max(self.grip, self.press)


def _push_force(motion: Motion) -> float:
    """Returns the force in newtons that slides the pushed object, at the greatest friction in the scene."""
    if (push := motion.collision_scene.push) is None:
        return 0.0
    return max(item.friction for item in motion.snapshot.objects) * motion.snapshot.find(push.name).mass * GRAVITY


def _of_chunk(motion: Motion) -> Intensity:
    if motion.chunk.action.travel:
        return Intensity(motion.robot.require_vehicle().speed * motion.chunk.action.speed, 0.0, 0.0)
    collision_scene, contacts, gripper = motion.collision_scene, motion.contacts, motion.group.gripper
    moving = np.flatnonzero(collision_scene.joints)
    corners = np.array([_CORNERS * collision_scene.bodies[index].half_extents for index in moving])
    pressed = np.flatnonzero(contacts.may_touch & np.isfinite(contacts.depth_at_max_force))
    duration = motion.curve.duration
    times, step = np.linspace(0.0, duration, int(duration / _SECONDS_APART) + 2, retstep=True)
    speed, depth, before = 0.0, 0.0, None
    for x in motion.curve.at_each(times):
        frames = collision_scene.place(x)
        points = corners @ frames[moving, :3, :3].swapaxes(1, 2) + frames[moving, None, :3, 3]
        if before is not None:
            speed = max(speed, float(np.linalg.norm(points - before, axis=2).max() / step))
        depth, before = max(depth, -float(collision_scene.distances(frames, pressed, 0.0).min(initial=0.0))), points
    grip = 0.0
    # Fingers that open grip nothing.
    if (
        gripper
        and (action := motion.chunk.action).kind == "grip"
        and (action.width or 0.0) <= motion.snapshot.robot.gripper_width
    ):
        grip = gripper.force_if_told(action.force or 0.0)
    if (cup := motion.group.suction) and motion.chunk.action.width == VACUUM_ON:
        grip = cup.max_force
    return Intensity(speed, grip, max(depth * motion.group.arm.stiffness, _push_force(motion)))


def intensity_of(bodies: CollisionModel, snapshot: Snapshot, chunks: Sequence[TrajectoryChunk]) -> Intensity:
    parts = [Intensity(0.0, 0.0, 0.0)]
    for chunk in chunks:
        parts += [] if chunk.action.kind == "wait" else [_of_chunk(Motion(bodies, snapshot, chunk))]
        snapshot = after(bodies, snapshot, chunk)
    return Intensity(*(max(getattr(part, name) for part in parts) for name in ("speed", "grip", "press")))
