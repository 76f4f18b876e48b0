"""Carries out a vehicle's travel. Every velocity that it sends has passed the filter."""

import threading
from abc import abstractmethod

from mcp_robot.contracts.calls import GetSnapshot
from mcp_robot.contracts.execution import Redemption
from mcp_robot.contracts.violations import Refusal, Violation, refusal
from mcp_robot.contracts.world import RobotState, VehicleState
from mcp_robot.model.geometry.deterministic_math import norm
from mcp_robot.model.geometry.transforms import Array
from mcp_robot.model.reading import state_of
from mcp_robot.model.vehicles.obstacle_map import ObstacleMap
from mcp_robot.safety.execution.context import ExecutionContext
from mcp_robot.safety.execution.drivers import TICK, VehicleCommands
from mcp_robot.safety.execution.executor import Executor, Sample, StopMethod
from mcp_robot.safety.filters.vehicle.filter import VehicleFilter
from mcp_robot.safety.filters.vehicle.follower import RouteFollower, short_of_goal
from mcp_robot.safety.monitors.navigation import NavigationMonitor
from mcp_robot.safety.monitors.rest import Settling

# A drone that the filter holds below this many m/s for so many seconds has been stopped by it.
_CRAWL, _STALL_SECONDS = 0.005, 2.0
_LIFT_OFF_SECONDS = 10.0


class TravelExecutor[Driver: VehicleCommands](Executor):
    stop_method: StopMethod | None = "held"

    def __init__(
        self, context: ExecutionContext, stop: threading.Event, redemption: Redemption, driver: Driver
    ) -> None:
        super().__init__(context, stop)
        bodies, snapshot, self.chunk, self._driver = context.bodies, redemption.snapshot, redemption.chunk, driver
        assert self.chunk.action.travel is not None
        self._travel, first = self.chunk.action.travel, driver.read_at_rest(snapshot.stamp_ns)
        self._filter = VehicleFilter(
            bodies, ObstacleMap(bodies, snapshot), state_of(first), TICK, self.chunk.action.speed
        )
        self._monitor = NavigationMonitor(bodies.group, self._filter.motion_model, first, snapshot.robot.held, TICK)
        self.monitors = (self._monitor,)

    def start(self) -> None:
        self._driver.open()

    def measure(self, has_arrived: bool) -> RobotState | None:
        self._driver.record()
        state = self.context.snapshot(GetSnapshot(not_before_ns=self._driver.stamp_ns)).robot
        if has_arrived and state.vehicle:
            self.causes.add(short_of_goal(self._filter.obstacle_map.vehicle, self._travel, state.vehicle))
        return state

    @property
    def ticks(self) -> int:
        return self._driver.ticks

    @property
    def stamp_ns(self) -> int:
        return self._driver.stamp_ns

    @property
    def tracking_error(self) -> float:
        return self._monitor.largest_error


class SteeredExecutor[Driver: VehicleCommands](TravelExecutor[Driver]):
    """A travel whose velocity is asked for tick by tick."""

    _has_sent = False
    _next_velocity: Array | None = None

    @abstractmethod
    def _wanted(self, state: VehicleState) -> Array | None:
        """Returns the velocity (4,) to ask the filter for, or None at the end."""

    def _held_back(self) -> list[Violation]:
        """Names whatever the filter is keeping the vehicle from."""
        if self._filter.held_by is None:
            return []
        barrier = self._filter.obstacle_map.barriers[self._filter.held_by]
        message = f"The filter has stopped it short of {barrier.name}, which was in its way."
        return [Violation(code=barrier.code, message=message, bodies=(barrier.name,))]

    def engage(self) -> None:
        self._driver.begin(self._filter.motion_model.command, self.must_stop)

    def _send(self) -> None:
        self._has_sent = True
        self._driver.send(self._filter.motion_model.command, TICK)
        self._driver.keep_pace()

    def step(self) -> Sample:
        if self._next_velocity is not None:
            self._filter.step(self._next_velocity, set())
            self._send()
        reading = self._driver.read()
        if scene := self.context.scene_change(self._filter.obstacle_map.snapshot, reading.stamp_ns):
            self._filter.obstacle_map = ObstacleMap(self.context.bodies, scene)
        self._filter.motion_model.hear(state_of(reading))
        return Sample(self.ticks * TICK, reading)

    def explain(self, violations: list[Violation], sample: Sample) -> list[Violation]:
        if violations or sample.time <= (longest := self._filter.obstacle_map.vehicle.max_duration):
            return violations
        return [Violation(code="no_path", message=f"It has not arrived in {longest:g} s."), *self._held_back()]

    def has_arrived(self, sample: Sample) -> bool:
        self._next_velocity = self._wanted(state_of(sample.reading))
        return self._next_velocity is None

    def come_to_rest(self, has_arrived: bool) -> None:
        model, is_blind = self._filter.motion_model, False
        while self._has_sent and (model.velocity.any() or model.command[8:].any()):
            self._filter.brake()
            try:
                self._send()
                self._driver.read()
            except Refusal as refused:
                # Without sensors, the braking runs its course all the same.
                if refused.violations[0].code != "stale_state":
                    self.causes.note(refused)
                    self._driver.hold()
                    return
                is_blind = True
        self.stop_method = "braked"
        if is_blind:
            raise Refusal([Settling.UNCONFIRMED])
        try:
            self._driver.await_rest(model.command, self._filter.obstacle_map.vehicle.delay)
        finally:
            self._driver.close()


class FlightExecutor[Driver: VehicleCommands](SteeredExecutor[Driver]):
    """Follows a drone's certified route."""

    def start(self) -> None:
        super().start()
        self._follower = RouteFollower(self._travel, self._filter, TICK)
        self._stalled = self._grounded = 0.0

    def _wanted(self, state: VehicleState) -> Array | None:
        model = self._filter.motion_model
        is_stalled = self._filter.held_by is not None and norm(model.velocity[:3]) < _CRAWL
        self._stalled, self._grounded = (self._stalled + TICK) * is_stalled, (self._grounded + TICK) * model.is_grounded
        if self._stalled > _STALL_SECONDS:
            raise Refusal(self._held_back())
        if self._grounded > _LIFT_OFF_SECONDS:
            raise refusal("tracking_error", f"It has not lifted off in {_LIFT_OFF_SECONDS:g} s.")
        return self._follower.wanted()
