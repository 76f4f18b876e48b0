"""A drone's travels: along a certified route in offboard mode, or down in PX4's own landing mode."""

import threading
from collections.abc import Callable
from contextlib import suppress

import numpy as np

from mcp_robot.contracts.execution import Redemption
from mcp_robot.contracts.violations import Refusal, Violation
from mcp_robot.contracts.world import VehicleState
from mcp_robot.model.geometry.deterministic_math import norm
from mcp_robot.model.geometry.transforms import Array
from mcp_robot.model.vehicles.obstacle_map import ObstacleMap
from mcp_robot.safety.filters.vehicle.follower import RouteFollower
from mcp_robot_nodes.adapter.execution import Plant
from mcp_robot_nodes.adapter.travel import Steered, Voyage
from mcp_robot_nodes.drivers.vehicles.driver import TICK, state_of
from mcp_robot_nodes.drivers.vehicles.mavros_driver import MavrosDriver

_CRAWL = 0.005
_STALL_SECONDS = 2.0
_LIFT_OFF_SECONDS = 10.0


class Flight(Steered[MavrosDriver]):
    def __init__(self, plant: Plant, link: MavrosDriver, redemption: Redemption, stop: threading.Event) -> None:
        super().__init__(plant, link, redemption, stop)
        self._follower, self._stalled, self._grounded = RouteFollower(self._travel, self._filter, TICK), 0.0, 0.0

    def _wanted(self, state: VehicleState) -> Array | None:
        is_stalled = self._filter.held_by is not None and norm(self._filter.motion_model.velocity[:3]) < _CRAWL
        self._stalled, self._grounded = (
            (self._stalled + TICK) * is_stalled,
            (self._grounded + TICK) * self._filter.motion_model.is_grounded,
        )
        if self._stalled > _STALL_SECONDS:
            raise Refusal(self._held_back())
        if self._grounded > _LIFT_OFF_SECONDS:
            raise Refusal(
                [Violation(code="tracking_error", message=f"It has not lifted off in {_LIFT_OFF_SECONDS:g} s.")]
            )
        return self._follower.wanted()


class AutopilotLanding(Voyage[MavrosDriver]):
    def _go(self, progress: Callable[[float], None]) -> bool:
        self._stop_method, scene = "held", self._filter.obstacle_map.snapshot

        def must_stop() -> bool:
            nonlocal scene
            progress(self._link.ticks * TICK)
            # A silent tracker is no reason to stay in the air.
            with suppress(Refusal):
                if changed := self._plant.scene_change(scene, self._link.stamp_ns):
                    self._look_below(ObstacleMap(self._plant.bodies, scene := changed))
            # Whatever locks it out would only land it again.
            return bool(self._violations) or (self._stop.is_set() and not self._plant.is_locked_out())

        return self._link.land(must_stop)

    def _look_below(self, obstacle_map: ObstacleMap) -> None:
        start, goal = np.array(state_of(self._link.read()).pose.position), np.array(self._travel.goal)
        if hit := obstacle_map.first_breach(start, goal, landing=True):
            self._violations.append(obstacle_map.breach(*hit, "On the way down"))
