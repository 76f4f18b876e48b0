"""Finds wrong zeros and directions, from two poses that the operator puts a limp arm in."""

from collections.abc import Iterator

import numpy as np

from mcp_robot.description.robot_loader import LoadedRobot
from mcp_robot.errors import ConfigError
from mcp_robot.model.geometry.transforms import Array
from mcp_robot.model.parts.lerobot_arm import KnownPose
from mcp_robot_driver.bus import Bus
from mcp_robot_nodes.drivers.findings import Finding

# A pose can be set by eye to within the first angle, and with a set square to within the second (in radians).
_BY_EYE, _WITH_CARE = 0.1, 0.03


def _confirmed(bus: Bus, pose: KnownPose) -> Array:
    try:
        input(f"\nBy hand: {pose.say}\nHold it so, and press Enter. ")
    except EOFError:
        raise ConfigError("--poses needs the operator to confirm each pose, but the input has ended") from None
    steps = bus.call("read", "Present_Position")
    return bus.servos.positions(np.array([steps[name] for name in bus.servos.names]))


def check_poses(robot: LoadedRobot, bus: Bus) -> Iterator[Finding]:
    servos, poses, (arm,) = bus.servos, robot.require_lerobot().poses, robot.arms
    if any(len(pose.positions) != len(servos.names) for pose in poses):
        raise ConfigError(f"{robot.path}: each of lerobot.poses needs a position for {', '.join(servos.names)}")
    asked, measured = np.array([pose.positions for pose in poses]), np.array([_confirmed(bus, p) for p in poses])
    for joint, name in enumerate(servos.names):
        wanted, moved = np.diff(asked[:, joint])[0], np.diff(measured[:, joint])[0]
        if not 0.4 * abs(wanted) < abs(moved) < 2.5 * abs(wanted):
            problem = f"{name} turned by {abs(moved):.2f} rad between the poses, which differ by {abs(wanted):.2f}."
            yield Finding(problem, "Try again. If another joint turned instead, the servos' ids are mixed up.")
        elif wanted * moved < 0.0:
            # A reversed gripper is closed at its other end, so its offset cannot be worked out yet.
            offset = (
                asked[0, joint] + measured[0, joint] - servos.offsets[joint] if joint < len(arm.joint_names) else 0.0
            )
            yield Finding(f"{name} turns the wrong way.", _fix(name, -servos.signs[joint], offset))
        elif abs(error := measured[0, joint] - asked[0, joint]) > _WITH_CARE:
            problem = f"The zero of {name} is off by {error:.3f} rad ({np.degrees(error):.1f} degrees)."
            fix = _fix(name, servos.signs[joint], servos.offsets[joint] - error)
            yield Finding(problem, fix, "unavailable" if abs(error) > _BY_EYE else None)


def _fix(name: str, sign: int, offset: float) -> str:
    return f"Under lerobot.joints in the profile, put `{name}: {{sign: {sign}, offset: {offset:.3f}}}`."
