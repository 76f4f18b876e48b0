"""Reads the YAML files of other ROS programs: MoveIt's joint limits, ros2_control's controllers, and camera_info."""

import math
import re
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import yaml

from mcp_robot.contracts.perception import Lens
from mcp_robot.drafting.layout import Layout
from mcp_robot.errors import ConfigError
from mcp_robot.model.bounded_yaml import BoundedLoader
from mcp_robot.model.camera_parts import require_whole
from mcp_robot.model.file_limits import MAX_YAML_BYTES
from mcp_robot.model.files import read_text
from mcp_robot.model.urdf import Urdf

# By joint, the keys of a profile's joint.
type Limits = dict[str, dict[str, float]]

# Each of a profile's keys, with MoveIt's key and the kind of limit whose flag turns that on.
_LIMITS = {
    "acceleration": ("max_acceleration", "acceleration"),
    "velocity": ("max_velocity", "velocity"),
    "lower": ("min_position", "position"),
    "upper": ("max_position", "position"),
    "torque": ("max_effort", "effort"),
}
_PARAMETERS = "ros__parameters"


class _Loader(BoundedLoader):
    """With the two tags that xacro and MoveIt's launch files understand."""


_Loader.add_constructor("!degrees", lambda _, node: math.radians(float(node.value)))
_Loader.add_constructor("!radians", lambda _, node: float(node.value))


def read_ros_yaml(path: Path) -> dict[Any, Any]:
    try:
        return _mapping(_Loader(read_text(path, MAX_YAML_BYTES), path).get_single_data())
    except (yaml.YAMLError, TypeError, ValueError) as error:
        raise ConfigError(f"{path} cannot be read as YAML: {error}") from error


def _mapping(value: object) -> dict[Any, Any]:
    return value if isinstance(value, dict) else {}


def _number(path: Path, what: str, value: Any) -> float:
    """PyYAML takes 1e1 for text."""
    try:
        if math.isfinite(number := float(value)):
            return number
    except (TypeError, ValueError):
        pass
    raise ConfigError(f"{path}: {what} must be a number, not {value!r}")


def limits_in(path: Path, document: dict[Any, Any], urdf: Urdf, layout: Layout) -> Limits | None:
    """Accelerations, and whatever is tighter than in the URDF. None if they are another robot's."""
    given, limits = _mapping(document.get("joint_limits")), {}
    if not set(layout.joints) <= set(given) <= set(urdf.joints):
        return None
    for name in layout.joints:
        entry, joint = _mapping(given[name]), urdf.joints[name]
        values = {
            key: round(_number(path, f"{theirs} of {name}", entry.get(theirs)), 6)
            for key, (theirs, kind) in _LIMITS.items()
            if entry.get(f"has_{kind}_limits", theirs in entry) is True
        }
        own = {"velocity": joint.velocity, "torque": joint.effort, "acceleration": 0.0}
        tighter = {key for key in own if values.get(key, 0.0) > 0.0 and not 0.0 < own[key] <= values[key] + 1e-5}
        if values.get("lower", -math.inf) > joint.lower + 1e-5 or values.get("upper", math.inf) < joint.upper - 1e-5:
            tighter |= {"lower", "upper"}
        limits[name] = {key: value for key, value in values.items() if key in tighter}
    return limits


@dataclass(frozen=True)
class Controllers:
    """Their names, and the period of the controller manager."""

    arm: str
    streaming: str | None
    gripper: str | None
    is_parallel: bool
    period: float | None


def _nodes(document: dict[Any, Any]) -> Iterator[tuple[str, dict[Any, Any]]]:
    """Each node's name without its namespace, and its parameters."""
    for key, value in document.items():
        if _PARAMETERS in _mapping(value):
            yield str(key).rpartition("/")[2], _mapping(value[_PARAMETERS])
        yield from _nodes(_mapping(value))


def _dotted(parameters: dict[Any, Any], prefix: str = "") -> Iterator[tuple[str, Any]]:
    for key, value in parameters.items():
        if isinstance(value, dict):
            yield from _dotted(value, f"{prefix}{key}.")
        else:
            yield (
                f"{prefix}{key}",
                [_unprefixed(entry) for entry in value] if isinstance(value, list) else _unprefixed(value),
            )


def _unprefixed(value: Any) -> Any:
    """A launch file fills in the prefix, which is empty by default."""
    return re.sub(r"\$\(var \w*prefix\)", "", value) if isinstance(value, str) else value


def node_parameters(path: Path) -> dict[str, dict[str, Any]]:
    """By each node's name, its parameters as ROS names them."""
    if not (nodes := {name: dict(_dotted(parameters)) for name, parameters in _nodes(read_ros_yaml(path))}):
        raise ConfigError(f"{path} has no {_PARAMETERS} of any controller")
    return nodes


def controllers_in(document: dict[Any, Any], layout: Layout) -> Controllers | None:
    nodes, joints = dict(_nodes(document)), list(layout.joints)
    manager = nodes.pop("controller_manager", {})

    def type_of(name: str) -> str:
        return str(_mapping(manager.get(name)).get("type") or nodes[name].get("type"))

    def joints_of(name: str) -> list[str]:
        listed = nodes[name].get("joints", [nodes[name].get("joint")])
        return [_unprefixed(str(joint)) for joint in listed] if isinstance(listed, list) else []

    def streams(name: str) -> bool:
        is_forward = type_of(name).endswith("/ForwardCommandController")
        by_position = is_forward and nodes[name].get("interface_name") == "position"
        return by_position or type_of(name) == "position_controllers/JointGroupPositionController"

    arms = [n for n in nodes if type_of(n).endswith("JointTrajectoryController") and set(joints_of(n)) == set(joints)]
    if not arms:
        return None
    hand = [layout.hand.joint] if layout.hand else None
    gripper = next((n for n in nodes if type_of(n).endswith("/GripperActionController") and joints_of(n) == hand), None)
    rate = manager.get("update_rate")
    return Controllers(
        # Only a scaled controller follows the speed slider of a robot that has one.
        arm=max(arms, key=lambda name: "Scaled" in type_of(name)),
        streaming=next((name for name in nodes if streams(name) and joints_of(name) == joints), None),
        gripper=gripper,
        is_parallel=gripper is not None and type_of(gripper).startswith("parallel_gripper"),
        period=round(1.0 / rate, 6) if isinstance(rate, int | float) and 10 <= rate <= 100_000 else None,
    )


@dataclass(frozen=True)
class Calibration:
    """`link` is the camera's optical frame."""

    name: str
    link: str
    resolution: tuple[int, int]
    lens: Lens


def calibration_in(path: Path, document: dict[Any, Any], urdf: Urdf) -> Calibration | None:
    """As camera_calibration saves it."""
    name = re.sub(r"\W", "_", str(document.get("camera_name") or "camera"))
    frames = [link for link in urdf.links if "optical" in link and not re.search("depth|ir_|infra|accel|gyro", link)]
    frames = [link for link in frames if name in link] or frames
    if "camera_matrix" not in document or len(frames) != 1:
        return None

    def numbers(key: str) -> tuple[float, ...]:
        return tuple(_number(path, key, value) for value in _mapping(document.get(key)).get("data", ()))

    try:
        fx, _, cx, _, fy, cy, _, _, _ = numbers("camera_matrix")
        model, distortion = document.get("distortion_model", "plumb_bob"), numbers("distortion_coefficients")
        lens = require_whole(Lens(fx=fx, fy=fy, cx=cx, cy=cy, model=model, distortion=distortion))
        return Calibration(name, frames[0], (int(document["image_width"]), int(document["image_height"])), lens)
    except (KeyError, TypeError, ValueError) as error:
        raise ConfigError(f"{path} is no whole calibration of a camera: {error}") from error
