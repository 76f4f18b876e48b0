"""Writes the profile, with comments on everything that the operator has to check."""

import json
import math
import os
import re
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from mcp_robot.contracts.base import Floats
from mcp_robot.description.profile_generator.hand import MeasuredGripper
from mcp_robot.description.profile_generator.layout import JointRoles
from mcp_robot.description.profile_generator.neighbours import Neighbours
from mcp_robot.description.profile_generator.survey import Survey
from mcp_robot.description.urdf import Urdf
from mcp_robot.model.parts.profile import MAX_GRIP_FORCE

# The accelerations are in the joint's unit per second squared. The speed (m/s) is what ISO 10218 calls reduced.
_CAUTIOUS_ACCELERATION = {"rad": 2.0, "m": 0.5}
_REDUCED_SPEED = 0.25
# These stand in for limits that the URDF lacks.
_GUESSES = {"velocity": 0.5, "torque": 10.0}
_BEYOND_THE_SURVEY = 0.1
# The tool backs off by a share of its reach, up to the profile's default.
_STAND_OFF_SHARE, _STAND_OFF = 0.08, 0.1
_SHORT_ARM = 0.6
_SLICES = 7
_CAUTIOUS_GRIP_SPEED, _CAUTIOUS_HOLD = 0.05, 20.0
# A gap between closed pads that is narrower than this (m) is put down to error in their shapes.
_LEAST_GAP = 0.0005


def _quoted(value: object) -> str:
    """Returns the value as JSON, which is YAML in which no name can be taken for a number, a boolean or a comment."""
    return json.dumps(value, ensure_ascii=False)


def _section(key: str, remark: str, lines: list[str]) -> str:
    return f"\n# {remark}\n{key}:\n" + "".join(f"  {line}\n" for line in lines) if lines else ""


def _key(key: str, value: object, indent: int = 4) -> str:
    """Returns a line of YAML for the key, or an empty string if the value is empty."""
    return f"{' ' * indent}{key}: {_quoted(value)}\n" if value else ""


@dataclass(frozen=True)
class Draft:
    """Writes a profile's text. Without the survey `found`, the text is only good for making that survey.

    `reference` is how the profile names its URDF. Other paths are relative to `folder`, or absolute if that is None.
    """

    urdf: Urdf
    reference: str
    folder: Path | None
    layout: JointRoles
    neighbours: Neighbours
    found: Survey | None = None

    def _path(self, path: Path) -> str:
        return os.path.relpath(path.resolve(), self.folder.resolve()) if self.folder else str(path.absolute())

    @property
    def packages(self) -> dict[str, Path]:
        """The packages that the profile needs, among those that were found."""
        used = self.urdf.packages_used | (self.neighbours.srdf.value.packages_used if self.neighbours.srdf else set())
        used |= {match[1]} if (match := re.match(r"package://+([^/]+)", self.reference)) else set()
        return {name: folder for name, folder in sorted(self.urdf.packages.items()) if name in used}

    @property
    def is_short(self) -> bool:
        """True for a desktop arm, whose reach is below _SHORT_ARM (m)."""
        return self.found is not None and self.found.reach < _SHORT_ARM

    def _limits(self, name: str) -> dict[str, float]:
        return self.neighbours.limits.value.get(name, {}) if self.neighbours.limits else {}

    def _within_limits(self, name: str, position: float) -> float:
        joint, limits = self.urdf.joints[name], self._limits(name)
        lower, upper = (
            np.fmax(joint.lower, limits.get("lower", np.nan)),
            np.fmin(joint.upper, limits.get("upper", np.nan)),
        )
        return float(np.fmin(np.fmax(position, lower), upper))

    @property
    def targets(self) -> dict[str, Floats]:
        """The SRDF's postures of the whole arm that are within its limits."""
        joints, targets = self.layout.joints, {}
        for name, state in self.neighbours.srdf.value.group_states() if self.neighbours.srdf else ():
            if all(joint in state and self._within_limits(joint, state[joint]) == state[joint] for joint in joints):
                targets[name.lower()] = tuple(state[joint] for joint in joints)
        return targets

    def _other_targets(self) -> str:
        blocked, lines = self.found.blocked if self.found else {}, []
        for name, state in self.neighbours.srdf.value.group_states() if self.neighbours.srdf else ():
            if name.lower() in blocked:
                lines.append(
                    f"# The SRDF's {_quoted(name)} is left out: {_quoted(blocked[name.lower()])} are too close there."
                )
            elif name.lower() not in self.targets and state.keys() >= set(self.layout.joints):
                lines.append(f"# The SRDF's {_quoted(name)} is left out: it is beyond a limit.")
        lines += [
            f"{_quoted(name)}: {list(at)}" for name, at in self.targets.items() if name not in ("ready", *blocked)
        ]
        return "".join(f"      {line}\n" for line in lines)

    def _joint(self, index: int, name: str) -> str:
        joint, limits = self.urdf.joints[name], dict(self._limits(name))
        bearable = self.found.bearable_acceleration[index] if self.found else math.inf
        wanted = limits.pop("acceleration", _CAUTIOUS_ACCELERATION[joint.unit])
        own = {"velocity": joint.velocity, "torque": joint.effort}
        missing = [key for key, value in own.items() if not (value > 0.0 or key in limits)]
        keys = (
            {"acceleration": min(wanted, float(f"{bearable:.2g}"))} | limits | {key: _GUESSES[key] for key in missing}
        )
        remark = f"  # CHECK: the URDF has no {' or '.join(missing)} limit" if missing else ""
        return (
            f"      - {{name: {_quoted(name)}{''.join(f', {key}: {value}' for key, value in keys.items())}}}{remark}\n"
        )

    def _driver(self) -> str:
        if not (found := self.neighbours.controllers):
            arm = "    controller: arm_controller/follow_joint_trajectory  # CHECK\n"
        else:
            arm = f"    # From {_quoted(self._path(found.path))}.\n"
            arm += _key("controller", f"{found.value.arm}/follow_joint_trajectory")
            arm += _key("control_period", found.value.period)
        if found and found.value.streaming:
            return arm + _key("streaming", {"controller": found.value.streaming})
        return f"""{arm}\
    # CHECK: remove this if the driver has no forward position controller.
    streaming: {{controller: forward_position_controller}}
"""

    def _tool(self) -> str:
        tool = self.layout.tool
        remark = "" if self.layout.hand else "  # CHECK"
        origin = tool.origin and tool.origin.model_dump(exclude_defaults=True)
        return f"    tool_frame: {_quoted(tool.name)}{remark}\n{_key('tool_origin', origin)}"

    def _gripper(self, hand: MeasuredGripper) -> str:
        joint, found = self.urdf.joints[hand.joint], self.neighbours.controllers
        controller = "    controller: gripper_controller/gripper_cmd  # CHECK\n"
        if found and found.value.gripper:
            controller = _key("controller", f"{found.value.gripper}/gripper_cmd")
            controller += _key("action", found.value.is_parallel and "ParallelGripperCommand")
        # Exporters write zero, or nothing, for what they do not know.
        velocity, effort = (value if value > 0.0 else np.inf for value in (joint.velocity, joint.effort))
        per_unit = hand.stroke / abs(hand.opened - hand.closed)
        force = float(f"{min(effort / per_unit if joint.unit == 'rad' else effort, MAX_GRIP_FORCE):.3g}")
        return f"""
  - kind: gripper
{controller}    joint: {_quoted(hand.joint)}
{_key("mimic", hand.mimic)}\
    closed_position: {hand.closed}
    open_position: {hand.opened}
{_key("min_width", round(hand.gap, 4) * (hand.gap >= _LEAST_GAP))}\
    fingers: {_quoted(hand.fingers)}
    opens_along: {_quoted(self.layout.tool.opens_along)}
    grasp_depth: {hand.grasp_depth}
    # CHECK: true only if it keeps to the force that it is given. One on a position interface does not.
    # With true, also give the data sheet's min_force.
    enforces_force: false
    # CHECK these against the gripper's data sheet. It is taken to squeeze with up to max_force,
    # and to be sure of no more than holding_force.
    speed: {min(velocity * per_unit, _CAUTIOUS_GRIP_SPEED):.2g}
    max_force: {force}
    holding_force: {min(force, _CAUTIOUS_HOLD)}
    default_force: {min(force, _CAUTIOUS_HOLD) / 2}
    friction: 0.5
"""

    def _hand(self) -> str:
        if self.layout.hand:
            return self._gripper(self.layout.hand)
        if not self.layout.fingers:
            return ""
        return f"""
  # CHECK: there is no gripper, because {" ".join(self.layout.remark.split())}.
  # Its joints are taken to stay as `posture` says. See docs/reference/files.md to add one.
"""

    def _camera(self) -> str:
        if not (found := self.neighbours.calibration):
            return ""
        camera = found.value
        return f"""
  # From {_quoted(self._path(found.path))}.
  - kind: camera
    name: {_quoted(camera.name)}
    topic: {_quoted(f"{camera.name}/image_raw")}  # CHECK
    link: {_quoted(camera.link)}
    position: [0.0, 0.0, 0.0]
    orientation: [0.0, 0.0, 0.0, 1.0]
    resolution: {_quoted(camera.resolution)}
    intrinsics: {camera.lens.model_dump_json()}
"""

    def _posture(self) -> str:
        hand = self.layout.hand
        commanded = {*self.layout.joints, *((hand.joint, *hand.mimic) if hand else ())}
        idle = [name for name, joint in self.urdf.joints.items() if not (joint.mimics or name in commanded)]
        remark = "CHECK: these joints are not commanded, and must really be at these positions."
        return _section("posture", remark, [f"{_quoted(name)}: {self._within_limits(name, 0.0)}" for name in idle])

    def _shape(self) -> str:
        meshes = [f"{_quoted(name)}: {_SLICES}" for name in (self.layout.hand.sliced if self.layout.hand else ())]
        srdf = self.neighbours.srdf
        known = srdf.value.disabled_pairs(self.urdf.links) if srdf else set()
        pairs = self.found.inseparable.items() if self.found else ()
        lines = [f"- {_quoted(pair)}  # {reason}" for pair, reason in pairs if frozenset(pair) not in known]
        remark = (
            "CHECK: these links may touch" + ", as may those of the SRDF" * bool(srdf) + ". All others are kept apart."
        )
        sliced = _section("sliced_meshes", "The hull of a whole finger would cover its pad.", meshes)
        markers = [f"- {_quoted(name)}" for name in (self.layout.hand.markers if self.layout.hand else ())]
        shapeless = _section("shapeless_links", "CHECK: these lie between the pads, so they cannot be real.", markers)
        return shapeless + sliced + _section("ignore_collisions", remark, lines)

    def _files(self) -> str:
        srdf = self.neighbours.srdf
        packages = [f"{_quoted(name)}: {_quoted(self._path(folder))}" for name, folder in self.packages.items()]
        return (
            _key("urdf", self.reference, 0)
            + _key("xacro_arguments", dict(self.urdf.arguments), 0)
            + _key("srdf", srdf and self._path(srdf.path), 0)
            + _section("packages", "These are used in place of any that are installed.", packages)
        )

    def text(self) -> str:
        urdf, joints, found, limits = self.urdf, self.layout.joints, self.found, self.neighbours.limits
        start = found.start.tolist() if found else [self._within_limits(name, 0.0) for name in joints]
        lower, upper = (
            np.round(corner + sign * _BEYOND_THE_SURVEY, 2).tolist()
            for sign, corner in (
                (-1, found.lowest if found else np.zeros(3)),
                (1, found.highest if found else np.zeros(3)),
            )
        )
        source = f" and {_quoted(self._path(limits.path))}" if limits else ""
        is_guessed = any("acceleration" not in self._limits(name) for name in joints)
        stand_off = round(min(_STAND_OFF_SHARE * found.reach, _STAND_OFF), 3) if found and self.is_short else None
        return f"""# Drafted by `mcp-robot init`. Read each CHECK before this drives a real robot.
# Units are SI. docs/reference/files.md explains every key.
format: 1
name: {_quoted(urdf.name or urdf.path.stem)}
{self._files()}
base_frame: {_quoted(urdf.root_link)}
# CHECK: the robot avoids only what is in its scene, and this one does not even have a floor.
default_scene: empty
{self._posture()}{self._shape()}
parts:
  - kind: arm
{self._driver()}{self._tool()}\
    # Limits come from the URDF{source}.{" It has no accelerations; these are cautious." * is_guessed}
    joints:
{"".join(self._joint(index, name) for index, name in enumerate(joints))}\
    # CHECK: how far a joint may be from its command. These fit the twin; doctor --measure finds a real arm's.
    tracking: {{at_rest: 0.001, per_speed: 0.002}}
    tool_speed: {_REDUCED_SPEED}
{_key("stand_off", stand_off)}\
    # CHECK: this is all that the tool can reach. Shrink it to where it may go.
    workspace: {{lower: {lower}, upper: {upper}}}
    named_targets:
      ready: {start}  # CHECK: clear of itself, but chosen without a scene
{self._other_targets()}\
    start_target: ready
    safe_target: ready
{self._hand()}{self._camera()}"""
