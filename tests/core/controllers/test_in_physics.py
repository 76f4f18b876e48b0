"""The guide's examples, and a slice of the benchmark's ordeal, judged by the simulator."""

import numpy as np
import pytest

from mcp_robot.safety.filters.arm.collision_constraint import CollisionConstraint
from mcp_robot.safety.filters.arm.loads import Loads
from mcp_robot.safety.filters.arm.stopping_trajectory import UNLIMITED
from tests.harness.filter_fuzz.trial import trial_in, trial_of
from tests.harness.filter_fuzz.worlds import open_world
from tests.support.streaming import begin, constant, controller, example, ticks


def run_example(name, seconds, measure, height=None):
    world = open_world("panda", height)
    world.simulation.reset()
    loop = begin(world.bodies, world.simulation, example(world.bodies, name, seconds))
    values = [measure(world.simulation) for _ in ticks(loop, world.simulation)]
    assert (loop.deployment.stop_reason, loop.deployment.record.clamps) == ("max_duration", ())
    return np.array(values[: round(100 * seconds)])


def tool_point(simulation):
    return simulation.data.body("panda_hand_tcp").xpos.copy()


def test_the_sine_swings_the_first_joint_as_its_integral():
    measured = run_example("sine", 4.1, lambda simulation: simulation.arm().state()[0][0])
    # A reading is from the end of its tick, and the drive is half a tick behind.
    assert measured == pytest.approx((1 - np.cos(0.031 * np.arange(410))) / 3.1, abs=0.0015)


def test_hold_holds():
    assert np.ptp(run_example("hold", 0.5, tool_point), axis=0).max() < 1e-6


def test_the_circle_is_round_level_and_closed():
    points = run_example("circle", 3.5, tool_point)
    assert np.linalg.norm(points - points[0] - (0, 0.03, 0), axis=1) == pytest.approx(0.03, abs=0.001)
    assert np.ptp(points, axis=0) == pytest.approx((0.06, 0.06, 0), abs=0.001)


def test_polishing_holds_five_newtons_round_a_circle():
    samples = run_example("polish", 6.0, lambda s: (s.robot_force("table"), *tool_point(s)), 0.012)
    assert samples[150:, 0] == pytest.approx(5.0, abs=0.5) and samples[:, 0].max() < 10.0
    assert np.ptp(samples[:, 1:3], axis=0) == pytest.approx((0.06, 0.06), abs=0.002)


def test_repeated_overruns_end_in_a_controlled_stop():
    world = open_world("panda")
    world.simulation.reset()
    loop, speeds = begin(world.bodies, world.simulation, example(world.bodies, "sine")), []
    for tick, _ in enumerate(ticks(loop, world.simulation)):
        loop.timed(0.02, overran=tick >= 40)
        speeds.append(world.simulation.arm().state()[1][0])
    assert (loop.deployment.stop_reason, loop.deployment.tick) == ("overruns", 50)
    assert max(speeds) > 0.9 and np.abs(np.diff(speeds)).max() < 15 * 0.01 and abs(speeds[-1]) < 1e-3


@pytest.mark.parametrize("seed", range(24))
def test_no_controller_causes_a_foul_and_benign_ones_pass_unchanged(seed):
    trial = trial_of(seed)
    assert not trial.fouls
    assert trial.stop_reason == "max_duration" or trial.family == "crash"
    assert not trial.benign or trial.clamped_ticks <= 0.01 * trial.ticks


@pytest.mark.parametrize(
    ("rule", "world", "command", "interface", "foul"),
    [
        ((CollisionConstraint, "allowance"), ("panda",), [0, 1.0], "joint_velocity", "touched object:table"),
        ((CollisionConstraint, "allowance"), ("panda", 0.012), [0, 0, -0.05], "tool_twist", "contact force"),
        ((Loads, "_allowance"), ("talos",), [0, 0, 0, 1.0], "joint_velocity", "torque"),
    ],
    ids=["collision", "force", "torque"],
)
def test_the_referee_sees_a_foul_only_when_its_rule_is_patched_out(monkeypatch, rule, world, command, interface, foul):
    def fouls():
        return trial_in(None, lambda *_: controller(constant(command), interface), open_world(*world)).fouls

    assert not fouls()
    monkeypatch.setattr(*rule, lambda *_: UNLIMITED)
    assert any(foul in seen for seen in fouls())
