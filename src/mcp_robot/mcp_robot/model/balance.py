"""The zero moment point (ZMP) of a standing robot, and how far inside its support that is.

The score is the ZMP's distance to the support polygon's edge, over that of the polygon's centre.
"""

import numpy as np
import pinocchio as pin

from mcp_robot.model.profile import Stance
from mcp_robot.model.transforms import GRAVITY, Array


class Balance:
    """`model` has a free base: with a fixed one, Pinocchio would leave the base's own mass out."""

    def __init__(self, model: pin.Model, stance: Stance) -> None:
        self._model, self._data, self._ground = model, model.createData(), stance.ground_height
        self._weight, self._base = pin.computeTotalMass(model) * GRAVITY, pin.neutral(model)[:7]
        corners = np.array(stance.support_polygon)
        following = np.roll(corners, -1, axis=0)
        inwards = (following - corners) @ np.array([[0.0, 1.0], [-1.0, 0.0]])
        inwards /= np.linalg.norm(inwards, axis=1, keepdims=True)
        areas = corners[:, 0] * following[:, 1] - corners[:, 1] * following[:, 0]
        centre = areas @ (corners + following) / (3.0 * areas.sum())
        edges = np.column_stack([inwards, -(corners * inwards).sum(axis=1)])
        # Takes [x, y, 1] to its score at each edge.
        self._edges = edges / (edges @ np.append(centre, 1.0)).min()

    def reaction(self, q: Array, v: Array, a: Array) -> Array:
        """The ground's upward force times the ZMP's x and y, then that force."""
        q, v, a = np.concatenate([self._base, q]), *(np.concatenate([np.zeros(6), rates]) for rates in (v, a))
        change = pin.computeCentroidalMomentumTimeVariation(self._model, self._data, q, v, a)
        (fx, fy, fz), (mx, my, _), (x, y, z) = change.linear, change.angular, self._data.com[0]
        up, height = fz + self._weight, z - self._ground
        return np.array([x * up - height * fx - my, y * up - height * fy + mx, up])

    def scores(self, reactions: Array) -> Array:
        # Feet that would leave the ground have no ZMP at all.
        lifted = reactions[:, 2] <= 0.0
        return np.where(lifted, -1.0, (reactions @ self._edges.T).min(axis=1) / np.where(lifted, 1.0, reactions[:, 2]))

    def spare(self, reaction: Array, score: float) -> Array:
        """For each edge, a value that is linear in the reaction, and positive while the score is above this one."""
        return np.asarray((self._edges @ reaction - score * reaction[2]) / self._weight)
