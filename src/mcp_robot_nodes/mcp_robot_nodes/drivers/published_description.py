"""Compares the profile with the robot_description that the robot itself publishes."""

from collections.abc import Iterator
from pathlib import Path

import numpy as np

from mcp_robot.description.xml_file import parse_xml
from mcp_robot.errors import ConfigError
from mcp_robot.model.group import Group
from mcp_robot.model.link_tree import LinkTree
from mcp_robot_nodes.drivers.findings import Finding

_REDRAFT = "Point the profile's `urdf` at the robot's own description, which init --live saves."
_POSTURES = 20
_ROUNDING = 1e-6


def _parsed(text: str) -> LinkTree:
    root = parse_xml(Path("robot_description"), text)
    # A driver may hang the robot on a free joint, which says nothing about the arm.
    for joint in (*root.findall("joint[@type='floating']"), *root.findall("joint[@type='planar']")):
        joint.set("type", "fixed")
    (tree := LinkTree("robot_description", root)).require_one_tree()
    return tree


def check_description(group: Group, text: str) -> Iterator[Finding]:
    try:
        published = _parsed(text)
    except (ConfigError, ValueError):
        yield Finding("robot_description is not a URDF that can be read.", "Correct it; check_urdf says how.", None)
        return
    base, tool = group.robot.profile.base_frame, group.tool_link
    missing = [name for name in group.joint_names if name not in published.joints]
    if missing := missing + [link for link in (base, tool) if link not in published.links]:
        yield Finding(f"robot_description has no {', '.join(missing)}, so it was not compared.", _REDRAFT, None)
        return
    for index, name in enumerate(group.joint_names):
        joint = published.joints[name]
        limits = (
            ("velocity", group.velocity[index], joint.velocity or np.inf, 1.0),
            ("lower", group.lower[index], joint.lower, -1.0),
            ("upper", group.upper[index], joint.upper, 1.0),
        )
        for key, ours, theirs, outwards in limits:
            if outwards * ours > outwards * theirs + _ROUNDING:
                problem = f"The {key} limit of {name} is {ours:g} in the profile, but {theirs:g} in robot_description."
                yield Finding(problem, f"Give that joint `{key}: {theirs:g}`.", "position_limit")
    lower, upper = np.maximum(group.lower, -np.pi), np.minimum(group.upper, np.pi)
    gap = 0.0
    for positions in np.random.default_rng(0).uniform(lower, upper, (_POSTURES, len(lower))).tolist():
        posture = group.robot.profile.posture | dict(zip(group.joint_names, positions, strict=True))
        one, other = (tree.pose_of(tool, base, posture)[:3, 3] for tree in (group.robot.urdf, published))
        gap = max(gap, float(np.linalg.norm(one - other)))
    if gap > group.safety.pose_tolerance:
        yield Finding(f"robot_description puts {tool} up to {gap * 1000:.1f} mm from where the profile does.", _REDRAFT)
