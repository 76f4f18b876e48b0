"""The numbered values that a controller reads and writes."""

import math
from dataclasses import dataclass

import numpy as np

from mcp_robot.contracts.base import Floats
from mcp_robot.contracts.control import Interface
from mcp_robot.model.geometry.transforms import Array
from mcp_robot.model.group import Group
from mcp_robot.model.reading import Reading
from mcp_robot.model.vehicles.map_frame import place_of
from mcp_robot.safety.filters.arm.joints import SPEED_SHARE, joint_range
from mcp_robot.safety.filters.vehicle import filter as travel

_TOOL_STATE = (
    ("tool_", "xyz", "m"),
    ("tool_q", "xyzw", "1"),
    ("force_", "xyz", "N"),
    ("torque_", "xyz", "N*m"),
)


_VEHICLE_STATE = (
    ("body_", "xyz", "m"),
    ("body_", ["yaw"], "rad"),
    ("body_linear_", "xyz", "m/s"),
    ("body_angular_", "z", "rad/s"),
    ("battery", [""], "1"),
)


@dataclass(frozen=True)
class Channel:
    name: str
    unit: str
    lower: float = -math.inf
    upper: float = math.inf

    """Returns lower and upper positions far enough inside the limits that tracking error cannot carry a joint past."""


def _twist(linear: list[float], angular: list[float]) -> list[Channel]:
    return [
        Channel(f"{part}_{axis}", unit, 0.0 - speed, speed)
        for part, unit, speeds in (("linear", "m/s", linear), ("angular", "rad/s", angular))
        for axis, speed in zip("xyz", speeds, strict=True)
    ]


def command_channels(group: Group, interface: Interface) -> list[Channel]:
    if interface == "body_twist":
        *linear, turn = (travel.SPEED_SHARE * speed for speed in group.robot.require_vehicle().speeds)
        return _twist(linear, [0.0, 0.0, turn])
    speeds = (SPEED_SHARE * group.velocity).tolist()
    if interface == "joint_velocity":
        joints = zip(group.joint_names, group.units, speeds, strict=True)
        return [Channel(f"{name}/velocity", f"{unit}/s", -speed, speed) for name, unit, speed in joints]
    if interface == "joint_position":
        ranges = zip(group.joint_names, group.units, *(ends.tolist() for ends in joint_range(group)), strict=True)
        return [Channel(f"{name}/position", unit, lower, upper) for name, unit, lower, upper in ranges]
    return _twist([SPEED_SHARE * group.arm.tool_speed] * 3, [max(speeds)] * 3)


def state_channels(group: Group) -> list[Channel]:
    others = (*(_TOOL_STATE if group.has_arm else ()), *(_VEHICLE_STATE if group.robot.vehicle else ()))
    quantities = {
        "position": group.units,
        "velocity": [f"{unit}/s" for unit in group.units],
        "effort": ["N" if unit == "m" else "N*m" for unit in group.units],
    }
    return [
        Channel(f"{name}/{quantity}", unit)
        for quantity, units in quantities.items()
        for name, unit in zip(group.joint_names, units, strict=True)
    ] + [Channel(prefix + axis, unit) for prefix, axes, unit in others for axis in axes]


def state_values(reading: Reading, position: Floats, orientation: Floats, wrench: Array | None) -> Array:
    """Returns the state vector in the order of `state_channels`, with NaN for what is not measured.

    The tool's `position` (m), its `orientation` (xyzw) and the `wrench` (N, N*m) are in the base frame.
    """
    efforts = np.full(len(reading.positions), np.nan) if reading.efforts is None else reading.efforts
    forces = np.full(6, np.nan) if wrench is None else wrench
    parts = [reading.positions, reading.velocities, efforts, position + orientation, forces] if len(efforts) else []
    if state := reading.vehicle:
        parts += [place_of(state), (*state.velocity, math.nan if state.battery is None else state.battery)]
    return np.concatenate(parts)
