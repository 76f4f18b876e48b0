"""The fence binds the arm of a base, too."""

import math

import pytest

from mcp_robot.contracts.violations import Refusal
from mcp_robot.controllers.rehearsal import admitted, rehearse
from mcp_robot.safety.verifier.verify import verify
from tests.support.core import bodies_of, codes, plan_of
from tests.support.streaming import constant, controller
from tests.support.vehicles import standing

TIAGO = bodies_of("tiago")
FACING_IT, FACING_AWAY = (0, -4.527, 0, -math.pi / 2), (0, -4.527, 0, math.pi / 2)


def test_the_arm_does_not_reach_over_it():
    reach = plan_of(TIAGO, standing(TIAGO), "go to extended").chunks
    violations = verify(TIAGO, standing(TIAGO, FACING_IT), reach).violations
    assert codes(violations) == {"workspace"} and violations[0].bodies[1] == "the fence"
    with pytest.raises(Refusal, match="the fence") as raised:
        plan_of(TIAGO, standing(TIAGO, FACING_IT), "go to extended")
    assert codes(raised.value.violations) == {"workspace"}
    assert plan_of(TIAGO, standing(TIAGO, FACING_AWAY), "go to extended").chunks


def test_a_controller_does_not_either():
    def rehearsed(place):
        snapshot = standing(TIAGO, place, objects=(), posture="extended")
        return rehearse(TIAGO, snapshot, admitted(TIAGO, snapshot, controller(constant([0, -0.5])))).violations

    assert rehearsed((0, 0, 0, 0)) == ()
    (violation,) = rehearsed((0, -4.527, 0, 0))
    assert (violation.code, violation.bodies[1]) == ("workspace", "the fence")


def test_an_arm_that_is_beyond_it_may_come_back():
    assert plan_of(TIAGO, standing(TIAGO, FACING_IT, posture="extended"), "go to tucked").chunks
