"""Kinematics and dynamics against Pinocchio's, and inverse kinematics."""

import numpy as np
import pinocchio as pin
import pytest

from mcp_robot.kernels import rnea
from mcp_robot.model.geometry.transforms import angle_between
from mcp_robot.planning.motion_planning.ik import InverseKinematics
from tests.support.core import READY, bodies_of
from tests.support.pinocchio_model import PinocchioModel

ROBOTS = ["panda", "ur5", "so101", "talos", "ur5_pal"]


def states_of(robot):
    rng, group = np.random.default_rng(0), robot.group()
    for _ in range(30):
        x = group.coordinates(rng.uniform(group.lower, group.upper), rng.uniform(0, group.open_width))
        yield x, rng.normal(size=len(x)), rng.normal(size=len(x))


@pytest.mark.parametrize("name", ROBOTS)
def test_frames_and_the_jacobian(name):
    theirs = PinocchioModel(kinematics := bodies_of(name).kinematics)
    model, data = theirs.model, theirs.data
    for x, _, _ in states_of(kinematics.robot):
        q = theirs.configuration(x)
        jacobian = pin.computeFrameJacobian(model, data, q, theirs.tool, pin.LOCAL_WORLD_ALIGNED)
        np.testing.assert_allclose(kinematics.tool_jacobian(x), jacobian @ kinematics.coupling, atol=1e-10)
        pin.framesForwardKinematics(model, data, q)
        expected = [frame.homogeneous for frame in (*data.oMi, data.oMf[theirs.tool])]
        np.testing.assert_allclose(kinematics.joint_frames(x), expected, atol=1e-10)


@pytest.mark.parametrize("name", ROBOTS)
def test_torques_and_the_motion_of_the_tool(name):
    theirs = PinocchioModel(kinematics := bodies_of(name).kinematics)
    model, data, coupling = theirs.model, theirs.data, kinematics.coupling
    hand = kinematics.group.end_effector
    straightened = np.polynomial.Polynomial([0.0, 1.0, *(hand.stroke.bend if hand else ())])
    for x, rates, accelerations in states_of(kinematics.robot):
        (ours,) = kinematics.dynamics(kinematics.inertias, x[None], rates[None], accelerations[None])
        slopes, bends = np.ones(len(x)), np.zeros(len(x))
        slopes[-1], bends[-1] = straightened.deriv()(x[-1]), straightened.deriv(2)(x[-1])
        motion = coupling @ (slopes * rates), coupling @ (slopes * accelerations + bends * rates**2)
        state = theirs.configuration(x), *motion
        torques = pin.rnea(model, data, *state) @ coupling * slopes
        np.testing.assert_allclose(ours[rnea.TORQUES :], torques, atol=1e-7)
        pin.forwardKinematics(model, data, *state)
        tool = model, data, theirs.tool, pin.LOCAL_WORLD_ALIGNED
        motion = [*pin.getFrameVelocity(*tool).linear, *pin.getFrameClassicalAcceleration(*tool).linear]
        np.testing.assert_allclose(ours[rnea.VELOCITY : rnea.TORQUES], motion, atol=1e-8)


def test_too_few_coordinates_never_reach_a_kernel():
    with pytest.raises(ValueError, match="8 coordinates, not 7"):
        bodies_of().kinematics.tool_pose(READY)


def test_inverse_kinematics_reaches_what_a_posture_does():
    kinematics, rng = bodies_of().kinematics, np.random.default_rng(1)
    robot = kinematics.robot
    for posture in rng.uniform(robot.group().lower, robot.group().upper, (300, 7)):
        target = kinematics.tool_at(posture)
        solution = next(InverseKinematics(kinematics, target).solutions(READY, rng))
        reached = kinematics.tool_at(solution)
        assert np.linalg.norm(reached[:3, 3] - target[:3, 3]) < 1e-4 and angle_between(reached, target) < 1e-3
        assert ((robot.group().lower <= solution) & (solution <= robot.group().upper)).all()
