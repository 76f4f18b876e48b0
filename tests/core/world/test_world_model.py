"""An object with no pose source is believed to be where the gripper left it."""

import numpy as np
import pytest

from mcp_robot.contracts.limits import MAX_OBJECTS
from mcp_robot.contracts.violations import Refusal
from mcp_robot.model.reading import Reading
from mcp_robot.world.world_model import WorldModel
from tests.core.safety.checks.support import TABLE, posture_at
from tests.support.core import READY, bodies_of, thing

BLOCK = thing("block", "box", (0.04, 0.04, 0.04), (0.5, 0.0, 0.02), graspable=True)


def seen(model, positions, width, force):
    return model.snapshot(Reading(0, positions, np.zeros(7), gripper_width=width, grip_force=force), {})


def test_it_is_held_only_while_both_pads_press_on_it_and_falls_when_let_go():
    bodies = bodies_of()
    model, at_block, elsewhere = (
        WorldModel(bodies, [TABLE, BLOCK]),
        posture_at(bodies, 0.5, 0.0, 0.02),
        posture_at(bodies, 0.4, 0.3, 0.3),
    )
    assert [seen(model, at_block, *grip).robot.held for grip in ((0.08, 0.0), (0.0, 5.0), (0.04, 0.0))] == [None] * 3
    assert seen(model, at_block, 0.04, 5.0).robot.held == "block"
    assert seen(model, elsewhere, 0.04, 5.0).find("block").pose.position == pytest.approx((0.4, 0.3, 0.3), abs=1e-5)
    released = seen(model, elsewhere, 0.08, 0.0)
    assert (released.robot.held, released.find("block").pose.position) == (
        None,
        pytest.approx((0.4, 0.3, 0.02), abs=1e-5),
    )
    model.reset()
    assert seen(model, READY, 0.08, 0.0).find("block") == BLOCK


def test_the_agent_cannot_declare_a_surface_touchable():
    model = WorldModel(bodies_of(), [])
    model.add(TABLE.but(pushable=True))
    added = seen(model, READY, 0.08, 0.0).find("table")
    assert (added.touchable, added.pushable, added.added_by_agent) == (False, False, True)


def test_a_scene_has_a_limit():
    model = WorldModel(bodies_of(), [BLOCK.but(name=f"block{index}") for index in range(MAX_OBJECTS)])
    with pytest.raises(Refusal, match="too_large"):
        model.add(BLOCK)
