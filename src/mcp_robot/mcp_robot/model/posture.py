"""The joints that a group does not command, such as a leg's or another group's. They are where they are reported."""

import math
from collections.abc import Mapping
from functools import lru_cache

from mcp_robot.contracts.violations import Violation
from mcp_robot.contracts.world import RobotState, Snapshot
from mcp_robot.model.group import Group

# A posture gives, by name, the positions of the joints that are not where the group's own `posture` has them.
type Posture = Mapping[str, float]

# A joint that its own servo holds deflects by less than this under the loads of a motion. The key is its unit.
_SWAY = {"rad": 0.01, "m": 0.005}


def driver_of(group: Group, joint: str) -> str | None:
    """Returns the group's joint that `joint` is or mimics, or None if there is none."""
    commanded, name = (*group.joint_names, group.gripper.joint if group.gripper else ""), joint
    joints = group.robot.urdf.joints
    for _ in joints:
        if name in commanded:
            return name
        if (name := joints[name].mimics or "") not in joints:
            break
    return None


def _is_of_another(group: Group, joint: str) -> bool:
    return any(driver_of(other, joint) for other in group.others)


@lru_cache(maxsize=16)
def idle_joints(group: Group) -> tuple[str, ...]:
    """Returns the joints outside the group that carry a shape, its tool or a camera.

    A vehicle's wheels and rotors are left out, as they spin within their own outline.
    """
    robot = group.robot
    carrying = {name for link in (*robot.urdf.solid_links, *_frames(group)) for name in robot.urdf.joints_above(link)}
    carrying.difference_update(robot.base.wheels if robot.base else ())
    return tuple(
        name
        for name, joint in robot.urdf.joints.items()
        if name in carrying and not (driver_of(group, name) or (robot.vehicle and joint.is_continuous))
    )


def _frames(group: Group) -> list[str]:
    """Returns the tool's and the cameras' links, on which goals and located pixels depend.

    A vehicle's cameras without depth are left out, as they locate nothing.
    """
    robot = group.robot
    locating = (camera for camera in robot.cameras if camera.depth_topic or not robot.vehicle)
    return [group.tool_frame, *(camera.link for camera in locating if camera.link)]


def measured_posture(group: Group, reported: Mapping[str, float]) -> dict[str, float]:
    """Returns the reported posture, rounded to steps of twice `step_tolerance` so that noise seldom changes it."""
    step, posture = 2 * group.safety.step_tolerance, {}
    for name in idle_joints(group):
        joint, position = group.robot.urdf.joints[name], reported.get(name)
        if position is None and joint.mimics and joint.mimics in reported:
            position = reported[joint.mimics] * joint.multiplier + joint.offset
        if position is not None:
            nominal = group.posture.get(name, 0.0)
            offset = math.remainder(position - nominal, math.tau) if joint.is_continuous else position - nominal
            if steps := round(offset / step):
                posture[name] = round(nominal + steps * step, 6)
    return posture


def posture_of(state: RobotState) -> dict[str, float]:
    return dict(zip(state.posture_names, state.posture_positions, strict=True))


def posture_beside(group: Group, snapshot: Snapshot) -> dict[str, float]:
    """Returns the posture for the snapshot's group, with the other groups' joints where their own states have them."""
    reported = {name: at for name, at in posture_of(snapshot.robot).items() if not _is_of_another(group, name)}
    for state in snapshot.others:
        reported |= group.robot.group(state.group).joints_at(state.positions, state.gripper_width)
    return measured_posture(group, reported)


def _gaps(group: Group, before: Posture, now: Posture) -> dict[str, float]:
    gaps = {}
    for name in sorted({*before, *now}):
        nominal = group.posture.get(name, 0.0)
        gap = now.get(name, nominal) - before.get(name, nominal)
        gaps[name] = abs(math.remainder(gap, math.tau) if group.robot.urdf.joints[name].is_continuous else gap)
    return gaps


def posture_changes(group: Group, before: Posture, now: Posture, under_way: bool) -> list[Violation]:
    """Returns a violation for each uncommanded joint that has moved.

    At rest, only a flicker by one rounding step is allowed. While a motion is `under_way`, a little sway is too.
    """
    violations = []
    for name, gap in _gaps(group, before, now).items() if before != now else ():
        unit, flicker = group.robot.urdf.joints[name].unit, 3 * group.safety.step_tolerance
        if gap > (limit := max(flicker, _SWAY[unit] * under_way)):
            message = f"{name}, which is not commanded, has moved by {gap:.4g} {unit}. Try again once it stands still."
            violations.append(
                Violation(code="stale_state", message=message, joint=name, value=gap, limit=limit, unit=unit)
            )
    return violations


def displaced_frames(group: Group, posture: Posture) -> list[Violation]:
    """Returns a violation for each joint of no group that has displaced the tool or a camera.

    Goals and pictures assume the profile's posture, so no such joint may stray from it if it carries either.
    """
    urdf, carried, violations = group.robot.urdf, _frames(group), []
    for name, gap in _gaps(group, {}, posture).items():
        unit, links = urdf.joints[name].unit, [link for link in carried if name in urdf.joints_above(link)]
        if links and gap > _SWAY[unit] and not _is_of_another(group, name):
            message = (
                f"{name} carries {links[0]}, and is at {posture[name]:g} {unit}, but the profile's `posture` has it at "
                f"{group.posture.get(name, 0.0):g}. Have it moved back, or the profile corrected."
            )
            violations.append(
                Violation(code="not_permitted", message=message, joint=name, value=gap, limit=_SWAY[unit], unit=unit)
            )
    return violations
