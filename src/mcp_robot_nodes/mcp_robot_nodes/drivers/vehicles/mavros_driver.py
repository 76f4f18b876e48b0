"""A drone follows our setpoints only in offboard mode, and waits in PX4's own hold mode between motions.

Indoors PX4 has no such mode, so there the last setpoint is repeated instead.

MAVROS answers a change of mode once it has sent it, so each is confirmed from the state. Nothing here stops the motors:
PX4 does that once it has landed.
"""

import time
from collections.abc import Callable
from pathlib import Path
from typing import Any

import numpy as np
from geometry_msgs.msg import Point, Vector3

from mavros_msgs.msg import PositionTarget
from mavros_msgs.srv import CommandBool, SetMode
from mcp_robot.contracts.base import Floats
from mcp_robot.contracts.control import PERIOD
from mcp_robot.contracts.execution import Status
from mcp_robot.contracts.violations import Refusal, refusal
from mcp_robot.contracts.world import VehicleState
from mcp_robot.model.geometry.transforms import Array
from mcp_robot.model.reading import Reading, state_of
from mcp_robot.model.robot import RobotModel
from mcp_robot.model.vehicles.map_frame import place_of
from mcp_robot.runtime.deadlines import wait_until
from mcp_robot.safety.authority.interlock import require_armed
from mcp_robot_nodes.drivers.vehicles.driver import VehicleDriver
from mcp_robot_nodes.drivers.vehicles.hover import Hover
from mcp_robot_nodes.drivers.vehicles.mavros_state import SETPOINTS, STATE, FlightSensors, rotors_of
from mcp_robot_ros.latest import Latest
from mcp_robot_ros.lifecycle import ManagedNode
from mcp_robot_ros.messages import header, xyz

OFFBOARD, HOLD, LAND = "OFFBOARD", "AUTO.LOITER", "AUTO.LAND"
# PX4 wants a second of setpoints before it takes the mode.
_STREAM_FIRST = 1.2
# This many seconds are allowed for a change to show in PX4's state, which comes once a second.
CONFIRMATION = 3.0
_JUST_NOW = 0.25
_MOTORS_OFF = 5.0
# A lost node must be noticed within this share of `command_timeout`. In the rest, another takes over the setpoints.
_NOTICING_SHARE = 0.6


def taken_over(mode: str) -> str:
    return f"a pilot or a failsafe changed the flight mode to {mode}"


def has_stopped_landing(reading: Reading) -> bool:
    return not state_of(reading).motors_on or state_of(reading).mode != LAND


def not_landed(seconds: float) -> Refusal:
    return refusal("tracking_error", f"It has not landed and stopped its motors within {seconds:.0f} s.")


class MavrosDriver(VehicleDriver):
    def __init__(self, node: ManagedNode, robot: RobotModel, *others: Any) -> None:
        super().__init__(node, robot, *others)
        self._rotors = rotors = rotors_of(robot)
        # While this file exists, the stack is responsible for landing the drone. It outlasts a node.
        self.claim = Path(node.settings.home) / "runtime" / "flying"
        self.is_landing = False
        # While setpoints are streamed, this is the one that keeps the drone where it is.
        self._still: Array | None = None
        self._streams_in: tuple[str, ...] = ()
        # The driver that streams for a controller does not hover, as it does not have the drone between motions.
        self.may_hover, self._hover = False, Hover()
        self._hovers_at: Array | None = None
        self._set_mode, self._arming = clients = [
            node.create_client(ros_type, node.of_driver(f"{rotors.mavros}/{name}"))
            for ros_type, name in ((SetMode, "set_mode"), (CommandBool, "cmd/arming"))
        ]
        node.until_cleanup(lambda: [node.destroy_client(client) for client in clients])
        node.until_cleanup(self._hover.end)

    @staticmethod
    def sensors_of(node: ManagedNode, robot: RobotModel, latest: Latest) -> FlightSensors:
        return FlightSensors(node, robot, latest)

    def _output(self) -> tuple[Any, str]:
        return PositionTarget, f"{rotors_of(self._robot).mavros}/{SETPOINTS}"

    def _message(self, command: Array) -> tuple[Any, Floats]:
        # MAVROS takes ENU coordinates, although the frame's constant is named NED.
        target = PositionTarget(
            header=header(self.stamp_ns, self._rotors.map_frame),
            coordinate_frame=PositionTarget.FRAME_LOCAL_NED,
            position=xyz(Point, command[4:7]),
            velocity=xyz(Vector3, command[:3]),
            acceleration_or_force=xyz(Vector3, command[8:]),
            yaw=float(command[7]),
            yaw_rate=float(command[3]),
        )
        return target, (self.stamp_ns / 1e9,)

    @property
    def can_hold(self) -> bool:
        assert isinstance(self._sensors.vehicle, FlightSensors)
        return self._sensors.vehicle.can_hold

    @property
    def is_hovering(self) -> bool:
        return self._hovers_at is not None

    def end_hover(self) -> None:
        self._hover.end()
        self._hovers_at = None

    def _hover_at(self, still: Array) -> None:
        began = time.monotonic()

        def send() -> bool:
            if goes_on := self.claim.exists() and not self._node.was_silent_since(began):
                self._commands.publish(self._message(still)[0])
            return goes_on

        self._hovers_at = still
        # A simulation's time stands still meanwhile.
        if not self._step:
            self._hover.begin(send)

    def _wait_in_the_air(self, state: VehicleState) -> None:
        if self.can_hold:
            self._enter(HOLD, state)
            self.end_hover()
        elif self.may_hover:
            still = self._still if self._still is not None else self._hovers_at
            self._still = still = (
                np.concatenate([np.zeros(4), place_of(state), np.zeros(3)]) if still is None else still
            )
            if state.mode != OFFBOARD:
                self.wait(still, _STREAM_FIRST)
                self._enter(OFFBOARD, state)
            self.claim.touch()
            self._hover_at(still)

    def hover_after_a_stream(self) -> None:
        """Takes over the setpoints if PX4 cannot hold. Call it at once, as PX4 waits only `command_timeout`."""
        state = state_of(self.catch_up())
        if self.claim.exists() and state.airborne and state.mode == OFFBOARD and not self.can_hold:
            self._wait_in_the_air(state)

    def _require_mode(self, mode: str, *ours: str) -> None:
        if mode not in ours:
            self._still = None
            self.end_hover()
            self.claim.unlink(missing_ok=True)
            require_armed(Status(state="disarmed", reason=taken_over(mode)), self._node.settings.command)

    def send(self, command: Array, seconds: float = PERIOD) -> None:
        try:
            self._require_an_unbroken_stream()
        except Refusal:
            # The hold that follows is PX4's failsafe, and not a pilot's.
            self._still, self._streams_in = None, (OFFBOARD, HOLD)
            raise
        if state := self._sensors.latest.get(STATE):
            self._require_mode(state.value.mode, OFFBOARD)
        self._still = command.copy()
        self._still[:4] = self._still[8:] = 0.0
        super().send(command, seconds)

    def _new_report(self) -> Any:
        sample = self._sensors.latest.get(STATE)
        return sample.value if sample and time.monotonic() - sample.received < _JUST_NOW else None

    def _present_state(self) -> VehicleState:
        """Returns the state from a report that has just come.

        With an older one, we could undo a pilot's mode change.
        """
        if not self.wait(self._still, CONFIRMATION, lambda _: bool(self._step or self._new_report())):
            raise refusal("stale_state", "The autopilot has stopped reporting its mode.")
        return state_of(self.read())

    def _ask(self, client: Any, request: Any) -> Any:
        """Calls a MAVROS service. The setpoints go on meanwhile, but a simulation's clock does not."""
        self._require_awake()
        pending, response_timeout = client.call_async(request), self._node.settings.response_timeout
        try:
            if self._step:
                answered = wait_until(pending.done, response_timeout)
            else:
                answered = self.wait(self._still, CONFIRMATION, lambda _: bool(pending.done()))
            if not answered:
                raise refusal("unavailable", f"{client.srv_name} did not answer.")
            return pending.result()
        finally:
            client.remove_pending_request(pending)

    def _enter(self, mode: str, before: VehicleState) -> None:
        if before.mode == mode:
            return
        self.is_landing = self.is_landing or mode == LAND
        if not self._ask(self._set_mode, SetMode.Request(custom_mode=mode)).mode_sent:
            raise refusal("unavailable", f"MAVROS did not send the change to {mode}.")
        if not self.wait(self._still, CONFIRMATION, lambda now: state_of(now).mode != before.mode):
            self.is_landing = before.mode == LAND and self.is_landing
            message = (
                f"The change to {mode} was acknowledged, but after {CONFIRMATION:g} s the mode is still {before.mode}."
            )
            raise refusal("unavailable", message)
        self._require_mode(state_of(self.read()).mode, mode)
        self.is_landing = mode == LAND

    def _require_time_to_take_over(self) -> None:
        timeout, limit = self._node.settings.timeout, _NOTICING_SHARE * self._rotors.command_timeout
        if not self._step and not self.can_hold and timeout > limit:
            message = (
                "Without a global position, PX4 would land on whatever is below before a lost node is noticed. "
                f"The operator must start the stack with a --timeout of at most {limit:g} s."
            )
            raise refusal("not_permitted", message, value=timeout, limit=limit, unit="s")

    def begin(self, command: Array, must_stop: Callable[[], bool]) -> None:
        # Hold mode is accepted until offboard mode is entered. After that, a hold is the pilot's doing.
        self._still, self._streams_in = command, (OFFBOARD, HOLD)
        self.end_hover()
        if self.wait(command, _STREAM_FIRST, lambda _: must_stop()):
            return
        if (state := self._present_state()).motors_on:
            self._require_mode(state.mode, HOLD, *(() if self.can_hold else (OFFBOARD,)))
        else:
            self._require_time_to_take_over()
        if must_stop():
            return
        self.claim.touch()
        self._enter(OFFBOARD, state)
        self._streams_in = (OFFBOARD,)
        if state.motors_on or must_stop():
            return
        if not (answer := self._ask(self._arming, CommandBool.Request(value=True))).success:
            raise refusal("unavailable", f"PX4 would not start the motors (result {answer.result}). Its log says why.")
        if not self.wait(command, CONFIRMATION, lambda now: state_of(now).motors_on):
            raise refusal("unavailable", "Starting the motors was acknowledged, but they are still off.")

    def close(self) -> None:
        try:
            if (state := self._present_state()).motors_on:
                self._require_mode(state.mode, *self._streams_in)
                if state.airborne:
                    self._wait_in_the_air(state)
                else:
                    self.land()
        finally:
            self._still = None

    def catch_up(self, not_before_ns: int = 0) -> Reading:
        self._still = self._hovers_at
        return super().catch_up(not_before_ns)

    def hold(self) -> None:
        if (state := self._present_state()).mode == OFFBOARD and state.airborne:
            self._wait_in_the_air(state)
        elif state.mode == HOLD and state.airborne and not self._step:
            # Asking for hold mode ends a failsafe, which PX4 could otherwise leave once setpoints come again.
            self._ask(self._set_mode, SetMode.Request(custom_mode=HOLD))
        if state.mode in (OFFBOARD, HOLD):
            self._await_the_hold()

    def _await_the_hold(self) -> None:
        self.await_rest(self._hovers_at, self._seconds_to_stop)

    def begin_landing(self) -> float:
        """Enters PX4's landing mode, and returns how many seconds the landing may take."""
        if not (state := self._present_state()).motors_on:
            return 0.0
        self._require_mode(state.mode, OFFBOARD, HOLD, LAND)
        self._enter(LAND, state)
        self.end_hover()
        self._still = None
        return 2 * self._rotors.seconds_to_land(state.pose.position[2]) + _MOTORS_OFF

    def land(self) -> bool:
        """Lands without any interruption. The result is that of `end_landing`."""
        if (seconds := self.begin_landing()) and not self.wait(None, seconds, has_stopped_landing):
            raise not_landed(seconds)
        return self.end_landing()

    def end_landing(self) -> bool:
        """Returns whether the drone is down, with its motors off. If it is still in the air, it now holds."""
        if state_of(self.read()).motors_on and (state := self._present_state()).motors_on:
            self._require_mode(state.mode, LAND)
            if not state.airborne:
                return self.land()
            self._wait_in_the_air(state)
            self._await_the_hold()
            return False
        self.is_landing = False
        self.claim.unlink(missing_ok=True)
        return True

    def take(self) -> None:
        """Takes control of a drone that is already in the air when the operator arms the stack."""
        if not state_of(self.catch_up()).motors_on:
            return
        if not (state := self._present_state()).airborne:
            raise refusal("not_permitted", "The drone's motors are running on the ground. Stop them first.")
        self._wait_in_the_air(state)
        self._await_the_hold()
        self.claim.touch()
