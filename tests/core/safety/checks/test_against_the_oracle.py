"""A slice of `./run bench safety`, and what it implies for each check."""

from functools import cache

import numpy as np
import pytest

from mcp_robot.kernels.rnea import TORQUES
from mcp_robot.model.zmp import Balance
from mcp_robot.safety.verifier import verify
from mcp_robot.safety.verifier.checks import CHECKS, stability, tool_speed, torque, workspace
from mcp_robot.safety.verifier.motion import Motion
from tests.harness.oracle import judge
from tests.harness.oracle.cases import FAMILIES, case_of
from tests.harness.oracle.trial import for_the_verifier, trial_of

SEEDS = range(8 * len(FAMILIES))
# The oracle has its own copy of these rules. Any other check is held by its own tests alone.
JUDGED = {
    "acceleration_limit",
    "self_collision",
    "scene_collision",
    "contact_force",
    "discontinuity",
    "grip_force",
    "position_limit",
    "pushing",
    "not_at_rest",
    "unstable",
    "tool_speed_limit",
    "torque_limit",
    "velocity_limit",
    "workspace",
}


@cache
def trials():
    return [trial_of(seed) for seed in SEEDS]


@pytest.mark.long
def test_nothing_unsafe_is_certified_and_nothing_clear_is_refused():
    assert [trial for trial in trials() if trial.wrongly_certified or trial.wrongly_refused] == []
    assert {check.name for check in CHECKS} >= JUDGED
    assert 0.35 < np.mean([bool(trial.broken) for trial in trials()]) < 0.65
    assert sum(not trial.refused for trial in trials()) > len(SEEDS) / 3


@pytest.mark.long
@pytest.mark.parametrize(
    "check", [check for check in CHECKS if check.name in JUDGED], ids=lambda check: type(check).__name__
)
def test_without_any_one_check_something_unsafe_is_certified(check, monkeypatch):
    rule = {"contact_force": "force_limit"}.get(check.name, check.name)
    suspects = [trial for trial in trials() if trial.broken == {rule}]
    monkeypatch.setattr(verify, "CHECKS", [other for other in CHECKS if other is not check])
    assert any(not verify.verify_chunk(*for_the_verifier(case_of(trial.seed))).violations for trial in suspects)


@pytest.mark.parametrize(
    "seed",
    [
        seed
        for seed in SEEDS
        if FAMILIES[seed % len(FAMILIES)].__name__
        in ("torque_limit", "tool_speed_limit", "acceleration_limit", "unstable")
    ],
)
def test_sampled_checks_err_by_less_than_a_tenth_of_their_margins(seed):
    case = case_of(seed)
    motion = Motion(*for_the_verifier(case))
    robot, (forces, places, velocities) = motion.robot, judge.dynamics(case.rig, *judge.samples(case))
    torques = motion.dynamics[:, TORQUES:][:, motion.group.joint_columns]
    errors = np.abs(torques).max(axis=0) - np.abs(forces[:, case.rig.dofs]).max(axis=0)
    assert (np.abs(errors) < torque.SAMPLING_MARGIN / 10 * robot.group().torque).all()
    positions, speeds = motion.tool_track
    assert speeds.max() == pytest.approx(
        np.linalg.norm(velocities, axis=1).max(), abs=tool_speed.SAMPLING_MARGIN / 10 * robot.group().arm.tool_speed
    )
    assert positions.max(axis=0) == pytest.approx(places.max(axis=0), abs=workspace.SAMPLING_MARGIN / 10)
    if robot.stance:
        balance = Balance(motion.inertias, robot.stance)
        score = balance.scores(balance.reactions(motion.dynamics)).min()
        assert score == pytest.approx(judge.stability(case.rig, forces).min(), abs=stability.SAMPLING_MARGIN / 10)
