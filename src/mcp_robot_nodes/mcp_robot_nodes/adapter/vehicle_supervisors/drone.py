"""A drone that is ours is landed whenever the robot is locked out. One that a pilot has taken is left alone."""

import threading
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager

from mcp_robot.contracts.execution import Outcome, Redemption
from mcp_robot.contracts.violations import Violation, refusal
from mcp_robot_nodes.adapter.flight import AutopilotLanding, Flight
from mcp_robot_nodes.adapter.vehicle_supervisors.supervisor import AdapterParts, VehicleSupervisor
from mcp_robot_nodes.drivers.vehicles.automatic_landing import LandingDriver
from mcp_robot_nodes.drivers.vehicles.driver import state_of
from mcp_robot_nodes.drivers.vehicles.mavros_driver import CONFIRMATION, HOLD, LAND, OFFBOARD, taken_over
from mcp_robot_nodes.drivers.vehicles.mavros_state import FlightSensors
from mcp_robot_ros.clients import wait_until


class DroneSupervisor(VehicleSupervisor):
    def __init__(self, house: AdapterParts) -> None:
        super().__init__(house)
        node, sensors = house.node, house.plant.sensors
        self._link = LandingDriver(node, house.plant.bodies, sensors, house.step, house.record)
        self._deciding = threading.Lock()
        if not node.settings.restarted:
            # Nobody knows who has flown it since an earlier stack was killed.
            self._link.claim.unlink(missing_ok=True)
        assert isinstance(sensors.vehicle, FlightSensors)
        sensors.vehicle.on_mode = self._on_mode
        self._keep_watch(self._mind_the_battery)

    def _on_mode(self, mode: str, motors_on: bool) -> None:
        is_our_landing = mode == LAND and (self._link.is_landing or self._link.is_being_rescued)
        if motors_on and mode not in (OFFBOARD, HOLD) and not is_our_landing:
            self._link.claim.unlink(missing_ok=True)
            self._link.end_hover()
            self._house.disarm(taken_over(mode))

    def _mind_the_battery(self) -> None:
        if not self._link.claim.exists():
            return
        state = state_of(self._house.plant.sensors.read())
        needed = self._link.battery_to_land(state)
        if state.airborne and not self._link.is_landing and state.battery is not None and state.battery < needed:
            self._house.disarm(f"the battery is at {state.battery:.0%}, which only just lands it")

    def travel(self, redemption: Redemption, stop: threading.Event, progress: Callable[[float], None]) -> Outcome:
        assert redemption.chunk.action.travel is not None
        self._link.see(redemption.snapshot)
        kind = AutopilotLanding if redemption.chunk.action.travel.skill == "land" else Flight
        outcome = kind(self._house.plant, self._link, redemption, stop).run(progress)
        self.heed(outcome.violations)
        return outcome

    def heed(self, violations: Iterable[Violation]) -> None:
        # Only a stream can tell the pilot's hold mode from ours. Any other cause has locked the robot out already.
        if any(violation.code == "disarmed" for violation in violations):
            self._house.disarm(taken_over(HOLD))

    def let_stream(self) -> None:
        self._link.end_hover()

    def after_a_stream(self) -> None:
        self._link.hover_after_a_stream()

    def take_back(self) -> None:
        if self._link.claim.exists():
            self._link.catch_up()
            self._link.hold()

    def secure(self) -> None:
        house = self._house
        with self._deciding:
            # A simulation that is ending takes its drone with it.
            is_real = house.node.active or house.node.settings.on_hardware
            if (
                is_real
                and house.plant.is_locked_out()
                and self._link.claim.exists()
                and not self._link.is_being_rescued
            ):
                with house.ownership.claim("moving", even_if_locked_out=True):
                    self._link.secure()

    @contextmanager
    def arming(self) -> Iterator[None]:
        with self._deciding:
            # The manager hears that the motors are off only with the drone's next report.
            if not wait_until(lambda: not self._link.is_being_rescued, CONFIRMATION):
                raise refusal("busy", "The manager is landing the drone. Wait until it is down.")
            if self._house.plant.is_locked_out():
                with self._house.ownership.claim("moving", even_if_locked_out=True):
                    self._link.take()
            yield
