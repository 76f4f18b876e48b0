"""What a suction cup seals on, from geometry alone. Lengths are in metres."""

import math
from collections.abc import Iterable

import numpy as np

from mcp_robot.contracts.world import SceneObject, Snapshot
from mcp_robot.model.collision_model import Body, CollisionModel
from mcp_robot.model.collision_scene import Gap
from mcp_robot.model.geometry.convex import convex_of
from mcp_robot.model.geometry.deterministic_math import cos, dot, norm, sin
from mcp_robot.model.geometry.shapes import Solid, radius_of
from mcp_robot.model.geometry.transforms import Array, to_matrix, transform

_POINT = Body("lip", "finger", convex_of(Solid("sphere", (0.0,), np.eye(4))), 0, np.eye(4), np.zeros(0))
_AROUND = np.array([(cos(math.pi / 6 * step), sin(math.pi / 6 * step), 0.0) for step in range(12)])
_MAX_ADVANCES, _MET = 40, 1e-5
# The lip must lie this far within the edge of a surface, for the errors of the arm and of the object's pose.
WITHIN_THE_EDGE = 0.003
# A surface may seem this far beyond the stroke, or in the cup, while it is held. The second is for one that the agent
# has declared.
_HOLD_TOLERANCE, _MOST_MISJUDGED = 0.003, 0.012


def ray(bodies: Iterable[Body], start: Array, direction: Array, limit: float) -> float | None:
    """Returns how far a point goes along a unit vector until it meets a standing body, if that is within the limit."""
    gap, frame, travelled = Gap([_POINT], list(bodies)), transform(start), 0.0
    for _ in range(_MAX_ADVANCES):
        if (distance := gap.at([frame], direction * travelled)[0]) < _MET:
            return travelled
        if (travelled := travelled + distance) > limit:
            break
    return None


class Cup:
    """The suction cup as it stands in a snapshot."""

    def __init__(self, bodies: CollisionModel, snapshot: Snapshot) -> None:
        assert bodies.group.suction
        self._bodies, self._cup, self._tool = bodies, bodies.group.suction, to_matrix(snapshot.robot.tool_pose)
        reach = self._cup.radius + self._cup.stroke + _MOST_MISJUDGED
        # These are the objects that it could reach, the operator's first.
        self.near = sorted(
            (
                item
                for item in snapshot.objects
                if norm(item.pose.position - self._tool[:3, 3]) < radius_of(item) + reach
            ),
            key=lambda item: item.added_by_agent,
        )

    def _depths(self, item: SceneObject, offsets: Array, tolerance: float) -> list[float | None]:
        """Returns how far ahead of each of those points (n, 3) of the face an object is, if the lip could reach it."""
        starts = dot(offsets - (0.0, 0.0, tolerance), self._tool[:3, :3].T) + self._tool[:3, 3]
        bodies, limit = self._bodies.of_object(item), self._cup.stroke + 2 * tolerance
        return [ray(bodies, start, self._tool[:3, 2], limit) for start in starts]

    def _lip(self, beyond: float = 0.0) -> Array:
        return np.vstack([np.zeros(3), _AROUND * (self._cup.radius + beyond)])

    def touches(self, item: SceneObject, cover: SceneObject | None = None) -> bool:
        """True if the lip could reach the object anywhere, other than through `cover`."""
        depths = self._depths(item, self._lip(), 0.0)
        covered = self._depths(cover, self._lip(), 0.0) if cover else [None] * len(depths)
        pairs = zip(depths, covered, strict=True)
        return any(depth is not None and (nearer is None or depth <= nearer) for depth, nearer in pairs)

    def seals_on(self, item: SceneObject) -> bool:
        """True if the object's surface is within the stroke in the middle of the cup, and all around its lip."""
        return None not in self._depths(item, self._lip(WITHIN_THE_EDGE), 0.0)

    def sealed(self) -> SceneObject | None:
        """Returns the graspable object that the vacuum would take hold of."""
        found = [item for item in self.near if item.graspable and self.seals_on(item)]
        return min(
            found, key=lambda item: (item.added_by_agent, self._depths(item, self._lip()[:1], 0.0)[0]), default=None
        )

    def holding(self) -> SceneObject | None:
        """Returns the graspable object that a cup which is sensed to be sealed must be on.

        That is the nearest, as what lies under a thin object can be within the stroke too.
        """
        found = []
        for item in (item for item in self.near if item.graspable):
            tolerance = _MOST_MISJUDGED if item.added_by_agent else _HOLD_TOLERANCE
            depths = self._depths(item, self._lip(-self._cup.radius / 2), tolerance)
            if None not in depths:
                found.append((item.added_by_agent, (depths[0] or 0.0) - tolerance, item))
        return min(found, key=lambda entry: entry[:2])[2] if found else None
