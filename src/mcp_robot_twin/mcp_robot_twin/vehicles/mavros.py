"""The drone behind the topics and services of MAVROS. Running free, it reports its mode only once a second."""

from collections.abc import Callable, Iterator
from functools import partial
from typing import Any

import numpy as np
from rcl_interfaces.msg import ParameterType, ParameterValue
from rcl_interfaces.srv import GetParameters
from sensor_msgs.msg import BatteryState, NavSatFix

from mavros_msgs.msg import ExtendedState, PositionTarget, State
from mavros_msgs.srv import CommandBool, SetMode
from mcp_robot_control.link import Link
from mcp_robot_nodes.drivers.vehicles.mavros_state import GLOBAL_POSITION, SETPOINTS, rotors_of
from mcp_robot_ros.latest import SENSOR_QOS
from mcp_robot_ros.lifecycle import ManagedNode
from mcp_robot_ros.messages import header, nanoseconds
from mcp_robot_ros.qos import latched
from mcp_robot_twin.simulation import Simulation
from mcp_robot_twin.vehicles.airframe import Airframe
from mcp_robot_twin.vehicles.autopilot import Setpoint
from mcp_robot_twin.vehicles.front import Front

_STATE_PERIOD, _LANDED_PERIOD = 1.0, 0.2
_DENIED = 1
_HOLD = 5


class Mavros(Front[Airframe]):
    def __init__(self, node: ManagedNode, simulation: Simulation, body: Airframe, link: Link) -> None:
        super().__init__(node, simulation, body, link)
        self._rotors = rotors = rotors_of(simulation.robot)
        self._state = node.broadcast(State, f"{rotors.mavros}/state", latched(10))
        self._landed = node.broadcast(ExtendedState, f"{rotors.mavros}/extended_state", latched(10))
        self._battery = node.broadcast(BatteryState, f"{rotors.mavros}/battery", SENSOR_QOS)
        self._fix = node.broadcast(NavSatFix, f"{rotors.mavros}/{GLOBAL_POSITION}", SENSOR_QOS)
        node.listen(PositionTarget, f"{rotors.mavros}/{SETPOINTS}", self._on_setpoint, SENSOR_QOS, fast=True)
        self._serve(SetMode, "set_mode", self._set_mode)
        self._serve(CommandBool, "cmd/arming", self._arm)
        self._serve(GetParameters, "param/get_parameters", self._parameters)

    def _serve(self, ros_type: Any, name: str, answer: Callable[[Any], Any]) -> None:
        def locked(request: Any, _: Any) -> Any:
            with self._simulation.present():
                return answer(request)

        self._link.serve(ros_type, f"{self._rotors.mavros}/{name}", locked)

    def _set_mode(self, request: Any) -> Any:
        self._body.ask_for(request.custom_mode)
        return SetMode.Response(mode_sent=True)

    def _arm(self, request: Any) -> Any:
        self._body.commands_received += 1
        success = self._body.autopilot.arm(self._body.now, request.value)
        return CommandBool.Response(success=success, result=_DENIED * (not success))

    def _parameters(self, request: Any) -> Any:
        known = {
            "COM_OF_LOSS_T": ParameterValue(
                type=ParameterType.PARAMETER_DOUBLE, double_value=self._rotors.command_timeout
            ),
            "COM_OBL_RC_ACT": ParameterValue(type=ParameterType.PARAMETER_INTEGER, integer_value=_HOLD),
        }
        return GetParameters.Response(values=[known.get(name, ParameterValue()) for name in request.names])

    def _on_setpoint(self, message: Any) -> None:
        parts = (message.position, message.velocity, message.acceleration_or_force)
        position, velocity, acceleration = (np.array([part.x, part.y, part.z]) for part in parts)
        if message.coordinate_frame == PositionTarget.FRAME_LOCAL_NED and not message.type_mask:
            setpoint = Setpoint(position, message.yaw, velocity, acceleration, message.yaw_rate)
            self._link.inward.carry(partial(self._receive, nanoseconds(message.header.stamp) / 1e9, setpoint))

    def _receive(self, stamp: float, setpoint: Setpoint) -> None:
        with self._simulation.present():
            self._body.receive(stamp, setpoint)

    def _messages(self) -> Iterator[tuple[Any, Any]]:
        self._body.feel_faults()
        px4, stamped, runs_free = self._body.autopilot, header(self._simulation.time_ns), self._simulation.runs_free
        if self._is_due("state", _STATE_PERIOD * runs_free):
            yield self._state, State(header=stamped, connected=True, armed=px4.armed, mode=px4.mode)
            yield self._battery, BatteryState(header=stamped, percentage=round(px4.battery, 2))
        if self._is_due("landed", _LANDED_PERIOD * runs_free):
            where = ExtendedState.LANDED_STATE_IN_AIR if px4.airborne else ExtendedState.LANDED_STATE_ON_GROUND
            yield self._landed, ExtendedState(header=stamped, landed_state=where)
            if px4.has_global_position:
                yield self._fix, NavSatFix(header=stamped)
        yield self._odometry_in(self._rotors.map_frame, np.eye(4))
