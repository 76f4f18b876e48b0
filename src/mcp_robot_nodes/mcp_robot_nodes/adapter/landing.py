"""Carries out a landing, which PX4 flies in its own landing mode."""

from contextlib import suppress

import numpy as np

from mcp_robot.contracts.violations import Refusal, Violation
from mcp_robot.model.reading import state_of
from mcp_robot.model.vehicles.obstacle_map import ObstacleMap
from mcp_robot.safety.execution.drivers import TICK
from mcp_robot.safety.execution.executor import Sample
from mcp_robot.safety.execution.travel_executor import TravelExecutor
from mcp_robot_nodes.adapter.plant import Plant
from mcp_robot_nodes.drivers.vehicles.mavros_driver import MavrosDriver, has_stopped_landing, not_landed


class LandingExecutor(TravelExecutor[MavrosDriver]):
    context: Plant
    # Only a stop or an obstacle sets this flag. After any other fault, PX4 goes on landing.
    _must_hold = False

    def engage(self) -> None:
        self.monitors, self._scene = (), self._filter.obstacle_map.snapshot
        self._last_tick = round(self._driver.begin_landing() / TICK) + self.ticks
        # Each step sets this anew: a stop is obeyed only while the drone is still airborne.
        self.obeys_stops = False

    def must_stop(self) -> bool:
        # A stop that comes with a lock-out is ignored, since the lock-out would only land the drone again.
        self._must_hold = self.stop.is_set() and not self.context.is_locked_out()
        return self._must_hold

    def step(self) -> Sample:
        if self.ticks < self._last_tick:
            self._driver.wait(None, TICK)
        self.obeys_stops = state_of(reading := self._driver.read()).airborne
        return Sample(self.ticks * TICK, reading)

    def explain(self, violations: list[Violation], sample: Sample) -> list[Violation]:
        """Returns a violation if an object has come between the drone and the ground."""
        # A silent tracker is no reason to stay in the air.
        with suppress(Refusal):
            if self.obeys_stops and (changed := self.context.scene_change(self._scene, self.stamp_ns)):
                self._scene, obstacle_map = changed, ObstacleMap(self.context.bodies, changed)
                start, goal = np.array(state_of(sample.reading).pose.position), np.array(self._travel.goal)
                if hit := obstacle_map.first_breach(start, goal, landing=True):
                    self._must_hold = True
                    return [obstacle_map.breach(*hit, "On the way down")]
        return []

    def has_arrived(self, sample: Sample) -> bool:
        if has_stopped_landing(sample.reading) and self._driver.end_landing():
            return True
        if self.ticks >= self._last_tick:
            raise not_landed(sample.time)
        return False

    def come_to_rest(self, has_arrived: bool) -> None:
        if self._must_hold:
            self._driver.end_landing()
