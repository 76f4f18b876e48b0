"""What the fingers and the wrench tell the world model."""

import numpy as np
import pytest

from mcp_robot.contracts.calls import GetSnapshot
from mcp_robot.model.reading import Reading
from mcp_robot.safety.verifier.verify import verify_chunk
from mcp_robot.world.grasp_estimation import Squeeze, least_grip
from mcp_robot.world.world_model import WorldModel
from tests.core.safety.checks.support import TABLE, posture_at
from tests.support.core import bodies_of, grip_chunk, plan_of, thing
from tests.support.objects import at, refused, to_pose

BLOCK = thing("block", "box", (0.04, 0.04, 0.04), (0.5, 0.0, 0.02), graspable=True)


class Hand:
    """Readings of a tool that points down above the block's place. The wrench has an offset, as a real one does."""

    def __init__(self, *operators, agents=()):
        self.bodies = bodies_of()
        self.model = WorldModel(self.bodies, [TABLE, *operators])
        for item in agents:
            self.model.add(item)

    def at(self, z, width=0.04, grip=5.0, pull=0.0, y=0.0, speed=0.0):
        positions, wrench = posture_at(self.bodies, 0.5, y, z), np.array([0.0, 0.0, 1.5 - pull, 0.0, 0.0, 0.0])
        reading = Reading(0, positions, np.zeros(7), width, speed, grip, wrench, self.bodies.robot.profile.base_frame)
        return self.model.snapshot(reading, {})

    def grasp(self):
        self.at(0.02, 0.08, 0.0)
        return self.at(0.02)


@pytest.mark.parametrize("real", [0.03, 0.1, 0.4])
def test_a_declared_mass_is_replaced_by_the_weight_once_the_object_hangs(real):
    hand = Hand(agents=[BLOCK.but(weighed=True)])
    grasped = hand.grasp()
    assert grasped.robot.supported and not grasped.held_object.weighed
    lifted = hand.at(0.025, pull=real * 9.81)
    assert lifted.held_object.weighed and not lifted.robot.supported
    assert lifted.held_object.mass == pytest.approx(real, abs=0.001)
    assert hand.at(0.025, pull=real * 9.81 + 0.1).held_object == lifted.held_object


@pytest.mark.parametrize(("real", "believed"), [(0.03, 0.1), (0.4, 0.4)])
def test_the_operators_mass_can_only_turn_out_larger(real, believed):
    (hand := Hand(BLOCK)).grasp()
    assert hand.at(0.1, pull=real * 9.81).held_object.mass == pytest.approx(believed, abs=0.001)


@pytest.mark.parametrize(("pull", "is_supported"), [(0.98, False), (0.8, False), (0.0, True), (-5.0, True)])
def test_a_support_is_felt_when_it_takes_the_weight(pull, is_supported):
    (hand := Hand(BLOCK)).grasp()
    hand.at(0.1, pull=0.98)
    assert hand.at(0.02, y=0.1, pull=pull).robot.supported == is_supported
    assert not hand.at(0.03, y=0.1, pull=0.98).robot.supported


def test_fingers_that_stop_on_something_of_another_size_squeeze_it_until_they_open():
    hand = Hand(agents=[BLOCK.but(size=(0.04, 0.061, 0.04))])
    state = hand.grasp().robot
    assert (state.held, state.squeezing) == (None, True)
    assert hand.at(0.02, speed=0.003).robot.squeezing
    assert not hand.at(0.02, 0.07, 0.0).robot.squeezing
    assert not hand.at(0.02, 0.0, 5.0).robot.squeezing


def test_fingers_open_on_something_unknown_only_where_they_were_seen_to_close_on_it():
    def verdict(snapshot, width, force=5.0):
        return [found.code for found in verify_chunk(hand.bodies, snapshot, grip_chunk(width, force)).violations]

    hand = Hand()
    assert verdict(hand.grasp(), 0.08) == []
    assert verdict(hand.at(0.3), 0.08) == ["unsupported"]
    (hand := Hand(BLOCK)).grasp()
    hand.at(0.3)
    hand.model.reset()
    assert verdict(forgotten := hand.at(0.3), 0.08) == verdict(forgotten, 0.0, 1.0) == ["unsupported"]
    assert "`release`" in refused(plan_of, hand.bodies, forgotten, to_pose(0.4, 0.0, 0.3)).message


def test_what_is_in_the_fingers_from_the_start_is_not_taken_to_rest_on_anything():
    state = Hand(at(BLOCK, 0.5, 0.0, 0.3)).at(0.3).robot
    assert (state.held, state.supported) == ("block", False)


@pytest.mark.parametrize(("commanded", "is_squeezing"), [(0.0, True), (0.04, False)])
def test_a_gripper_that_reports_no_force_squeezes_if_it_stops_short(commanded, is_squeezing):
    (hand := Hand()).model.note(GetSnapshot(commanded_width=commanded))
    assert hand.at(0.02, grip=None).robot.squeezing == is_squeezing


@pytest.mark.parametrize(
    ("commanded", "share", "is_jammed"), [(0.03, 0.3, True), (0.03, 0.9, False), (0.01, 0.3, False), (None, 0.3, False)]
)
def test_a_servo_that_was_stopped_while_it_pressed_lightly_is_jammed(commanded, share, is_jammed):
    group = bodies_of("so101").group
    (squeeze := Squeeze(group)).commanded_width = commanded
    reading = Reading(0, np.zeros(5), np.zeros(5), 0.03, 0.0, share * group.gripper.max_force, None, "base_link")
    assert squeeze.is_jammed(reading) == is_jammed


def test_a_servos_friction_is_no_grip():
    assert least_grip(bodies_of("so101").group.gripper) > 0.1 > least_grip(bodies_of().group.gripper)
