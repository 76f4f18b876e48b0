"""Tells which joints of a URDF are the arm and which its gripper, by how they branch and what they close on."""

import copy
import re
from contextlib import suppress
from dataclasses import dataclass

from mcp_robot.description.profile_generator.fingers import NoGripper
from mcp_robot.description.profile_generator.hand import MeasuredGripper, measure_hand
from mcp_robot.description.profile_generator.tool import ToolFrame, choose_tool, is_named_like_a_tool
from mcp_robot.description.urdf import Urdf
from mcp_robot.errors import ConfigError

_GRIPPER_WORDS = re.compile(r"grip|finger|jaw|knuckle|thumb", re.IGNORECASE)
_MOST_JOINTS_IN_A_FINGER = 4


@dataclass(frozen=True)
class JointRoles:
    """The arm's joints, its tool frame and its gripper.

    `fingers` are the joints beyond the arm's last link. If `hand` is None, `remark` says why they are no gripper.
    """

    joints: tuple[str, ...]
    tool: ToolFrame
    fingers: tuple[str, ...]
    hand: MeasuredGripper | None = None
    remark: str = ""

    @property
    def tool_frame(self) -> str:
        return self.tool.name


class _Tree:
    """The tree of movable joints. A chain counts only those that mimic no other."""

    def __init__(self, urdf: Urdf) -> None:
        self._urdf, joints = urdf, urdf.joints
        self.above = {name: [j for j in urdf.joints_above(joints[name].child)[:-1] if j in joints] for name in joints}
        self.below = {name: [other for other in joints if name in self.above[other]] for name in joints}

    def chain(self, joint: str) -> tuple[str, ...]:
        return tuple(name for name in (*self.above[joint], joint) if not self._urdf.joints[name].mimics)

    def length_from(self, joint: str) -> int:
        before = len(self.chain(joint)) - (not self._urdf.joints[joint].mimics)
        return max(len(self.chain(name)) for name in (joint, *self.below[joint])) - before

    def carries_a_tool_frame(self, joint: str) -> bool:
        return any(is_named_like_a_tool(link) and joint in self._urdf.joints_above(link) for link in self._urdf.links)

    def branches_into_fingers(self, wrist: str) -> bool:
        """True if `wrist` carries two or more short branches, each driven or all following one of their joints."""
        joints, arm = self._urdf.joints, len(self.chain(wrist))
        branches = [name for name in self.below[wrist] if self.above[name][-1] == wrist]
        lengths = [self.length_from(name) for name in branches]
        if not branches or arm < 2 or max(lengths) > min(arm, _MOST_JOINTS_IN_A_FINGER):
            return False
        driven = [name for name in self.below[wrist] if not joints[name].mimics]
        if len(driven) == 1:
            return any(joints[name].mimics == driven[0] for name in self.below[wrist])
        return sum(map(bool, lengths)) > 1 and not any(map(self.carries_a_tool_frame, branches))

    def is_a_jaw(self, joint: str) -> bool:
        """True if the last joint of a chain is a gripper's jaw, and not a joint of the wrist."""
        if len(chain := self.chain(joint)) < 2 or self.carries_a_tool_frame(joint):
            return False
        if _GRIPPER_WORDS.search(joint):
            return True
        with suppress(NoGripper):
            flange = self._urdf.joints[chain[-2]].child
            return self._urdf.joints[joint].unit == "rad" and bool(measure_hand(self._urdf, joint, flange, {}))
        return False


def _arms(urdf: Urdf) -> list[tuple[str, ...]]:
    """Returns each chain of joints from the root to where it ends, or to where its fingers begin."""
    tree = _Tree(urdf)
    fingers = {name for wrist in urdf.joints if tree.branches_into_fingers(wrist) for name in tree.below[wrist]}
    chains = {tree.chain(name) for name in urdf.joints if name not in fingers} - {()}
    arms = set()
    for chain in (chain for chain in chains if not any(chain == other[:-1] for other in chains)):
        has_a_jaw = not tree.below[chain[-1]] and tree.is_a_jaw(chain[-1])
        arms.add(chain[:-1] if has_a_jaw else chain)
    return sorted(arms)


def _longest_arm(urdf: Urdf) -> tuple[str, ...]:
    if not (arms := _arms(urdf)):
        raise ConfigError(f"no joint of {urdf.path} moves")
    if len(longest := [arm for arm in arms if len(arm) == max(map(len, arms))]) > 1:
        names = ", ".join(sorted(urdf.joints[arm[-1]].child for arm in longest))
        raise ConfigError(f"{urdf.path} has several chains of the same length, ending in {names}. Give --tool-frame.")
    return longest[0]


def _driven_above(urdf: Urdf, link: str) -> tuple[str, ...]:
    return tuple(name for name in urdf.joints_above(link) if name in urdf.joints and not urdf.joints[name].mimics)


def _hand(urdf: Urdf, flange: str, fingers: tuple[str, ...]) -> MeasuredGripper:
    driven = [name for name in fingers if not urdf.joints[name].mimics]
    # A joint that spins without end, and that nothing follows, is only the horn of the gripper's motor.
    driven = [
        name for name in driven if not urdf.joints[name].is_continuous or len(urdf.followers_of(name)) > 1
    ] or driven
    if len(driven) == 1:
        return measure_hand(urdf, driven[0], flange, {})
    if len(driven) != 2:
        raise NoGripper(f"{len(driven)} joints drive its fingers, where a profile has one")
    # The two fingers have a joint each, which the URDF does not tie together, so a mimic is tried with each sign.
    first, second = (urdf.joints[name] for name in driven)
    for multiplier in (1.0, -1.0):
        if [second.lower, second.upper] == sorted((multiplier * first.lower, multiplier * first.upper)):
            (tied := copy.deepcopy(urdf)).add_mimic(driven[1], driven[0], multiplier)
            with suppress(NoGripper):
                hand = measure_hand(tied, driven[0], flange, {driven[1]: multiplier})
                if not urdf.is_rigid(hand.fingers[1], flange):
                    return hand
    raise NoGripper(f"{' and '.join(driven)} do not move two fingers alike")


def find_layout(urdf: Urdf, tool_frame: str | None) -> JointRoles:
    """Finds the arm, the gripper and the tool frame.

    `tool_frame` may also name a finger, which chooses the arm and leaves the frame to be worked out.
    """
    if not urdf.links:
        raise ConfigError(f"{urdf.path} has no links, so it is not a URDF")
    if tool_frame is None:
        joints = _longest_arm(urdf)
    elif tool_frame not in urdf.links:
        raise ConfigError(f"{urdf.path} has no link {tool_frame!r}. It has: {', '.join(urdf.links)}")
    elif not (joints := _driven_above(urdf, tool_frame)):
        raise ConfigError(f"no joint of {urdf.path} moves {tool_frame}")
    else:
        joints = next((arm for arm in _arms(urdf) if joints[: len(arm)] == arm), joints)
    # A link that a parallelogram keeps level may follow the last driven joint.
    flange = urdf.joints[joints[-1]].child
    fingers = tuple(name for name, joint in urdf.joints.items() if joints[-1] in urdf.joints_above(joint.child)[:-1])
    if all(urdf.joints[name].mimics in joints for name in fingers):
        ends = [link for link in urdf.links if _driven_above(urdf, link) == joints]
        return JointRoles(joints, ToolFrame(tool_frame) if tool_frame else choose_tool(urdf, ends, None), ())
    on_the_hand = [link for link in urdf.links if urdf.is_rigid(link, flange)]
    candidates = [tool_frame] if tool_frame in on_the_hand else on_the_hand
    try:
        hand = _hand(urdf, flange, fingers)
        if (tool := choose_tool(urdf, candidates, hand)).origin and tool_frame in on_the_hand:
            raise NoGripper(
                f"{tool_frame} is not between its pads. Give a finger as --tool-frame to have that worked out"
            )
    except NoGripper as reason:
        return JointRoles(joints, choose_tool(urdf, candidates, None), fingers, remark=str(reason))
    return JointRoles(joints, tool, fingers, hand)
