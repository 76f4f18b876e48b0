"""Reads MoveIt's joint_limits.yaml. A typo in it is an error, as the limit that it was meant to set would be lost."""

import math
from difflib import get_close_matches
from pathlib import Path
from typing import Any

from mcp_robot.description.profile_generator.layout import JointRoles
from mcp_robot.description.profile_generator.ros_files import LIMITS_KEY, mapping_in, number_in
from mcp_robot.description.urdf import Urdf
from mcp_robot.errors import ConfigError
from mcp_robot.model.link_tree import UrdfJoint
from mcp_robot.model.parts.units import as_degrees, as_millimetres, limit_is_in_degrees

# This maps each joint's name to its limits, under the keys that a profile's joint has.
type Limits = dict[str, dict[str, float]]

# This maps each of a profile's keys to MoveIt's key, and to the kind of limit whose has_*_limits flag turns it on.
_LIMITS = {
    "acceleration": ("max_acceleration", "acceleration"),
    "velocity": ("max_velocity", "velocity"),
    "lower": ("min_position", "position"),
    "upper": ("max_position", "position"),
    "torque": ("max_effort", "effort"),
}
_KEYS = sorted({key for theirs, kind in _LIMITS.values() for key in (theirs, f"has_{kind}_limits")})
_UNUSED_KEYS = ("max_deceleration", "has_deceleration_limits", "max_jerk", "has_jerk_limits", "has_soft_limits")
_ALIKE = 0.85


def _section(document: dict[Any, Any]) -> dict[Any, Any]:
    """Returns the joint_limits section, even where it is nested in the parameters of a node."""
    nested = (_section(mapping_in(value)) for value in document.values())
    return mapping_in(document.get(LIMITS_KEY)) or next(filter(None, nested), {})


def _stated(path: Path, name: str, joint: UrdfJoint, entry: dict[Any, Any]) -> dict[str, float]:
    for key in sorted(map(str, entry.keys() - {*_KEYS, *_UNUSED_KEYS})):
        for meant in get_close_matches(key.lower(), _KEYS, 1, _ALIKE):
            raise ConfigError(f"{path}: {name} has no key {key!r}. Did you mean {meant!r}?")
    values = {
        key: round(number_in(path, f"{theirs} of {name}", entry.get(theirs)), 6)
        for key, (theirs, kind) in _LIMITS.items()
        if str(entry.get(f"has_{kind}_limits", theirs in entry)).lower() not in ("false", "0")
    }
    if foreign := [values[key] for key in ("lower", "upper") if limit_is_in_degrees(values.get(key, 0.0))]:
        explain = as_degrees if joint.unit == "rad" else as_millimetres
        raise ConfigError(f"{path}: a limit of {name}: {explain(*foreign)}.")
    if values.get("lower", -math.inf) > values.get("upper", math.inf):
        raise ConfigError(f"{path}: min_position of {name} is above its max_position")
    return values


def _tighter(joint: UrdfJoint, values: dict[str, float]) -> dict[str, float]:
    own = {"velocity": joint.velocity, "torque": joint.effort, "acceleration": 0.0}
    tighter = {key for key in own if values.get(key, 0.0) > 0.0 and not 0.0 < own[key] <= values[key] + 1e-5}
    if values.get("lower", -math.inf) > joint.lower + 1e-5 or values.get("upper", math.inf) < joint.upper - 1e-5:
        tighter |= {"lower", "upper"}
    return {key: value for key, value in values.items() if key in tighter}


def limits_in(path: Path, document: dict[Any, Any], urdf: Urdf, layout: JointRoles) -> Limits | None:
    """Returns the file's accelerations for the arm's joints, and those of its limits that are tighter than the URDF's.

    Returns None if the file is for another robot.
    """
    given = {str(name): mapping_in(entry) for name, entry in _section(document).items()}
    unknown, lacking = sorted(given.keys() - urdf.joints.keys()), [name for name in layout.joints if name not in given]
    # As many unknown names as missing ones, among more that are right, are misspellings.
    if unknown and len(unknown) == len(lacking) < len(layout.joints) - len(lacking):
        for meant in get_close_matches(unknown[0].lower(), lacking, 1, 0.7):
            raise ConfigError(f"{path}: there is no joint {unknown[0]!r}. Did you mean {meant!r}?")
    if unknown:
        return None
    joints = {name: urdf.joints[name] for name in layout.joints if name in given}
    return {name: _tighter(joint, _stated(path, name, joint, given[name])) for name, joint in joints.items()}
