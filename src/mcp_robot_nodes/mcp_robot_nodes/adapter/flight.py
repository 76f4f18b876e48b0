"""A drone's travels: along a certified route in offboard mode, or down in PX4's own landing mode."""

import threading
from collections.abc import Callable
from contextlib import suppress

import numpy as np

from mcp_robot.contracts.execution import Redemption
from mcp_robot.contracts.violations import Refusal, Violation
from mcp_robot.contracts.world import VehicleState
from mcp_robot.model.portable import norm
from mcp_robot.model.terrain import Terrain
from mcp_robot.model.transforms import Array
from mcp_robot.safety.travel.follower import Follower
from mcp_robot_nodes.adapter.execution import Plant
from mcp_robot_nodes.adapter.voyage import Steered, Voyage
from mcp_robot_nodes.common.vehicles.flight_link import FlightLink
from mcp_robot_nodes.common.vehicles.link import TICK, state_of

_CRAWL = 0.005
_STALL_SECONDS = 2.0
_LIFT_OFF_SECONDS = 10.0


class Flight(Steered[FlightLink]):
    def __init__(self, plant: Plant, link: FlightLink, redemption: Redemption, stop: threading.Event) -> None:
        super().__init__(plant, link, redemption, stop)
        self._follower, self._stalled, self._grounded = Follower(self._travel, self._filter, TICK), 0.0, 0.0

    def _wanted(self, state: VehicleState) -> Array | None:
        is_stalled = self._filter.held_by is not None and norm(self._filter.gait.velocity[:3]) < _CRAWL
        self._stalled, self._grounded = (
            (self._stalled + TICK) * is_stalled,
            (self._grounded + TICK) * self._filter.gait.is_grounded,
        )
        if self._stalled > _STALL_SECONDS:
            raise Refusal(self._held_back())
        if self._grounded > _LIFT_OFF_SECONDS:
            raise Refusal(
                [Violation(code="tracking_error", message=f"It has not lifted off in {_LIFT_OFF_SECONDS:g} s.")]
            )
        return self._follower.wanted()


class Landing(Voyage[FlightLink]):
    def _go(self, progress: Callable[[float], None]) -> bool:
        self._stop_method, scene = "held", self._filter.terrain.snapshot

        def must_stop() -> bool:
            nonlocal scene
            progress(self._link.ticks * TICK)
            # A silent tracker is no reason to stay in the air.
            with suppress(Refusal):
                if changed := self._plant.scene_change(scene, self._link.stamp_ns):
                    self._look_below(Terrain(self._plant.bodies, scene := changed))
            # Whatever locks it out would only land it again.
            return bool(self._violations) or (self._stop.is_set() and not self._plant.is_locked_out())

        return self._link.land(must_stop)

    def _look_below(self, terrain: Terrain) -> None:
        start, goal = np.array(state_of(self._link.read()).pose.position), np.array(self._travel.goal)
        if hit := terrain.first_breach(start, goal, landing=True):
            self._violations.append(terrain.breach(*hit, "On the way down"))
