"""An approval that nobody gives."""

import pytest

from tests.support.approval import nothing_moves, person

pytestmark = pytest.mark.long
OPTIONS = "--mode", "kinematic", "--approve-all", "--approval-timeout", 1, "--approver", "operator"


def test_silence_is_no_and_the_operator_can_keep_the_answer_from_clients(stack):
    with person(stack, "auto") as agent, nothing_moves(stack):
        result = agent("move_to_joints", positions={"panda_joint1": 0.01}, speed=0.05)
        result = agent("wait_for", id=result["id"])
        assert "counts as no" in result["violations"][0]["message"] and not agent.questions
