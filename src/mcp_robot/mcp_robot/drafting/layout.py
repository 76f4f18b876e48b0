"""Which joints of a URDF are the arm, where its tool is, and whether it ends in a gripper."""

import re
from dataclasses import dataclass

from mcp_robot.errors import ConfigError
from mcp_robot.model.urdf import Urdf

_GRIPPER_WORDS = re.compile(r"grip|finger|jaw|knuckle|thumb", re.IGNORECASE)
# The likeliest first.
_TOOL_WORDS = ("tcp", "grasp", "gripper_frame", "tool", "end_effector", "eef", "ee_", "_ee", "flange")


@dataclass(frozen=True)
class Layout:
    """`fingers` are the joints beyond the arm's last link."""

    joints: tuple[str, ...]
    tool_frame: str
    fingers: tuple[str, ...]


def _is_arm_joint(urdf: Urdf, name: str) -> bool:
    return name in urdf.joints and not urdf.joints[name].mimics and not _GRIPPER_WORDS.search(name)


def _arm_up_to(urdf: Urdf, link: str) -> tuple[str, ...]:
    return tuple(joint for joint in urdf.joints_above(link) if _is_arm_joint(urdf, joint))


def _likeliest_tool(urdf: Urdf) -> str:
    chains = {link: urdf.joints_above(link) for link in urdf.links}
    rigid = [link for link, joints in chains.items() if all(_is_arm_joint(urdf, j) for j in joints if j in urdf.joints)]
    longest = max(len(_arm_up_to(urdf, link)) for link in rigid)
    candidates = [link for link in rigid if len(_arm_up_to(urdf, link)) == longest]
    if len(ends := {_arm_up_to(urdf, link)[-1:] for link in candidates}) > 1:
        names = ", ".join(sorted(end[0] for end in ends))
        raise ConfigError(f"{urdf.path} has several chains of the same length, ending in {names}. Give --tool-frame.")

    def rank(link: str) -> tuple[int, int]:
        word = next((index for index, word in enumerate(_TOOL_WORDS) if word in link.lower()), len(_TOOL_WORDS))
        return word, -len(chains[link])

    return min(candidates, key=rank)


def find_layout(urdf: Urdf, tool_frame: str | None) -> Layout:
    if not urdf.links:
        raise ConfigError(f"{urdf.path} has no links, so it is not a URDF")
    if tool_frame is not None and tool_frame not in urdf.links:
        raise ConfigError(f"{urdf.path} has no link {tool_frame!r}. It has: {', '.join(urdf.links)}")
    tool_frame = tool_frame or _likeliest_tool(urdf)
    joints = tuple(
        name for name in urdf.joints_above(tool_frame) if name in urdf.joints and not urdf.joints[name].mimics
    )
    if not joints:
        raise ConfigError(f"no joint of {urdf.path} moves {tool_frame}")
    beyond = (name for name, joint in urdf.joints.items() if joints[-1] in urdf.joints_above(joint.child)[:-1])
    return Layout(joints, tool_frame, tuple(beyond))
