"""Angles of a continuous joint that differ by whole turns are one angle."""

import math

import numpy as np
import pytest

from mcp_robot.contracts.planning import Trajectory
from mcp_robot.model.geometry.curve import Curve
from mcp_robot.safety.authority.state_staleness import changes
from mcp_robot.safety.execution.braking import brake
from mcp_robot.safety.verifier.motion import Motion
from mcp_robot.safety.verifier.verify import verify_chunk
from tests.support.core import bodies_of, codes, move_chunk, plan_of, snapshot_of
from tests.support.robots import URDFS, drafted

PLANNED, READ = 2.6275, -3.6557


@pytest.fixture(scope="module")
def kinova(tmp_path_factory):
    return drafted(tmp_path_factory.mktemp("kinova"), URDFS["kinova"])


def posture(bodies, joint, angle):
    positions = np.array(bodies.group.named_targets["ready"])
    positions[joint] = angle
    return positions


@pytest.mark.parametrize("first_time", [0.0, 0.5])
def test_a_plan_from_one_turn_is_certified_in_another_and_braked_there(kinova, first_time):
    chunk = move_chunk(kinova, [first_time, 4], [posture(kinova, 0, PLANNED), posture(kinova, 0, 3.5)])
    planned, measured = (snapshot_of(kinova, positions=posture(kinova, 0, angle)) for angle in (PLANNED, READ))
    assert not verify_chunk(kinova, measured, chunk).violations and not changes(kinova.group, planned, measured)
    motion = Motion(kinova, measured, chunk)
    assert motion.travel.sum() < 1.0
    positions, velocities = motion.curve.at(3.0), motion.curve.derivative.at(3.0)
    stop = brake(motion, 3.0, posture(kinova, 0, positions[0] - math.tau), velocities)
    assert Curve.followed(stop, positions, velocities).end == pytest.approx(positions, abs=0.03)


def test_a_given_trajectory_is_sent_in_the_turn_that_the_joint_is_in(kinova):
    points = (*posture(kinova, 0, PLANNED).tolist(), *posture(kinova, 0, PLANNED + 4.0).tolist())
    given = Trajectory(joint_names=kinova.robot.group().joint_names, times=(0.0, 20.0), positions=points)
    snapshot = snapshot_of(kinova, positions=posture(kinova, 0, READ))
    (chunk,) = plan_of(kinova, snapshot, {"skill": "follow_trajectory", "trajectory": given}).chunks
    # Later points are taken literally, so it still goes more than half a turn.
    assert chunk.trajectory.positions[::6] == pytest.approx((READ, READ + 4.0), abs=1e-4)


@pytest.mark.parametrize(("robot", "end"), [("kinova", math.tau - 3.0), ("ur5", -3.0)])
def test_only_a_continuous_joint_takes_the_short_way(kinova, robot, end):
    bodies = kinova if robot == "kinova" else bodies_of(robot)
    step = {"skill": "move_to_joints", "joint_names": bodies.group.joint_names[-1:], "joint_positions": (-3.0,)}
    (chunk,) = plan_of(bodies, snapshot_of(bodies, positions=posture(bodies, 5, 3.0)), step).chunks
    assert chunk.trajectory.positions[-1] == pytest.approx(end)


def test_a_bounded_joint_is_never_wrapped():
    ur5 = bodies_of("ur5")
    chunk = move_chunk(ur5, [0, 4], [posture(ur5, 0, PLANNED), posture(ur5, 0, 3.5)])
    assert "discontinuity" in codes(
        verify_chunk(ur5, snapshot_of(ur5, positions=posture(ur5, 0, READ)), chunk).violations
    )
