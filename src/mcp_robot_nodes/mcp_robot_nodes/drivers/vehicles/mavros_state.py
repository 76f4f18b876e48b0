"""Reads PX4's state through MAVROS, and checks that its failsafe is the one that the safety filter relies on."""

import math
from collections.abc import Callable, Iterator
from functools import partial
from typing import Any

from rcl_interfaces.srv import GetParameters
from sensor_msgs.msg import BatteryState, NavSatFix

from mavros_msgs.msg import ExtendedState, State
from mcp_robot.contracts.violations import Refusal, refusal
from mcp_robot.contracts.world import VehicleState
from mcp_robot.model.parts.vehicles import Rotors
from mcp_robot.model.robot import RobotModel
from mcp_robot_nodes.drivers.findings import IS_IT_RUNNING, Finding
from mcp_robot_nodes.drivers.vehicles.odometry import ODOMETRY, VehicleSensors
from mcp_robot_ros.clients import call_service
from mcp_robot_ros.latest import SENSOR_QOS, Fresh, Latest
from mcp_robot_ros.lifecycle import ManagedNode
from mcp_robot_ros.messages import nanoseconds
from mcp_robot_ros.qos import latched

STATE, _LANDED, _BATTERY = "the autopilot's state", "the autopilot's landed state", "the battery"
SETPOINTS, GLOBAL_POSITION = "setpoint_raw/local", "global_position/global"
_FIX = "the global position"
# PX4 sends its state once a second, and its battery may be slower still.
_STATE_AGE, _BATTERY_AGE = 2.5, 5.0
_FIX_AGE = 2.0
_HOLD = 5


def rotors_of(robot: RobotModel) -> Rotors:
    assert robot.rotors is not None
    return robot.rotors


class FlightSensors(VehicleSensors):
    def __init__(self, node: ManagedNode, robot: RobotModel, latest: Latest) -> None:
        mavros = rotors_of(robot).mavros
        super().__init__(node, robot, latest, f"{mavros}/{SETPOINTS}")
        # This is called with each flight mode and whether the motors are on, before any reading shows them.
        self.on_mode: Callable[[str, bool], None] = lambda *_: None
        for source, ros_type, topic, qos in (
            (STATE, State, "state", latched()),
            (_LANDED, ExtendedState, "extended_state", latched()),
            (_BATTERY, BatteryState, "battery", SENSOR_QOS),
            (_FIX, NavSatFix, GLOBAL_POSITION, SENSOR_QOS),
        ):
            node.listen(ros_type, node.of_driver(f"{mavros}/{topic}"), partial(self._hear, source), qos, fast=True)
        self._parameters = node.create_client(GetParameters, node.of_driver(f"{mavros}/param/get_parameters"))
        node.until_cleanup(lambda: node.destroy_client(self._parameters))

    def _hear(self, source: str, message: Any) -> None:
        if source == STATE and message.connected:
            self.on_mode(message.mode, message.armed)
        self._latest.put(nanoseconds(message.header.stamp), {source: message})

    @property
    def can_hold(self) -> bool:
        """Whether PX4 can use its hold mode. That needs a global position, which PX4 sends only while it has one."""
        fix, odometry = self._latest.get(_FIX), self._latest.get(ODOMETRY)
        return bool(fix and odometry and odometry.stamp_ns - fix.stamp_ns < _FIX_AGE * 1e9)

    def state(self, fresh: Fresh) -> VehicleState:
        on_hardware = self._node.settings.on_hardware
        state, landed = (fresh.but(max_age=_STATE_AGE * on_hardware)(source).value for source in (STATE, _LANDED))
        if not (state.connected and landed.landed_state):
            raise refusal("stale_state", "MAVROS has lost the autopilot, or that does not say whether it has landed.")
        try:
            battery = fresh.but(max_age=_BATTERY_AGE * on_hardware)(_BATTERY).value.percentage
        except KeyError:
            if not on_hardware:
                raise
            # A drone whose battery reports have stopped must still be able to land.
            battery = math.nan
        return (
            super()
            .state(fresh)
            .but(
                airborne=landed.landed_state != ExtendedState.LANDED_STATE_ON_GROUND,
                motors_on=state.armed,
                mode=state.mode,
                battery=battery if 0.0 <= battery <= 1.0 else None,
            )
        )

    def findings(self) -> Iterator[Finding]:
        yield from super().findings()
        request, name = GetParameters.Request(names=["COM_OF_LOSS_T", "COM_OBL_RC_ACT"]), self._parameters.srv_name
        try:
            values = call_service(self._parameters, name, request, self._node.settings.response_timeout).values
        except Refusal:
            values = []
        if len(values) != 2 or not all(value.type for value in values):
            yield Finding(
                f"{name} does not give PX4's offboard failsafe.", f"{IS_IT_RUNNING}, and let MAVROS read them."
            )
            return
        # The value is rounded because PX4 stores it as a 32-bit float.
        if (seconds := round(values[0].double_value, 4)) > (limit := self._vehicle.command_timeout):
            problem = f"PX4 follows a dead stream for {seconds:g} s, but the filter keeps room for {limit:g} s."
            yield Finding(problem, f"Set COM_OF_LOSS_T to {limit:g}, or raise `command_timeout`.", "not_permitted")
        if (action := values[1].integer_value) != _HOLD:
            problem = f"PX4's COM_OBL_RC_ACT is {action}, so without a stream it would not hold, whatever is below it."
            yield Finding(
                problem, "Set it to 5, which holds. The stack then lands it on clear ground.", "not_permitted"
            )
