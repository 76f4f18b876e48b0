"""The joints that are not commanded, such as a second arm's. They are where the driver reports them."""

import math
from collections.abc import Mapping

from mcp_robot.contracts.violations import Violation
from mcp_robot.contracts.world import RobotState
from mcp_robot.model.robot import RobotModel

# A posture gives, by name, the positions of the joints that are not where the profile's `posture` has them.
type Posture = Mapping[str, float]

# A joint that its own servo holds deflects by less than this under the loads of a motion. The key is its unit.
_SWAY = {"rad": 0.01, "m": 0.005}


def driver_of(robot: RobotModel, joint: str) -> str | None:
    """Returns the commanded joint that `joint` is or mimics, or None if there is none."""
    commanded, name = (*robot.joint_names, robot.gripper.joint if robot.gripper else ""), joint
    for _ in robot.urdf.joints:
        if name in commanded:
            return name
        if (name := robot.urdf.joints[name].mimics or "") not in robot.urdf.joints:
            break
    return None


def idle_joints(robot: RobotModel) -> list[str]:
    """Returns the uncommanded joints that carry a shape, the tool or a camera.

    A vehicle's wheels and rotors are left out, as they spin within their own outline.
    """
    links = [*robot.urdf.solid_links, *_frames(robot)]
    carrying = {name for link in links for name in robot.urdf.joints_above(link)}
    carrying.difference_update(robot.base.wheels if robot.base else ())
    return [
        name
        for name, joint in robot.urdf.joints.items()
        if name in carrying and not (driver_of(robot, name) or (robot.vehicle and joint.is_continuous))
    ]


def _frames(robot: RobotModel) -> list[str]:
    """Returns the tool's and the cameras' links, on which goals and located pixels depend.

    A vehicle's cameras are left out, as they locate nothing.
    """
    return [robot.arm.tool_frame, *(camera.link for camera in robot.cameras if camera.link and not robot.vehicle)]


def measured_posture(robot: RobotModel, reported: Mapping[str, float]) -> dict[str, float]:
    """Returns the reported posture, rounded to steps of twice `step_tolerance` so that noise seldom changes it."""
    step, posture = 2 * robot.safety.step_tolerance, {}
    for name, joint in robot.urdf.joints.items():
        position = reported.get(name)
        if position is None and joint.mimics and joint.mimics in reported:
            position = reported[joint.mimics] * joint.multiplier + joint.offset
        if position is not None:
            nominal = robot.profile.posture.get(name, 0.0)
            offset = math.remainder(position - nominal, math.tau) if joint.is_continuous else position - nominal
            if steps := round(offset / step):
                posture[name] = round(nominal + steps * step, 6)
    return posture


def posture_of(state: RobotState) -> dict[str, float]:
    return dict(zip(state.posture_names, state.posture_positions, strict=True))


def _gaps(robot: RobotModel, before: Posture, now: Posture) -> dict[str, float]:
    gaps = {}
    for name in sorted({*before, *now}):
        nominal = robot.profile.posture.get(name, 0.0)
        gap = now.get(name, nominal) - before.get(name, nominal)
        gaps[name] = abs(math.remainder(gap, math.tau) if robot.urdf.joints[name].is_continuous else gap)
    return gaps


def posture_changes(robot: RobotModel, before: Posture, now: Posture, under_way: bool) -> list[Violation]:
    """Returns a violation for each uncommanded joint that has moved.

    At rest, only a flicker by one rounding step is allowed. While a motion is `under_way`, a little sway is too.
    """
    violations = []
    for name, gap in _gaps(robot, before, now).items() if before != now else ():
        unit, flicker = robot.urdf.joints[name].unit, 3 * robot.safety.step_tolerance
        if gap > (limit := max(flicker, _SWAY[unit] * under_way)):
            message = f"{name}, which is not commanded, has moved by {gap:.4g} {unit}. Try again once it stands still."
            violations.append(
                Violation(code="stale_state", message=message, joint=name, value=gap, limit=limit, unit=unit)
            )
    return violations


def displaced_frames(robot: RobotModel, posture: Posture) -> list[Violation]:
    """Returns a violation for each uncommanded joint that has displaced the tool or a camera.

    Goals and pictures assume the profile's posture, so no joint that carries either may stray from it.
    """
    carried, violations = _frames(robot), []
    for name, gap in _gaps(robot, {}, posture).items():
        unit, links = robot.urdf.joints[name].unit, [link for link in carried if name in robot.urdf.joints_above(link)]
        if links and gap > _SWAY[unit]:
            message = (
                f"{name} carries {links[0]}, and is at {posture[name]:g} {unit}, but the profile's `posture` has it at "
                f"{robot.profile.posture.get(name, 0.0):g}. Have it moved back, or the profile corrected."
            )
            violations.append(
                Violation(code="not_permitted", message=message, joint=name, value=gap, limit=_SWAY[unit], unit=unit)
            )
    return violations
