"""Models how far a held object is tilted: from the vertical, and from the direction that its contents feel as up."""

import numpy as np

from mcp_robot.contracts.world import SceneObject, Snapshot
from mcp_robot.kernels.rnea import FORCE, MOMENT
from mcp_robot.model.geometry.deterministic_math import atan2, dot, norm, norms
from mcp_robot.model.geometry.shapes import own_up
from mcp_robot.model.geometry.transforms import UP, Array, to_matrix
from mcp_robot.model.kinematics import Kinematics
from mcp_robot.model.objects.containers import max_tilt_of, tilt_of
from mcp_robot.model.objects.payload import in_tool

# This many radians are kept spare for what falls between samples.
_SAMPLING_MARGIN = 0.002
# A load that starts beyond its bound may be tilted by the first of these further on its way back. One that starts near
# its bound may feel the second more, as it could not otherwise be accelerated at all.
_WAY_BACK, _TO_GET_GOING = 0.005, 0.05


def _angles(first: Array, second: Array) -> Array:
    sines, cosines = norms(np.cross(first, second)), np.add.reduce(first * second, -1)
    return np.array([atan2(sine, cosine) for sine, cosine in zip(sines.tolist(), cosines.tolist(), strict=True)])


class LoadTilt:
    """The tilt of the held object of a snapshot. All angles are in radians.

    `limit` is its `max_tilt` less what tracking errors may add, and less how far a hinged jaw may have `wedged` it.
    `most` and `most_felt` allow for how it starts.
    """

    def __init__(self, kinematics: Kinematics, snapshot: Snapshot, item: SceneObject, max_tilt: float) -> None:
        self._kinematics, self.item, self.max_tilt, placement = kinematics, item, max_tilt, in_tool(snapshot, item)
        self.up_in_tool = dot(placement[:3, :3], own_up(item))
        self._unit_mass = np.zeros(kinematics.inertias.shape)
        self._unit_mass[-1, :4] = 1.0, *placement[:3, 3]
        group, self.at_start = kinematics.group, tilt_of(item)
        self.limit = max_tilt - _SAMPLING_MARGIN - float(group.tracking_at_rest[np.array(group.units) == "rad"].sum())
        self.wedged = 0.0
        if hand := group.end_effector:
            hinge = dot(to_matrix(snapshot.robot.tool_pose)[:3, :3], np.cross(UP, hand.gripper.opens_along))
            self.wedged = hand.wedge(snapshot.robot.gripper_width) * norm(hinge[:2])
        self.limit -= self.wedged
        self.most = max(self.limit, self.at_start + _WAY_BACK)
        self.most_felt = max(self.limit, self.at_start + _TO_GET_GOING)

    @classmethod
    def of(cls, kinematics: Kinematics, snapshot: Snapshot) -> "LoadTilt | None":
        """Returns None if nothing is held whose tilt is bounded."""
        max_tilt, held = max_tilt_of(snapshot), snapshot.held_object
        return cls(kinematics, snapshot, held, max_tilt) if max_tilt and held else None

    @property
    def is_wedged_too_far(self) -> bool:
        """Whether the grip itself may tip it beyond its bound."""
        return self.limit < self.at_start <= self.limit + self.wedged

    def ups(self, x: Array) -> Array:
        """Returns its upward direction (rows, 3) in the base frame, for rows of coordinates."""
        return dot(np.array([self._kinematics.tool_pose(row)[:3, :3] for row in x]), self.up_in_tool)

    def tilts(self, x: Array) -> Array:
        return _angles(self.ups(x), UP)

    def felt(self, x: Array, rates: Array, accelerations: Array) -> Array:
        """Returns the angles between its upward direction and the force that holds it up and accelerates it."""
        forces = self._kinematics.dynamics(self._unit_mass, x, rates, accelerations)[:, FORCE:MOMENT]
        return _angles(self.ups(x), forces)
