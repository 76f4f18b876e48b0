import pytest

from mcp_robot.learning.labels import achieved, asked
from mcp_robot.model.prediction import with_object_shifted
from tests.support.core import after_plan, bodies_of, plan_of, scene_objects, snapshot_of

BODIES = bodies_of()
BEFORE = snapshot_of(BODIES, scene_objects(BODIES))


def test_a_task_that_is_cut_short_is_labelled_with_how_far_it_got():
    plan = plan_of(BODIES, BEFORE, "put the cube in the bin")
    states = [after_plan(BODIES, plan, chunks) for chunks in range(1, len(plan.chunks) + 1)]
    labels = [achieved(BEFORE, state) for state in states]
    assert [label.goal for label in labels] == [state.robot.tool_pose.position for state in states]
    deeds = [label.task.rpartition("move the tool to")[0] for label in labels if "gripper" not in label.task]
    assert list(dict.fromkeys(deed for deed in deeds if deed)) == [
        "pick up the cube and ",
        "put the cube in the bin and ",
    ]


def test_a_reach_has_the_same_words_whether_it_was_asked_for_or_achieved():
    plan = plan_of(BODIES, BEFORE, {"skill": "move_to_pose", "position": (0.4, 0.0, 0.3)})
    assert achieved(BEFORE, after_plan(BODIES, plan)).task == asked(plan.request).task
    assert plan.chunks[-1].tool_goal == pytest.approx(asked(plan.request).goal, abs=1e-5)


def test_a_push_is_a_move_and_a_tremor_is_nothing():
    x, y, z = BEFORE.find("cube").pose.position
    pushed = with_object_shifted(BEFORE, "cube", [0.05, 0.0, 0.0])
    assert achieved(BEFORE, pushed).task == f"move the cube to [{x + 0.05:.3f}, {y:.3f}, {z:.3f}]"
    assert achieved(BEFORE, with_object_shifted(BEFORE, "cube", [0.001, 0.0, 0.0])) is None
