import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from mcp_robot.model.geometry.curve import Curve
from mcp_robot.model.reading import Reading
from mcp_robot.safety.execution.braking import DecelerationMeter, brake, brake_later
from mcp_robot.safety.verifier.checks.stability import Stability
from mcp_robot.safety.verifier.motion import Motion
from mcp_robot.safety.verifier.verify import verify_chunk
from tests.core.safety.checks.support import turned
from tests.support.core import READY, bodies_of, move_chunk, plan_of, snapshot_of, thing


def braking_at(motion, time, velocity_share=1.0):
    joints = motion.group.joint_columns
    positions, velocities = motion.curve.at(time)[joints], motion.curve.derivative.at(time)[joints] * velocity_share
    return Curve.followed(brake(motion, time, positions, velocities), positions, velocities)


def assert_bounded(robot, braking):
    assert (braking.derivative.derivative.peak()[0] <= robot.group().acceleration).all()
    assert (braking.derivative.peak()[0] <= robot.group().velocity).all()
    assert not braking.derivative.end.any()


@pytest.fixture(scope="module")
def swerving():
    bodies = bodies_of()
    snapshot = snapshot_of(bodies, [thing("wall", "box", (0.3, 0.02, 0.7), (0.45, 0.15, 0.35))])
    return Motion(
        bodies,
        snapshot,
        plan_of(bodies, snapshot, {"skill": "move_to_pose", "position": (0.3, 0.45, 0.3)}, 1.0).chunks[0],
    )


@settings(max_examples=60)
@given(share=st.floats(0.0, 1.02))
def test_a_stop_is_bounded_short_and_on_the_path(swerving, share):
    braking = braking_at(swerving, share * swerving.curve.duration)
    assert_bounded(swerving.robot, braking)
    assert braking.duration < 0.6
    path = swerving.curve.sampled(np.linspace(0, 1, 400)).reshape(-1, 8)[:, :-1]
    for time in np.linspace(0, braking.duration, 8):
        assert np.abs(path - braking.at(time)).max(axis=1).min() < 3e-4


@settings(max_examples=60)
@given(share=st.floats(0.0, 1.0))
def test_a_motion_at_its_very_limits_can_be_stopped_within_them(share):
    bodies = bodies_of()
    # Back and forth with a peak acceleration of 99 % of the limit.
    chunk = move_chunk(bodies, np.arange(7) * np.sqrt(6 * 0.3 / 14.85), [READY, turned(j1=0.3)] * 3 + [READY])
    assert not verify_chunk(bodies, snapshot_of(bodies), chunk).violations
    braking = braking_at(Motion(bodies, snapshot_of(bodies), chunk), share * chunk.duration)
    assert_bounded(bodies.robot, braking)
    assert braking.duration < 0.5


def test_an_arm_that_has_left_its_path_slows_from_its_real_speed(swerving):
    assert_bounded(swerving.robot, braking_at(swerving, swerving.curve.duration / 2, np.array([0.3, 0, 1, 1, 1, 1, 1])))


def test_a_standing_robot_is_stopped_gently_enough_to_keep_its_balance():
    talos = bodies_of("talos")
    snapshot = snapshot_of(talos)
    standing = np.array(snapshot.robot.positions)
    motion = Motion(talos, snapshot, move_chunk(talos, [0, 2], [standing, turned(standing, j2=0.72)]))
    assert not Stability().run(Motion(talos, snapshot, motion.chunk, braking_at(motion, 1.0))).violations


@settings(max_examples=40)
@given(share=st.floats(0.0, 1.0), rate=st.sampled_from([0.0, 0.4, 1.0]), lead=st.floats(0.02, 0.3))
def test_a_stop_for_later_follows_the_old_goal_until_then_and_stays_on_the_path(swerving, share, rate, lead):
    time = share * swerving.curve.duration
    braking = Curve.followed(brake_later(swerving, time, rate, lead), READY, 0 * READY)
    assert_bounded(swerving.robot, braking)
    assert braking.duration < lead + 0.6
    for arrival in np.linspace(0.0, lead, 7):
        assert braking.at(arrival) == pytest.approx(swerving.curve.at(time + rate * arrival)[:-1], abs=1e-5)
    path = swerving.curve.sampled(np.linspace(0, 1, 400)).reshape(-1, 8)[:, :-1]
    assert np.abs(path - braking.end).max(axis=1).min() < 3e-4


@pytest.mark.parametrize(("share_of_the_limit", "within_limits"), [(0.99, True), (1.1, False)])
def test_a_stop_is_measured_against_the_acceleration_limits(share_of_the_limit, within_limits):
    robot = bodies_of().robot
    meter = DecelerationMeter(robot.group())
    for tick in range(20):
        speed = max(2.0 - share_of_the_limit * robot.group().acceleration[1] * 0.02 * tick, 0.0)
        meter.hear(Reading(tick * 20_000_000, READY, np.eye(7)[1] * speed))
    assert meter.within_limits == within_limits
