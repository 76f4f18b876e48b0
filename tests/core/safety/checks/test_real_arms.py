"""What only a real arm shows: it rests off its command, follows late, and reports untidily."""

import numpy as np
import pytest

from mcp_robot.contracts.planning import Subgoal, Trajectory
from mcp_robot.controllers.bunching import Bunching
from mcp_robot.description.collision_loader import load_collision_model
from mcp_robot.description.profile_generator.tracking_identification import measure_following
from mcp_robot.description.robot_loader import LoadedRobot
from mcp_robot.model.geometry.curve import Curve
from mcp_robot.model.geometry.trajectories import beginning_at
from mcp_robot.model.reading import Reading
from mcp_robot.safety.execution.controller_progress import ControllerProgress, Feedback
from mcp_robot.safety.verifier.motion import Motion
from mcp_robot.world.perception.frame_stamps import FrameStamps
from tests.support.core import CONFIG, READY, plan_of, snapshot_of

OFFSET = 0.0008


@pytest.fixture(scope="module")
def bodies():
    return load_collision_model(LoadedRobot(CONFIG / "robots" / "panda.yaml", latency=0.2))


def resting(bodies, offset):
    snapshot = snapshot_of(bodies, positions=READY + offset)
    return snapshot.but(robot=snapshot.robot.but(commanded=tuple(READY.tolist())))


def sent(bodies, snapshot, step):
    (chunk,) = plan_of(bodies, snapshot, dict(step)).chunks
    start = Motion(bodies, snapshot, chunk).start[:-1]
    return np.reshape(beginning_at(chunk.trajectory, start, 0.0 * start).positions, (-1, 7))


@pytest.mark.parametrize(("offset", "kept"), [(OFFSET, 0.0), (0.01, 0.01)])
def test_a_move_goes_on_from_the_command_unless_the_arm_has_not_reached_it(bodies, offset, kept):
    step = Subgoal(skill="move_to_joints", joint_names=("panda_joint1",), joint_positions=(0.3,))
    points = sent(bodies, resting(bodies, offset), step)
    assert points[0] == pytest.approx(READY + kept, abs=1e-6)
    assert points[:, 1:] == pytest.approx(np.tile(READY[1:] + kept, (len(points), 1)), abs=1e-6)


def test_a_given_trajectory_that_begins_at_the_measured_state_is_led_into(bodies):
    rows = np.array([READY + OFFSET, READY + 0.1])
    given = Trajectory(joint_names=bodies.group.joint_names, times=(0.0, 1.0), positions=tuple(rows.ravel().tolist()))
    points = sent(bodies, resting(bodies, OFFSET), Subgoal(skill="follow_trajectory", trajectory=given))
    assert points == pytest.approx(np.vstack([READY, rows]), abs=1e-6)


def progress_of(bodies):
    times, ends = np.array([0.0, 100.0]), np.array([np.zeros(8), np.ones(8)])
    return ControllerProgress(bodies.group, Curve.hermite(times, ends, 0.0 * ends, None), Feedback(0, 0.0))


@pytest.mark.parametrize("torn", [0, 1, 2, 9])
@pytest.mark.parametrize("by", [-0.03, -0.002, 0.002, 0.01, 0.03])
def test_one_report_whose_stamp_and_time_are_apart_is_no_overspeed_and_no_ground_for_braking(bodies, torn, by):
    progress = progress_of(bodies)
    for index in range(14):
        progress.report(Feedback(index * 50_000_000, index * 0.05 + by * (index == torn)))
        assert not progress.too_fast()
        if index > 2 and (latest := progress.latest()):
            (stamp_ns, seconds), rate = latest
            assert rate == 1.0 and seconds == pytest.approx(stamp_ns / 1e9, abs=0.0021)
    assert progress.latest()


def test_a_scaling_above_one_shows_within_four_reports(bodies):
    progress = progress_of(bodies)
    for index in range(4):
        progress.report(Feedback(index * 50_000_000, index * 0.06))
    assert [violation.value for violation in progress.too_fast()] == [pytest.approx(1.2)]


@pytest.mark.parametrize(("every", "state_ticks", "leaps"), [(1, 1, False), (1, 3, False), (2, 1, False), (5, 1, True)])
def test_commands_that_reach_the_arm_in_bunches_are_seen_in_its_motion(bodies, every, state_ticks, leaps):
    bunching, seen = Bunching(bodies.group), []
    for tick in range(40):
        heard = tick // state_ticks * state_ticks
        reading = Reading(heard * 10_000_000, READY + 0.01 * (heard // every * every), np.zeros(7))
        seen.append(bunching.has_leapt(reading, READY + 0.01 * (tick + 1)))
    assert any(seen) == leaps


def test_a_shared_lag_becomes_the_delay_and_only_the_rest_the_tracking():
    times = np.arange(0.0, 6.0, 0.002)

    def arm(lags, offset=0.0):
        return np.column_stack([0.1 * np.sin(3 * np.clip(times - lag - 1, 0, np.pi)) ** 2 for lag in lags]) + offset

    alike = measure_following(times, arm([0, 0, 0]), arm([0.04] * 3, 0.002), 0.002)
    assert alike.lags == pytest.approx(0.04) and 0.06 <= alike.delay <= 0.08
    assert (alike.tracking.at_rest, alike.tracking.per_speed) == pytest.approx((0.003, 0.001), abs=2e-4)
    unlike = measure_following(times, arm([0, 0, 0]), arm([0.04, 0.04, 0.06]), 0.002)
    assert unlike.delay >= 0.09 and unlike.tracking.at_rest + 0.3 * unlike.tracking.per_speed >= 0.3 * 0.02


@pytest.mark.parametrize("early", [0.0, 0.3, 0.97, -0.5])
def test_frames_that_are_stamped_early_are_put_on_the_joints_clock(early):
    stamps, rng = FrameStamps(), np.random.default_rng(0)
    taken = 5.0 + np.arange(60) / 30
    came = taken + 0.03 + rng.exponential(0.005, 60)
    corrected = [
        stamps.corrected(round((t - early) * 1e9), round(c * 1e9)) / 1e9 for t, c in zip(taken, came, strict=True)
    ]
    assert corrected == pytest.approx(taken, abs=0.02) and stamps.is_off == bool(early)
    assert np.diff(corrected) == pytest.approx(1 / 30)
