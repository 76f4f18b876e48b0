"""The execution loop against the twin in process: whatever happens, the arm ends at rest and the outcome is true."""

import numpy as np
import pytest

from mcp_robot.contracts.calls import InjectFault
from mcp_robot.contracts.violations import Refusal, refusal
from mcp_robot.description.scene_file import load_scene
from mcp_robot.safety.monitors.tracking import TrajectoryMonitor
from tests.support.core import CONFIG, bodies_of, codes, grip_chunk, plan_of
from tests.support.one_chunk import ChunkRig

MOVE = {"skill": "move_to_joints", "joint_names": ("panda_joint1", "panda_joint3"), "joint_positions": (1.5, -0.8)}


def tabletop(exact=False):
    bodies = bodies_of("panda", exact)
    return ChunkRig(bodies.robot, bodies, load_scene(CONFIG / "scenes" / "tabletop.yaml", bodies.robot))


@pytest.fixture
def twin():
    return tabletop()


def do(twin, task, **options):
    """Returns the last outcome."""
    return [twin.run(chunk, **options) for chunk in plan_of(twin.bodies, twin.snapshot(), task).chunks][-1]


def joints(twin):
    return twin.simulation.arm().state()[0]


def is_at_rest(twin):
    return np.abs(twin.simulation.arm().state()[1]).max() < 1e-3


def with_fault(twin, fault, **details):
    twin.inject(InjectFault(fault=fault, after=0.5, **details))
    return do(twin, MOVE)


def assert_truthful(twin, outcome, code):
    assert (outcome.status, outcome.violations[0].code, outcome.stop_method) == ("failed", code, "braked")
    assert is_at_rest(twin) and 0.0 < joints(twin)[0] < 1.2
    assert outcome.state is None or outcome.state.positions == pytest.approx(joints(twin), abs=1e-5)


@pytest.mark.parametrize("exact", [False, True])
def test_a_task_is_carried_out(exact):
    assert do(twin := tabletop(exact), "put the cube in the bin").status == "succeeded"
    assert twin.simulation.object_pose("cube").position[:2] == pytest.approx((0.45, 0.3), abs=0.01)


@pytest.mark.parametrize("seconds", [0.0, 0.1, 0.5, 1.0])
def test_a_stop_brakes_on_the_path(twin, seconds):
    start, outcome = joints(twin), do(twin, MOVE, stop_at=seconds)
    assert (outcome.status, outcome.violations, outcome.stop_tick) == ("stopped", (), round(seconds / 0.02))
    shares = (joints(twin) - start)[[0, 2]] / [1.5, -0.8]
    assert outcome.stop_method == "braked" and is_at_rest(twin)
    assert shares[0] == pytest.approx(shares[1], abs=0.002) and shares[0] < 0.95


def test_a_stop_leaves_closing_fingers_where_they_are(twin):
    outcome = twin.run(grip_chunk(0.0, 10.0), stop_at=0.2)
    assert (outcome.status, outcome.stop_method) == ("stopped", "held") and 0.02 < outcome.state.gripper_width < 0.075


@pytest.mark.parametrize(
    ("fault", "details", "strays"),
    [
        ("lag", {"seconds": 0.05}, {"panda_joint1", "panda_joint3"}),
        ("lag", {"seconds": 2.0}, {"panda_joint1", "panda_joint3"}),
        ("blocked_joint", {"joint": "panda_joint3"}, {"panda_joint3"}),
        ("false_success", {}, {"panda_joint1", "panda_joint3"}),
    ],
)
def test_an_arm_that_does_not_follow_is_stopped(twin, fault, details, strays):
    assert_truthful(twin, outcome := with_fault(twin, fault, **details), "tracking_error")
    *strayed, remaining = outcome.violations
    assert strays <= {violation.joint for violation in strayed}
    assert all(0.5 <= violation.time <= 0.56 for violation in strayed)
    assert remaining.value == pytest.approx(1.5 - joints(twin)[0], abs=1e-4)
    twin.inject(InjectFault(fault="none"))
    assert do(twin, MOVE).status == "succeeded"


def test_without_joint_states_the_arm_is_braked_and_no_state_is_claimed(twin):
    assert_truthful(twin, outcome := with_fault(twin, "silence"), "stale_state")
    assert outcome.state is None and "no sensor confirms" in outcome.violations[-1].message


def test_an_arm_that_is_sped_up_in_mid_move_is_held(twin):
    outcome = with_fault(twin, "speed_scaling", size=1.5)
    assert (outcome.status, outcome.violations[0].code, outcome.stop_method) == ("failed", "velocity_limit", "held")
    assert is_at_rest(twin)


def test_an_unexpected_force_stops_the_arm(twin):
    assert_truthful(twin, outcome := with_fault(twin, "bump"), "force_limit")
    assert outcome.violations[0].value == pytest.approx(30.0, abs=0.5)


def test_a_lost_grasp_stops_the_arm(twin):
    do(twin, "pick up the cube")
    assert_truthful(twin, outcome := with_fault(twin, "slip"), "grasp_failed")
    assert outcome.state.held is None and twin.simulation.object_pose("cube").position[2] < 0.05


def test_a_monitor_that_raises_stops_the_arm(twin, monkeypatch):
    def check(_, time, reading):
        if time > 0.5:
            raise refusal("unavailable", "The monitor is broken.")
        return []

    monkeypatch.setattr(TrajectoryMonitor, "check", check)
    assert_truthful(twin, do(twin, MOVE), "unavailable")


def test_what_the_verifier_refuses_is_never_sent(twin):
    with pytest.raises(Refusal) as refused:
        twin.run(grip_chunk(0.0, 1000.0))
    assert (
        codes(refused.value.violations) == {"force_limit"}
        and not twin.simulation.arm().gripper_controller.goals_accepted
    )
