"""What is left of a plan that was cut short, mapped again and verified from where it was cut."""

from functools import cache

import numpy as np
import pytest

from mcp_robot.contracts.calls import MapMotion, Verify
from mcp_robot.contracts.execution import Outcome
from mcp_robot.contracts.violations import Refusal
from mcp_robot.model.prediction import after, followed_curve, with_joints_at, with_object_shifted, with_robot
from mcp_robot.planning.local import local_pipeline
from mcp_robot.planning.resuming import actions_left
from tests.core.safety.checks.support import turned
from tests.support.core import READY, after_plan, bodies_of, move_chunk, plan_of, scene_objects, snapshot_of
from tests.support.vehicles import hovering, standing

PANDA, TIAGO, DRONE = bodies_of(), bodies_of("tiago"), bodies_of("quadrotor")


@cache
def into_the_bin():
    return plan_of(PANDA, snapshot_of(PANDA, scene_objects(PANDA)), "put the cube in the bin")


def step(plan, word):
    return next(ordinal for ordinal, chunk in enumerate(plan.chunks) if chunk.action.summary.startswith(word))


def cut(bodies, plan, ordinal, share=0.5, there=None):
    """The outcomes and the state, if the plan is stopped that far into a chunk, or else `there`."""
    outcomes = [
        Outcome(chunk_id=chunk.chunk_id, status="succeeded", state=after_plan(bodies, plan, number).robot)
        for number, chunk in enumerate(plan.chunks[:ordinal], 1)
    ]
    now, chunk = there or after_plan(bodies, plan, ordinal), plan.chunks[ordinal]
    if chunk.trajectory:
        now = with_joints_at(
            bodies, now, followed_curve(bodies.group, now, chunk).at_each(np.array([share * chunk.duration]))[0, :-1]
        )
    elif share == 1.0:
        now = after(bodies, now, chunk)
    return [*outcomes, Outcome(chunk_id=chunk.chunk_id, status="stopped", state=now.robot)], now


def resumed(bodies, plan, outcomes, now):
    """The state at the end."""
    pipeline, actions = local_pipeline(bodies), actions_left(bodies.robot, plan, outcomes, now)
    mapped = pipeline.map_motion(MapMotion(plan_id=plan.plan_id, chunks=actions, snapshot=now))
    assert mapped.violations == () == pipeline.verify(Verify(chunks=mapped.chunks, snapshot=now)).violations
    return after_plan(bodies, plan.but(snapshot=now, chunks=mapped.chunks))


def assert_ends_as_planned(plan, end):
    planned = after_plan(PANDA, plan)
    assert end.robot.held is None
    assert end.find("cube").pose.position == pytest.approx(planned.find("cube").pose.position, abs=1e-4)
    assert end.robot.tool_pose.position == pytest.approx(planned.robot.tool_pose.position, abs=1e-4)


@pytest.mark.parametrize("share", [0.5, 1.0])
def test_a_task_ends_as_planned_wherever_it_was_stopped(share):
    plan = into_the_bin()
    for ordinal in range(len(plan.chunks)):
        assert_ends_as_planned(plan, resumed(PANDA, plan, *cut(PANDA, plan, ordinal, share)))


def test_a_free_move_goes_on_from_anywhere():
    plan = into_the_bin()
    outcomes, now = cut(PANDA, plan, step(plan, "carry"))
    assert_ends_as_planned(plan, resumed(PANDA, plan, outcomes, with_joints_at(PANDA, now, READY)))


@pytest.mark.parametrize("word", ["reach", "release"])
def test_a_line_or_a_grip_goes_on_only_where_it_was_cut_short(word):
    plan = into_the_bin()
    outcomes, now = cut(PANDA, plan, step(plan, word))
    with pytest.raises(Refusal, match=r"stale_state.*Go back with move_to_joints") as refused:
        actions_left(PANDA.robot, plan, outcomes, with_joints_at(PANDA, now, READY))
    assert f"'panda_joint1': {now.robot.positions[0]}" in str(refused.value)


@pytest.mark.parametrize(
    ("word", "change", "cause"),
    [
        ("approach", lambda now: with_object_shifted(now, "cube", np.array([0.03, 0, 0])), "cube has moved"),
        ("carry", lambda now: with_object_shifted(now, "bin", np.array([0.05, 0, 0])), "bin has moved"),
        ("carry", lambda now: with_robot(now, held=None), "holds nothing"),
    ],
)
def test_the_rest_is_refused_once_what_it_handles_has_changed(word, change, cause):
    plan = into_the_bin()
    outcomes, now = cut(PANDA, plan, step(plan, word))
    with pytest.raises(Refusal, match=f"stale_state.*{cause}"):
        actions_left(PANDA.robot, plan, outcomes, change(now))


def test_given_points_are_followed_from_their_start_or_not_at_all():
    given = move_chunk(PANDA, [0, 3], [READY, turned(j1=0.5)]).trajectory
    plan = plan_of(PANDA, snapshot_of(PANDA), {"skill": "follow_trajectory", "trajectory": given})
    assert resumed(PANDA, plan, *cut(PANDA, plan, 0, 0.0)).robot.positions[0] == pytest.approx(0.5)
    with pytest.raises(Refusal, match=r"discontinuity.*given points"):
        actions_left(PANDA.robot, plan, *cut(PANDA, plan, 0))


@pytest.mark.parametrize(
    ("bodies", "words", "ordinal", "place", "goal"),
    [
        (TIAGO, "go to 3, -1", 0, (0.4, -0.1, 0, 0.3), (3, -1, 0)),
        (DRONE, "take off to 2 m and fly to -1, 0", 0, (0, 0, 1.2, 0), (-1, 0, 2)),
        (DRONE, "take off to 2 m and fly to -1, 0 and land", 1, (-0.5, 0, 2, 0), (-1, 0, 0)),
        (DRONE, "take off to 2 m and land", 1, (0, 0, 1.2, 0), (0, 0, 0)),
    ],
)
def test_a_vehicle_goes_on_from_where_it_is(bodies, words, ordinal, place, goal):
    plan = plan_of(bodies, standing(bodies, battery=1.0), words)
    there = (hovering if bodies is DRONE else standing)(bodies, place)
    end = resumed(bodies, plan, *cut(bodies, plan, ordinal, there=there))
    assert end.robot.vehicle.pose.position == pytest.approx(goal, abs=0.001)
