"""A policy's chunks as motion: smoothed, within the limits, joined without a step, and judged like any other."""

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from mcp_robot.contracts.planning import ActionChunk, Subgoal, TrajectoryChunk
from mcp_robot.contracts.policy import Actions, Policy
from mcp_robot.contracts.violations import Refusal
from mcp_robot.model.geometry.curve import Curve
from mcp_robot.model.prediction import with_joints_at
from mcp_robot.planning.planner import plan_actions
from mcp_robot.planning.policy.chunk_scheduler import ChunkScheduler, UnderWay
from mcp_robot.safety.authority.certificates import Certificates
from mcp_robot.safety.execution.trajectory_splice import shared_seconds
from mcp_robot.safety.verifier.verify import verify_chunk
from tests.core.safety.checks.support import TABLE, posture_at, turned
from tests.support.core import READY, bodies_of, codes, move_chunk, snapshot_of, thing

BODIES = bodies_of()
NAMES, AT_REST = BODIES.group.joint_names, snapshot_of(BODIES)
PILOT = ChunkScheduler(BODIES.kinematics, Policy(folder=""))


def actions(positions, widths=()):
    return Actions(fps=25.0, positions=tuple(np.ravel(positions).tolist()), widths=tuple(widths), steps_to_use=10)


def chunk_of(move, joins=False):
    trajectory = move.leg.trajectory(NAMES)
    action = ActionChunk(kind="move", summary="")
    return TrajectoryChunk(
        chunk_id="", action=action, trajectory=trajectory, duration=trajectory.times[-1], joins=joins
    )


def curve_of(move):
    return Curve.followed(move.leg.trajectory(NAMES), READY, 0 * READY)


def joined(first, second, lead=0.0, speed=0.5):
    running = PILOT.move(actions(first), AT_REST.robot, 0.0, speed)
    there = with_joints_at(BODIES, AT_REST, curve_of(running).at(running.invite_at))
    return running, PILOT.move(actions(second), there.robot, 0.0, speed, UnderWay(running.leg, running.invite_at, lead))


@settings(max_examples=40)
@given(
    seed=st.integers(0, 2**32),
    scale=st.sampled_from([0.01, 1.0, 1e3]),
    lead=st.floats(0, 0.5),
    speed=st.floats(0.05, 1),
)
def test_any_actions_become_legs_within_the_joints_limits_that_join_smoothly(seed, scale, lead, speed):
    rng = np.random.default_rng(seed)
    first, second = (READY + scale * (rng.normal(size=7) + rng.normal(size=(50, 7))) for _ in range(2))
    running, joining = joined(first, second, lead, speed)
    for chunk in (chunk_of(running), chunk_of(joining, joins=True)):
        assert codes(verify_chunk(BODIES, AT_REST, chunk).violations) <= {"self_collision", "tool_speed_limit"}
    at = running.leg.time_of(joining.first_knot)
    shared = shared_seconds(running.leg.trajectory(NAMES), at, joining.leg.trajectory(NAMES))
    assert at < running.invite_at and at + shared >= running.invite_at + lead
    old, new = curve_of(running), curve_of(joining)
    for _ in ("positions", "velocities", "accelerations"):
        assert new.at(shared + 1e-9) == pytest.approx(old.at(at + shared), abs=1e-5)
        old, new = old.derivative, new.derivative


def test_noise_is_smoothed_away_and_the_motion_kept():
    times = np.arange(1, 51) / 25
    meant = READY + np.outer(0.2 * (1 - np.cos(np.pi * times / 2)), np.ones(7))
    noisy = meant + 0.005 * (-1.0) ** np.arange(50)[:, None]
    move = PILOT.move(actions(noisy), AT_REST.robot, 0.0, 0.5)
    curve = curve_of(move)
    assert np.abs(curve.at_each(move.leg.lead_in + times[:-2]) - meant[:-2]).max() < 0.003
    assert (
        np.abs(curve.derivative.derivative.at_each(times[5:-5])).max()
        < 1.0
        < np.abs(np.diff(noisy, 2, axis=0)).max() * 25**2 / 10
    )


def test_a_chunk_whose_time_is_past_is_dropped():
    far = [turned(j1=2.0)] * 50
    assert joined(far, far[:25], lead=0.5)[1].leg is not None
    assert joined(far, far[:25], lead=1.0)[1].leg is None and joined(far, far, lead=5.0)[1].leg is None


def test_a_leg_that_differs_from_the_running_one_cannot_take_over():
    running, joining = joined([turned(j1=1.0)] * 50, [turned(j2=0.5)] * 50)
    old, new, at = running.leg.trajectory(NAMES), joining.leg.trajectory(NAMES), running.leg.time_of(joining.first_knot)
    nudged = new.but(velocities=(new.velocities[0] + 1e-9, *new.velocities[1:]))
    slower = new.but(times=tuple(1.001 * time for time in new.times))
    for start, other in (
        (at + 0.04, new),
        (at + 0.001, new),
        (at, nudged),
        (at, slower),
        (at, new.but(accelerations=())),
    ):
        with pytest.raises(Refusal, match="discontinuity"):
            shared_seconds(old, start, other)


def test_a_joining_leg_is_judged_to_its_stop_and_starts_no_arm_from_rest():
    _, joining = joined([turned(j1=0.3)] * 50, [turned(j1=1.5)] * 50)
    chunk, book = chunk_of(joining, joins=True), Certificates(BODIES)
    post = thing(
        "post",
        "sphere",
        (0.02,),
        BODIES.kinematics.tool_pose(np.append(joining.leg.control[-1], 0))[:3, 3] + [0, 0, 0.06],
    )
    assert not verify_chunk(BODIES, AT_REST, chunk).violations
    assert codes(verify_chunk(BODIES, snapshot_of(BODIES, [post]), chunk).violations) == {"scene_collision"}
    assert codes(verify_chunk(BODIES, AT_REST, chunk.but(joins=False)).violations) >= {"discontinuity", "not_at_rest"}
    cut = {name: getattr(chunk.trajectory, name)[:70] for name in ("positions", "velocities", "accelerations")}
    unstopped = chunk.but(trajectory=chunk.trajectory.but(times=chunk.trajectory.times[:10], **cut))
    assert codes(verify_chunk(BODIES, AT_REST, unstopped).violations) == {"not_at_rest"}
    for certified, under_way in ((chunk, False), (chunk.but(joins=False), True)):
        with pytest.raises(Refusal, match="not_permitted"):
            book.redeem(book.issue(certified, AT_REST), AT_REST, under_way)
    with pytest.raises(Refusal, match="scene has changed"):
        book.redeem(book.issue(chunk, AT_REST), snapshot_of(BODIES, [post]), under_way=True)


def test_a_joining_leg_gets_no_allowance_to_creep_inside_a_margin():
    low, high = posture_at(BODIES, 0.4, 0.0, 0.0115), posture_at(BODIES, 0.4, 0.0, 0.03)
    snapshot, away = snapshot_of(BODIES, [TABLE.but(touchable=False)], low), move_chunk(BODIES, [0, 4], [low, high])
    assert not verify_chunk(BODIES, snapshot, away).violations
    assert codes(verify_chunk(BODIES, snapshot, away.but(joins=True)).violations) == {"scene_collision"}


def test_the_planner_rolls_a_policy_out_with_its_grips():
    there = turned(j1=0.8)

    def infer(call):
        """Goes there, closes the gripper, and comes back."""
        closed, arrived = call.state.gripper_width < 0.01, np.abs(call.state.positions - there).max() < 0.01
        return actions([READY if closed else there] * 30, [0.0 if closed or arrived else 0.08] * 30)

    def rolled_out(**asked):
        return plan_actions(
            BODIES, [Subgoal(skill="policy", policy=Policy(folder="", **asked))], AT_REST, 0.5, (), infer
        )

    out, grip, back = rolled_out()
    assert out.trajectory.positions[-7:] == pytest.approx(there, abs=0.01) and grip.width == 0.0
    assert back.trajectory.positions[-7:] == pytest.approx(READY, abs=0.002)
    speeds = np.array(out.trajectory.velocities[::7])
    assert (speeds[2 : np.flatnonzero(np.array(out.trajectory.positions[::7]) < 0.75)[-1]] > 0.1).all()
    with pytest.raises(Refusal, match="from its goal"):
        rolled_out(goal=(0.0, -0.5, 0.5))
