"""Recognises a parallel gripper that the profile's format can describe."""

from dataclasses import dataclass

import numpy as np

from mcp_robot.drafting.layout import Layout
from mcp_robot.model.bodies import Bodies
from mcp_robot.model.transforms import inverse
from mcp_robot.model.urdf import Urdf

_ALIGNED = 0.999


@dataclass(frozen=True)
class Hand:
    joint: str
    fingers: tuple[str, str]
    speed: float
    force: float


def find_hand(urdf: Urdf, layout: Layout) -> Hand | None:
    """Two sliding fingers that meet at zero, one of which mimics the other."""
    joints = {name: urdf.joints[name] for name in layout.fingers}
    driven = [name for name, joint in joints.items() if not joint.mimics]
    if len(joints) != 2 or len(driven) != 1 or any(joint.unit != "m" for joint in joints.values()):
        return None
    leader, follower = joints.pop(driven[0]), joints.popitem()[1]
    if follower.mimics != driven[0] or abs(follower.multiplier) != 1.0 or leader.lower != 0.0 or not leader.upper > 0.0:
        return None
    # Exporters write zero, or nothing, for what they do not know.
    speed, force = (value if value > 0.0 else np.inf for value in (leader.velocity, leader.effort))
    return Hand(driven[0], (leader.child, follower.child), min(2 * speed, 0.05), min(force, 20.0))


def lies_between_the_pads(bodies: Bodies) -> bool:
    """Whether the tool frame is as a gripper's must be: between the fingers, with y across them and z along."""
    kinematics, robot = bodies.kinematics, bodies.robot
    centres = []
    for width in (0.0, robot.max_width):
        x = np.append(np.zeros(len(robot.joint_names)), width)
        frames = inverse(kinematics.tool_pose(x)) @ kinematics.joint_frames(x)
        centres.append([(frames[body.joint] @ body.placement)[:3, 3] for body in bodies.links if body.role == "finger"])
    if not centres[0]:
        return False
    closed, opened = np.array(centres)
    travel, middle = opened - closed, opened.mean(axis=0)
    across = (np.abs(travel[:, 1]) > _ALIGNED * np.linalg.norm(travel, axis=1)).all()
    return bool(across and np.abs(middle[:2]).max() < 0.005 and -0.05 < middle[2] < 0.005)
