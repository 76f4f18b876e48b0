"""Chooses the tool frame among a URDF's links, or adds one where none lies at a gripper's pads."""

import itertools
from dataclasses import dataclass

import numpy as np

from mcp_robot.contracts.base import Vector
from mcp_robot.description.profile_generator.hand import MeasuredGripper
from mcp_robot.description.urdf import Urdf
from mcp_robot.model.geometry.transforms import Array, inverse, to_pose, transform, vector
from mcp_robot.model.parts.profile import ToolOrigin

# These words mark a link as a tool frame, the likeliest first.
_TOOL_WORDS = ("tcp", "grasp", "gripper_frame", "tool", "end_effector", "eef", "ee_", "_ee", "flange")
_ALIGNED = 0.9999
# A link may be this far (m) from the measured tool point, across the fingers and along them.
_ACROSS, _ALONG = 0.0015, 0.006


@dataclass(frozen=True)
class ToolFrame:
    name: str
    origin: ToolOrigin | None = None
    opens_along: Vector = (0.0, 1.0, 0.0)


def _word_in(link: str) -> int:
    return next((index for index, word in enumerate(_TOOL_WORDS) if word in link.lower()), len(_TOOL_WORDS))


def is_named_like_a_tool(link: str) -> bool:
    return _word_in(link) < len(_TOOL_WORDS)


def _rounded(values: Array, digits: int) -> Array:
    return np.asarray(np.round(values, digits) + 0.0)


def _across(pads: Array) -> Vector:
    """Returns the y axis of the pads' frame, projected on to the xy plane, as a unit vector."""
    return vector(_rounded(np.append(pads[:2, 1] / np.linalg.norm(pads[:2, 1]), 0.0), 7))


def choose_tool(urdf: Urdf, links: list[str], hand: MeasuredGripper | None) -> ToolFrame:
    links = sorted(links, key=lambda link: (_word_in(link), -len(urdf.joints_above(link))))
    if hand is None:
        return ToolFrame(links[0])
    pads = {link: urdf.pose_of(hand.palm, link, {}) @ hand.tool for link in links}
    aligned = [link for link in links if pads[link][2, 2] >= _ALIGNED]
    for link in aligned:
        if (np.abs(inverse(pads[link])[:3, 3]) <= (hand.pad_width / 4, _ACROSS, _ALONG)).all():
            return ToolFrame(link, opens_along=_across(pads[link]))
    name = next(name for count in itertools.count() if (name := f"tcp{count or ''}") not in urdf.links)
    if aligned:
        # The new frame keeps the flange's axes, which a driver's wrench has too.
        origin = ToolOrigin(link=aligned[0], position=vector(_rounded(pads[aligned[0]][:3, 3], 4)))
        return ToolFrame(name, origin, _across(pads[aligned[0]]))
    pose = to_pose(transform(_rounded(hand.tool[:3, 3], 4), hand.tool[:3, :3]))
    x, y, z, w = _rounded(np.array(pose.orientation), 7).tolist()
    return ToolFrame(name, ToolOrigin(link=hand.palm, position=pose.position, orientation=(x, y, z, w)))
