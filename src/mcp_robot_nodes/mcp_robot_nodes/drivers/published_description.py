"""The profile against the description that the robot itself publishes."""

from collections.abc import Iterator

import numpy as np
import pinocchio as pin

from mcp_robot.model.geometry.transforms import Array
from mcp_robot.model.kinematics import Kinematics
from mcp_robot_nodes.drivers.findings import Finding

_REDRAFT = "Point the profile's `urdf` at the robot's own description, which init --live saves."
_POSTURES = 20
_ROUNDING = 1e-6


def _tool_point(model: pin.Model, joints: list[pin.JointModel], positions: Array, base: str, tool: str) -> Array:
    data, q = model.createData(), pin.neutral(model)
    for joint, position in zip(joints, positions, strict=True):
        q[joint.idx_q : joint.idx_q + joint.nq] = position if joint.nq == 1 else (np.cos(position), np.sin(position))
    pin.framesForwardKinematics(model, data, q)
    origin, end = (data.oMf[model.getFrameId(link, pin.FrameType.BODY)] for link in (base, tool))
    return np.array(origin.actInv(end).translation)


def check_description(kinematics: Kinematics, text: str) -> Iterator[Finding]:
    robot = kinematics.robot
    try:
        model = pin.buildModelFromXML(text)
    except (ValueError, RuntimeError):
        yield Finding("robot_description is not a URDF that can be read.", "Correct it; check_urdf says how.", None)
        return
    base, tool = robot.profile.base_frame, robot.tool_link
    missing = [name for name in robot.joint_names if not model.existJointName(name)]
    if missing := missing + [link for link in (base, tool) if not model.existBodyName(link)]:
        yield Finding(f"robot_description has no {', '.join(missing)}, so it was not compared.", _REDRAFT, None)
        return
    joints = [model.joints[model.getJointId(name)] for name in robot.joint_names]
    for index, (name, joint) in enumerate(zip(robot.joint_names, joints, strict=True)):
        limits = [("velocity", robot.velocity[index], model.velocityLimit[joint.idx_v] or np.inf, 1.0)]
        if joint.nq == 1:
            limits.append(("lower", robot.lower[index], model.lowerPositionLimit[joint.idx_q], -1.0))
            limits.append(("upper", robot.upper[index], model.upperPositionLimit[joint.idx_q], 1.0))
        for key, ours, theirs, outwards in limits:
            if outwards * (ours - theirs) > _ROUNDING:
                problem = f"The {key} limit of {name} is {ours:g} in the profile, but {theirs:g} in robot_description."
                yield Finding(problem, f"Give that joint `{key}: {theirs:g}`.", "position_limit")
    lower, upper = np.maximum(robot.lower, -np.pi), np.minimum(robot.upper, np.pi)
    gap = max(
        np.linalg.norm(kinematics.link_pose(tool, np.append(q, 0.0))[:3, 3] - _tool_point(model, joints, q, base, tool))
        for q in np.random.default_rng(0).uniform(lower, upper, (_POSTURES, len(joints)))
    )
    if gap > robot.safety.pose_tolerance:
        yield Finding(f"robot_description puts {tool} up to {gap * 1000:.1f} mm from where the profile does.", _REDRAFT)
