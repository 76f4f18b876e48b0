"""Lands a drone under the stack's control whenever it is locked out. One that a pilot has taken is left alone."""

import threading
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager

from mcp_robot.contracts.execution import Outcome, Redemption
from mcp_robot.contracts.violations import Violation, refusal
from mcp_robot.model.reading import state_of
from mcp_robot.runtime.deadlines import wait_until
from mcp_robot.safety.execution.executor import execute
from mcp_robot.safety.execution.travel_executor import FlightExecutor
from mcp_robot_nodes.adapter.landing import LandingExecutor
from mcp_robot_nodes.adapter.vehicle_supervisors.supervisor import AdapterParts, VehicleSupervisor
from mcp_robot_nodes.drivers.vehicles.automatic_landing import AutomaticLanding
from mcp_robot_nodes.drivers.vehicles.mavros_driver import CONFIRMATION, HOLD, LAND, OFFBOARD, taken_over
from mcp_robot_nodes.drivers.vehicles.mavros_state import FlightSensors


class DroneSupervisor(VehicleSupervisor):
    def __init__(self, adapter: AdapterParts) -> None:
        super().__init__(adapter)
        node, sensors = adapter.node, adapter.plant.sensors
        self._driver = AutomaticLanding(node, adapter.plant.bodies, sensors, adapter.step, adapter.record)
        self._deciding = threading.Lock()
        if not node.settings.restarted:
            # Nobody knows who has flown it since an earlier stack was killed.
            self._driver.claim.unlink(missing_ok=True)
        assert isinstance(sensors.vehicle, FlightSensors)
        sensors.vehicle.on_mode = self._on_mode
        self._keep_watch(self._mind_the_battery)

    def _on_mode(self, mode: str, motors_on: bool) -> None:
        is_our_landing = mode == LAND and (self._driver.is_landing or self._driver.is_being_rescued)
        if motors_on and mode not in (OFFBOARD, HOLD) and not is_our_landing:
            self._driver.claim.unlink(missing_ok=True)
            self._driver.end_hover()
            self._adapter.disarm(taken_over(mode))

    def _mind_the_battery(self) -> None:
        if not self._driver.claim.exists():
            return
        state = state_of(self._adapter.plant.sensors.read())
        needed = self._driver.battery_to_land(state)
        if state.airborne and not self._driver.is_landing and state.battery is not None and state.battery < needed:
            self._adapter.disarm(f"the battery is at {state.battery:.0%}, which only just lands it")

    def travel(self, redemption: Redemption, stop: threading.Event, progress: Callable[[float], None]) -> Outcome:
        assert redemption.chunk.action.travel is not None
        self._driver.see(redemption.snapshot)
        kind = LandingExecutor if redemption.chunk.action.travel.skill == "land" else FlightExecutor
        outcome = execute(kind(self._adapter.plant, stop, redemption, self._driver), progress)
        self.heed(outcome.violations)
        return outcome

    def heed(self, violations: Iterable[Violation]) -> None:
        # Only a running stream can tell a pilot's hold mode from ours. Any other cause has locked it out already.
        if any(violation.code == "disarmed" for violation in violations):
            self._adapter.disarm(taken_over(HOLD))

    def let_stream(self) -> None:
        self._driver.end_hover()

    def after_a_stream(self) -> None:
        self._driver.hover_after_a_stream()

    def take_back(self) -> None:
        if self._driver.claim.exists():
            self._driver.catch_up()
            self._driver.hold()

    def secure(self) -> None:
        adapter = self._adapter
        with self._deciding:
            # A simulation that is ending takes its drone with it.
            is_real = adapter.node.active or adapter.node.settings.on_hardware
            if (
                is_real
                and adapter.plant.is_locked_out()
                and self._driver.claim.exists()
                and not self._driver.is_being_rescued
            ):
                with adapter.ownership.claim("moving", even_if_locked_out=True):
                    self._driver.secure()

    @contextmanager
    def arming(self) -> Iterator[None]:
        with self._deciding:
            # The manager hears that the motors are off only with the drone's next report.
            if not wait_until(lambda: not self._driver.is_being_rescued, CONFIRMATION):
                raise refusal("busy", "The manager is landing the drone. Wait until it is down.")
            if self._adapter.plant.is_locked_out():
                with self._adapter.ownership.claim("moving", even_if_locked_out=True):
                    self._driver.take()
            yield
