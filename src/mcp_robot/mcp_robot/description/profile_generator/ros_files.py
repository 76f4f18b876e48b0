"""Reads the YAML files of other ROS programs: ros2_control's controllers, and camera_info."""

import math
import re
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from ruamel.yaml.constructor import SafeConstructor

from mcp_robot.contracts.perception import Lens
from mcp_robot.description.profile_generator.layout import JointRoles
from mcp_robot.description.urdf import Urdf
from mcp_robot.description.yaml_file import require_no_slip
from mcp_robot.description.yaml_parser import (
    BOOL,
    FLOAT,
    INT,
    PROFILE_TYPES,
    TEXT,
    YAML_ERRORS,
    compose,
    construct,
    read_yaml_text,
)
from mcp_robot.errors import ConfigError
from mcp_robot.model.parts.cameras import require_whole
from mcp_robot.model.parts.units import spelling_hint

_PARAMETERS, LIMITS_KEY = "ros__parameters", "joint_limits"
# ROS reads numbers as C does, so 010 is eight, and it takes y and n for true and false.
_ROS_TYPES = PROFILE_TYPES | {
    BOOL: f"{PROFILE_TYPES[BOOL]}|y|Y|n|N",
    INT: "[-+]?(0[0-7]*|[1-9][0-9]*|0[xX][0-9a-fA-F]+)",
}


def _merged(earlier: Any, later: Any) -> Any:
    if not (isinstance(earlier, dict) and isinstance(later, dict)):
        return later
    return earlier | {key: _merged(earlier.get(key), value) for key, value in later.items()}


class _Constructor(SafeConstructor):
    """As in ROS, every key is text, sections of the same name are merged, and of two values the later counts."""

    def construct_mapping(self, node: Any, deep: bool = False) -> Any:
        for key, _ in node.value:
            if key.tag in (BOOL, INT, FLOAT):
                key.tag = TEXT
        return super().construct_mapping(node, deep=True)

    def check_mapping_key(self, node: Any, key_node: Any, mapping: Any, key: Any, value: Any) -> bool:
        mapping[key] = _merged(mapping.get(key), value)
        return False


_Constructor.add_constructor(INT, lambda _, node: int(re.sub(r"^([-+]?)0(?=\d)", r"\g<1>0o", node.value), 0))
# xacro and MoveIt's launch files understand these two tags.
_Constructor.add_constructor("!degrees", lambda _, node: math.radians(float(node.value)))
_Constructor.add_constructor("!radians", lambda _, node: float(node.value))


def read_ros_yaml(path: Path) -> dict[Any, Any]:
    text = read_yaml_text(path)
    try:
        if (root := compose(text, path, _ROS_TYPES)) is None:
            return {}
        # ROS merges the sections of a node that is named twice, but a repeated limit is lost.
        if LIMITS_KEY in text:
            require_no_slip(root)
        return mapping_in(construct(root, _Constructor))
    except YAML_ERRORS as error:
        raise ConfigError(f"{path} cannot be read as YAML: {error}") from error


def mapping_in(value: object) -> dict[Any, Any]:
    return value if isinstance(value, dict) else {}


def number_in(path: Path, what: str, value: Any) -> float:
    """Takes a number in quotes too."""
    try:
        if math.isfinite(number := float(value)):
            return number
    except (TypeError, ValueError):
        pass
    raise ConfigError(f"{path}: {what} must be a number, not {value!r}.{spelling_hint(str(value))}")


@dataclass(frozen=True)
class ControllerNames:
    """Their names, and the period of the controller manager."""

    arm: str
    streaming: str | None
    gripper: str | None
    is_parallel: bool
    period: float | None


def _nodes(document: dict[Any, Any]) -> Iterator[tuple[str, dict[Any, Any]]]:
    """Each node's name without its namespace, and its parameters."""
    for key, value in document.items():
        if _PARAMETERS in mapping_in(value):
            yield str(key).rpartition("/")[2], mapping_in(value[_PARAMETERS])
        yield from _nodes(mapping_in(value))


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
    for name, parameters in nodes.items():
        if not isinstance(parameters.get("joints", []), list):
            raise ConfigError(f"{path}: the joints of {name} must be a list, in brackets")
        if type(rate := parameters.get("update_rate", 1)) is not int or rate < (name == "controller_manager"):
            raise ConfigError(f"{path}: the update_rate of {name} must be a whole number of Hz, not {rate!r}")
    return nodes


def controllers_in(document: dict[Any, Any], layout: JointRoles) -> ControllerNames | None:
    nodes, joints = dict(_nodes(document)), list(layout.joints)
    manager = nodes.pop("controller_manager", {})

    def type_of(name: str) -> str:
        return str(mapping_in(manager.get(name)).get("type") or nodes[name].get("type"))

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
    return ControllerNames(
        # Only a scaled controller follows the speed slider of a robot that has one.
        arm=max(arms, key=lambda name: "Scaled" in type_of(name)),
        streaming=next((name for name in nodes if streams(name) and joints_of(name) == joints), None),
        gripper=gripper,
        is_parallel=gripper is not None and type_of(gripper).startswith("parallel_gripper"),
        period=round(1.0 / rate, 6) if isinstance(rate, int | float) and 10 <= rate <= 100_000 else None,
    )


@dataclass(frozen=True)
class HandEyeCalibration:
    """`link` is the camera's optical frame."""

    name: str
    link: str
    resolution: tuple[int, int]
    lens: Lens


def calibration_in(path: Path, document: dict[Any, Any], urdf: Urdf) -> HandEyeCalibration | None:
    """As camera_calibration saves it."""
    name = re.sub(r"\W", "_", str(document.get("camera_name") or "camera"))
    frames = [link for link in urdf.links if "optical" in link and not re.search("depth|ir_|infra|accel|gyro", link)]
    frames = [link for link in frames if name in link] or frames
    if "camera_matrix" not in document or len(frames) != 1:
        return None

    def numbers(key: str) -> tuple[float, ...]:
        return tuple(number_in(path, key, value) for value in mapping_in(document.get(key)).get("data", ()))

    try:
        fx, _, cx, _, fy, cy, _, _, _ = numbers("camera_matrix")
        model, distortion = document.get("distortion_model", "plumb_bob"), numbers("distortion_coefficients")
        lens = require_whole(Lens(fx=fx, fy=fy, cx=cx, cy=cy, model=model, distortion=distortion))
        return HandEyeCalibration(name, frames[0], (int(document["image_width"]), int(document["image_height"])), lens)
    except (KeyError, TypeError, ValueError) as error:
        raise ConfigError(f"{path} is no whole calibration of a camera: {error}") from error
