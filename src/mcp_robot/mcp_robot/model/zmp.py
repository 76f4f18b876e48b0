"""The zero moment point (ZMP) of a standing robot, and how far inside its support that is.

The score is the ZMP's distance to the support polygon's edge, over that of the polygon's centre.
"""

import numpy as np

from mcp_robot.kernels.rnea import FORCE, MASS, POSITION
from mcp_robot.model.geometry.deterministic_math import dot, norms
from mcp_robot.model.geometry.transforms import GRAVITY, Array
from mcp_robot.model.parts.profile import Stance


class Balance:
    def __init__(self, inertias: Array, stance: Stance) -> None:
        self._ground, self._weight = stance.ground_height, inertias[:, MASS].sum() * GRAVITY
        corners = np.array(stance.support_polygon)
        following = np.roll(corners, -1, axis=0)
        inwards = dot(following - corners, np.array([[0.0, 1.0], [-1.0, 0.0]]))
        inwards /= norms(inwards)[:, None]
        areas = corners[:, 0] * following[:, 1] - corners[:, 1] * following[:, 0]
        centre = dot(areas, corners + following) / (3.0 * areas.sum())
        edges = np.column_stack([inwards, -(corners * inwards).sum(axis=1)])
        # This matrix maps a point [x, y, 1] to its score at each edge.
        self._edges = edges / (dot(edges, np.append(centre, 1.0))).min()

    def reactions(self, dynamics: Array) -> Array:
        """Returns [f * x, f * y, f] for each row, where f is the ground's upward force and (x, y) is the ZMP."""
        fx, fy, up, mx, my, _ = dynamics[:, FORCE:POSITION].T
        return np.column_stack([self._ground * fx - my, self._ground * fy + mx, up])

    def scores(self, reactions: Array) -> Array:
        # Feet that would leave the ground have no ZMP at all.
        lifted = reactions[:, 2] <= 0.0
        return np.where(
            lifted, -1.0, (dot(reactions, self._edges.T)).min(axis=1) / np.where(lifted, 1.0, reactions[:, 2])
        )

    def spare(self, reactions: Array, score: float) -> Array:
        """Returns a margin (rows, edges) that is linear in the reaction, and positive where `score` is exceeded."""
        return np.asarray((dot(reactions, self._edges.T) - score * reactions[:, 2:]) / self._weight)
