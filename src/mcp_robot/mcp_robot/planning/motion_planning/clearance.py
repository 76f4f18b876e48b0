"""Collision checks for the mapper. They aim well clear of the verifier's margins, and prove nothing."""

import numpy as np

from mcp_robot.contracts.violations import Violation
from mcp_robot.kernels.continuous_collision import measure
from mcp_robot.kernels.planning import free_space
from mcp_robot.model.collision_scene import CollisionScene
from mcp_robot.model.geometry.transforms import Array
from mcp_robot.model.objects.clutter import only_what_may_be_entered
from mcp_robot.planning.motion_planning.unseen import Blindness
from mcp_robot.planning.motion_planning.upright import Upright
from mcp_robot.safety.verifier.allowed_collisions import ESCAPE_ALLOWANCE, AllowedCollisions
from mcp_robot.safety.verifier.checks.unseen import only_rises

_SCENE_PADDING = 0.02
_SELF_PADDING = 0.008
# This depth (m) stands in for the unlimited depth that fingers may have in an object that they push.
_ANY_DEPTH = 1.0
_POINTS_AT_ONCE = 50


def too_close(collision_scene: CollisionScene, pair: int, distance: float, needed: float, where: str) -> Violation:
    digits = 4 if needed - distance > 1e-4 else 6
    names, gap = collision_scene.names(pair), f"be {distance:.{digits}f} m apart, and need {needed:.{digits}f}"
    if distance < 0.0:
        gap = f"overlap by {-distance:.4f} m" + f", and may press in by only {-needed:.5f}" * (needed < 0.0)
    message, code = f"{where}, {names[0]} and {names[1]} would {gap}.", collision_scene.code_of(pair)
    return Violation(code=code, message=message, bodies=names, value=distance, limit=needed, unit="m")


class Clearance:
    def __init__(self, collision_scene: CollisionScene, lowest_held: float, upright: Upright | None = None) -> None:
        self.collision_scene, self.upright = collision_scene, upright
        self._contacts = contacts = AllowedCollisions(collision_scene, lowest_held)
        self._floor = np.maximum(contacts.floor(contacts.deepest, ESCAPE_ALLOWANCE), -_ANY_DEPTH)
        self._padded = contacts.full_margin + np.where(collision_scene.with_object, _SCENE_PADDING, _SELF_PADDING)
        self.keep = self._padded
        self._tables = *collision_scene.tables, contacts.table(collision_scene.everything, self._floor)
        self._frames, self._ends = collision_scene.placements.copy(), np.tile(collision_scene.start, (2, 1))
        unseen = only_what_may_be_entered(collision_scene.snapshot)
        self._blindness = Blindness(CollisionScene(collision_scene.robot_bodies, unseen)) if unseen.clutter else None
        self._avoided: Blindness | None = None

    def _measured(self, positions: Array, exact_below: Array) -> Array:
        """Returns the pairs' distances and their reliefs. Their sum is what `keep` and the floor are compared with."""
        x, out = self.collision_scene.with_joints(positions), np.tile(exact_below, (3, 1))
        measure(*self._tables, x, 0.0 * x, self._frames, out)
        return out[:2]

    @property
    def least_distances(self) -> Array:
        """The distances that `is_free` demands in the best of postures."""
        return np.asarray(self.keep - self._contacts.relief)

    def obstruction(self, positions: Array, where: str) -> Violation | None:
        """Returns what forbids these joint positions at any speed, or None. `where` opens its message."""
        distances, reliefs = self._measured(positions, self._floor + free_space.HAIR)
        needed = self._floor + free_space.HAIR - reliefs
        if (distances >= needed).all():
            return self.upright.obstruction(positions, where) if self.upright else None
        pair = int((distances - needed).argmin())
        return too_close(self.collision_scene, pair, float(distances[pair]), float(needed[pair]), where)

    def between(self, start: Array, goal: Array, padding_share: float) -> None:
        """Sets the distances that `is_free` demands on the way from `start` to `goal`.

        They include `padding_share` of the padding, or less for pairs that are closer than that at either end.
        """
        ends = np.minimum(*(self._measured(end, self._padded * 2).sum(axis=0) for end in (start, goal)))
        self.keep = np.minimum(
            self._floor + (self._padded - self._floor) * padding_share, self._floor + 0.6 * (ends - self._floor)
        )
        if self.upright:
            self.upright.between(start, goal)
        # Unseen space is avoided too, unless an end lies in it or the passage is tight.
        both = [self.collision_scene.with_joints(end) for end in (start, goal)]
        blindness = self._blindness if padding_share == 1.0 else None
        self._avoided = blindness if blindness and all(blindness.is_free(end, end) for end in both) else None

    def is_free(self, start: Array, end: Array) -> bool:
        """True if the straight line in joint space from `start` to `end` keeps the distances that `between` set."""
        if self.upright and not self.upright.is_kept(start, end):
            return False
        one, other = self._ends
        one[: len(start)], other[: len(end)] = start, end
        is_free = free_space.is_free(*self._tables, self.keep, one, other, self._frames)
        return is_free and (self._avoided is None or self._avoided.is_free(one, other))

    def projected(self, positions: Array) -> Array:
        """Returns joint positions nearby at which a load that must be kept upright is so."""
        return self.upright.projected(positions) if self.upright else positions

    def speed_caps(self, path: Array, tangents: Array, tool_speed: float, caps: Array) -> Array:
        """Lowers `caps`, the (N,) limits on the speed along an (N, joints) path, in place, and returns them.

        They then keep the tool below `tool_speed` (m/s), and respect the tracking margins and the contact speed.
        """
        group = self.collision_scene.group
        x = group.coordinate_rows(path, group.width_in(self.collision_scene.start))
        rates, contact_speed = group.coordinate_rows(tangents), group.safety.contact_speed
        blindness = (
            None if not self._blindness or only_rises(self.collision_scene.kinematics, x, 0.5) else self._blindness
        )
        for first in range(0, len(path), _POINTS_AT_ONCE):
            rows = slice(first, first + _POINTS_AT_ONCE)
            free_space.speed_caps(
                *self._tables, x[rows], rates[rows], contact_speed, tool_speed, self._frames, caps[rows]
            )
            if blindness:
                blindness.lower_caps(x[rows], rates[rows], tool_speed, caps[rows])
        return caps
