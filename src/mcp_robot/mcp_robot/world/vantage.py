"""The place in the map from which a robot's depth cameras have looked. A fixed robot's never changes."""

from collections.abc import Iterable

import numpy as np

from mcp_robot.contracts.world import SceneObject, VehicleState
from mcp_robot.model.geometry.deterministic_math import dot
from mcp_robot.model.geometry.transforms import Array, inverse
from mcp_robot.model.vehicles.map_frame import drift_between, frame_at, in_base, moved_by, place_of


class Vantage:
    """What has been seen is kept in the base frame as it was in the `state`, which is None for a fixed robot."""

    def __init__(self, state: VehicleState | None = None) -> None:
        self.state = state

    def is_left(self, now: VehicleState | None, drift: float) -> bool:
        return now is not None and (self.state is None or drift_between(self.state, now) > drift)

    def seen(self, in_the_map: Iterable[SceneObject]) -> tuple[SceneObject, ...]:
        return in_base(self.state, tuple(in_the_map))

    def mapped(self, seen: SceneObject) -> SceneObject:
        return moved_by(frame_at(place_of(self.state)), (seen,))[0] if self.state else seen

    def carried_over(self, cloud: Array, now: VehicleState) -> Array:
        """Returns a cloud, (N, 4), in the base frame of `now`."""
        change = dot(inverse(frame_at(place_of(now))), frame_at(place_of(self.state or now)))
        return np.column_stack([dot(cloud[:, :3], change[:3, :3].T) + change[:3, 3], cloud[:, 3]])
