import numpy as np
import pytest

from mcp_robot.description.scene_file import load_scene
from mcp_robot_control.trajectory_controller import ArmGoal, TrajectoryPoint
from mcp_robot_twin.physics import PhysicsSimulation
from tests.core.safety.checks.support import judge, margin, only, turned
from tests.support.core import CONFIG, READY, bodies_of, codes

REST = np.zeros((2, 9))


@pytest.fixture
def talos():
    return bodies_of("talos")


def lean(talos):
    standing = np.array(talos.robot.group().named_targets["ready"])
    return [standing, turned(standing, j2=0.72)]


def hips_after_playing(talos, seconds):
    """The height of the base after the lean goes straight to the simulator, past the verifier."""
    simulation = PhysicsSimulation(talos.robot, load_scene(CONFIG / "scenes" / "empty.yaml", talos.robot))
    simulation.reset()
    points = [
        TrajectoryPoint(time, positions, REST[0], REST[0])
        for time, positions in zip((0.0, seconds), lean(talos), strict=True)
    ]
    simulation.arm().trajectory_controller.start(
        ArmGoal(list(talos.robot.group().joint_names), points, REST[0], REST[0]), *simulation.arm().state()
    )
    simulation.advance(round((seconds + 3) * 1e9))
    return simulation.data.qpos[2]


def test_a_slow_lean_is_certified_and_leaves_it_standing(talos):
    assert margin(judge(talos, [0, 5], lean(talos), REST, REST), "unstable").value > 0.15
    assert abs(hips_after_playing(talos, 5.0)) < 0.005


def test_the_same_lean_done_fast_is_refused_and_would_topple_it(talos):
    assert "unstable" in codes(judge(talos, [0, 0.5], lean(talos), REST, REST).violations)
    assert hips_after_playing(talos, 0.5) < -0.5


def test_the_refusal_says_how_much_slower_is_stable(talos):
    violation = only(judge(talos, [0, 0.7], lean(talos), REST, REST), "unstable")
    assert violation.value < 0.4 <= violation.limit
    assert margin(judge(talos, [0, 0.7 * violation.slow_by], lean(talos), REST, REST), "unstable").value < 0.05


def test_a_fixed_base_reports_the_check_as_not_applicable(panda):
    reported = margin(judge(panda, [0, 1], [READY, turned(j1=0.1)]), "unstable")
    assert reported.value is None and "not applicable" in reported.where
