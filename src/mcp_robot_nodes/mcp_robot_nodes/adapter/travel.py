"""One redeemed travel, from setting off to being at rest again. All that moves the vehicle passes the filter."""

import threading
from abc import ABC, abstractmethod
from collections.abc import Callable
from typing import Literal

from mcp_robot.contracts.calls import GetSnapshot
from mcp_robot.contracts.execution import Outcome, Redemption
from mcp_robot.contracts.violations import Refusal, Violation
from mcp_robot.contracts.world import VehicleState
from mcp_robot.model.geometry.transforms import Array
from mcp_robot.model.reading import Reading
from mcp_robot.model.vehicles.obstacle_map import ObstacleMap
from mcp_robot.safety.filters.vehicle.filter import VehicleFilter
from mcp_robot.safety.filters.vehicle.follower import short_of_goal
from mcp_robot.safety.monitors.navigation import NavigationMonitor
from mcp_robot.safety.monitors.rest import Settling
from mcp_robot_nodes.adapter.execution import Plant
from mcp_robot_nodes.drivers.vehicles.driver import TICK, VehicleDriver, state_of

_LOCKED_OUT = ("disarmed", "estopped")


class Voyage[Link: VehicleDriver](ABC):
    def __init__(self, plant: Plant, link: Link, redemption: Redemption, stop: threading.Event) -> None:
        self._plant, self._link, self._chunk, self._stop = plant, link, redemption.chunk, stop
        assert self._chunk.action.travel is not None
        self._travel, self._first = self._chunk.action.travel, link.read_at_rest(redemption.snapshot.stamp_ns)
        obstacle_map, robot = ObstacleMap(plant.bodies, redemption.snapshot), plant.bodies.robot
        self._filter = VehicleFilter(plant.bodies, obstacle_map, state_of(self._first), TICK, self._chunk.action.speed)
        self._watch = NavigationMonitor(
            robot, self._filter.motion_model, self._first, redemption.snapshot.robot.held, TICK
        )
        self._violations: list[Violation] = []
        self._stop_tick: int | None = None
        self._stop_method: Literal["braked", "held"] | None = None

    def _set_off(self) -> None:  # noqa: B027
        """Raises a Refusal only if nothing will move."""

    @abstractmethod
    def _go(self, progress: Callable[[float], None]) -> bool:
        """Whether it got to the end."""

    def _wind_up(self) -> None:  # noqa: B027
        """However that ended."""

    def run(self, progress: Callable[[float], None]) -> Outcome:
        self._link.open()
        self._set_off()
        progress(0.0)
        has_arrived = False
        try:
            has_arrived = self._go(progress)
        except Exception as error:
            self._note(error)
        self._stop_tick = None if has_arrived else self._link.ticks
        try:
            self._wind_up()
        except Exception as error:
            self._note(error)
        self._link.record()
        return self._outcome()

    def _note(self, error: Exception) -> None:
        self._violations += [v for v in self._plant.report_failure(error).violations if v not in self._violations]

    def _must_stop(self) -> bool:
        try:
            self._plant.require_armed()
        except Refusal as refused:
            self._note(refused)
            return True
        return self._stop.is_set()

    def _outcome(self) -> Outcome:
        state = None
        try:
            state = self._plant.snapshot(GetSnapshot(not_before_ns=self._link.stamp_ns)).robot
            if self._stop_tick is None and state.vehicle:
                self._violations += short_of_goal(self._filter.obstacle_map.vehicle, self._travel, state.vehicle)
        except Refusal as refused:
            self._note(refused)
        ending: Literal["stopped", "succeeded"] = "succeeded" if self._stop_tick is None else "stopped"
        has_failed = any(self._stop_tick is None or v.code not in _LOCKED_OUT for v in self._violations)
        return Outcome(
            chunk_id=self._chunk.chunk_id,
            status="failed" if has_failed else ending,
            violations=tuple(self._violations),
            stamp_ns=self._link.stamp_ns,
            state=state,
            tracking_error=round(self._watch.largest_error, 6),
            stop_tick=self._stop_tick,
            stop_method=None if self._stop_tick is None else self._stop_method,
        )


class Steered[Link: VehicleDriver](Voyage[Link]):
    """A voyage whose velocity is asked for tick by tick."""

    _has_sent = False

    @abstractmethod
    def _wanted(self, state: VehicleState) -> Array | None:
        """None at the end."""

    def _held_back(self) -> list[Violation]:
        """By what the filter is keeping it from, if anything."""
        safety = self._filter
        if safety.held_by is None:
            return []
        barrier = safety.obstacle_map.barriers[safety.held_by]
        message = f"The filter has stopped it short of {barrier.name}, which was in its way."
        return [Violation(code=barrier.code, message=message, bodies=(barrier.name,))]

    def _tick(self) -> Reading:
        self._has_sent = True
        self._link.send(self._filter.motion_model.command, TICK)
        self._link.keep_pace()
        return self._link.read()

    def _go(self, progress: Callable[[float], None]) -> bool:
        safety, link = self._filter, self._link
        link.begin(safety.motion_model.command, self._must_stop)
        reading, longest = link.read(), safety.obstacle_map.vehicle.max_duration
        while not self._must_stop():
            progress(time := link.ticks * TICK)
            if scene := self._plant.scene_change(safety.obstacle_map.snapshot, reading.stamp_ns):
                safety.obstacle_map = ObstacleMap(self._plant.bodies, scene)
            safety.motion_model.hear(state := state_of(reading))
            if failures := self._watch.check(time, reading):
                raise Refusal(failures)
            if time > longest:
                raise Refusal(
                    [Violation(code="no_path", message=f"It has not arrived in {longest:g} s."), *self._held_back()]
                )
            if (wanted := self._wanted(state)) is None:
                return True
            safety.step(wanted, set())
            reading = self._tick()
        return False

    def _wind_up(self) -> None:
        safety, link, is_blind = self._filter, self._link, False
        self._stop_method = "held"
        while self._has_sent and (safety.motion_model.velocity.any() or safety.motion_model.command[8:].any()):
            safety.brake()
            try:
                self._tick()
            except Refusal as refused:
                # Without sensors, the braking runs its course all the same.
                if refused.violations[0].code != "stale_state":
                    self._note(refused)
                    link.hold()
                    return
                is_blind = True
        self._stop_method = "braked"
        if is_blind:
            raise Refusal([Settling.UNCONFIRMED])
        try:
            link.await_rest(safety.motion_model.command, safety.obstacle_map.vehicle.delay)
        finally:
            link.close()
