"""The world model outlasts its process."""

from pathlib import Path

import numpy as np
import pytest

from mcp_robot.errors import ConfigError
from mcp_robot.world.world_store import WorldStore
from tests.core.world.test_grasp_estimation import BLOCK, Hand
from tests.support.core import thing

VASE = thing("vase", "cylinder", (0.2, 0.03), (0.4, 0.3, 0.1))


@pytest.fixture
def store(tmp_path):
    return WorldStore(tmp_path, "panda", "hardware", Path("desk.yaml"))


def restarted(store, hand, *operators):
    store.save(hand.model.beliefs(), hand.model.occupancy.cloud)
    (hand := Hand(*operators)).model.restore(*store.load("mcp-robot"))
    return hand


def moved_block():
    (hand := Hand(BLOCK, agents=[VASE])).grasp()
    hand.at(0.02, y=-0.2)
    hand.at(0.02, 0.08, 0.0, y=-0.2)
    return hand


def test_what_was_declared_moved_and_seen_is_known_again(store):
    (hand := moved_block()).model.occupancy.add(np.array([[0.3, -0.3, 0.05, 0.005]]))
    before, now = hand.at(0.3, 0.08, 0.0), restarted(store, hand, BLOCK).at(0.3, 0.08, 0.0)
    assert now == before and now.clutter and now.find("vase").added_by_agent
    assert now.find("block").pose.position == pytest.approx((0.5, -0.2, 0.02), abs=1e-4)


@pytest.mark.parametrize(("width", "held", "place"), [(0.04, "block", (0.5, 0.1, 0.3)), (0.08, None, (0.5, 0.0, 0.02))])
def test_what_was_held_is_held_again_or_has_fallen_where_it_was_last(store, width, held, place):
    (hand := Hand(agents=[BLOCK])).grasp()
    hand.at(0.1, pull=3.0)
    now = restarted(store, hand).at(0.3, width, 5.0 * bool(held), pull=3.0 * bool(held), y=0.1)
    assert now.robot.held == held and now.find("block").pose.position == pytest.approx(place, abs=1e-4)
    assert now.find("block").mass == pytest.approx(3.0 / 9.81, abs=0.001)


def test_an_object_that_the_operator_has_since_changed_is_where_the_file_has_it(store):
    edited = BLOCK.but(pose=BLOCK.pose.but(position=(0.6, 0.1, 0.02)))
    now = restarted(store, moved_block(), edited).at(0.3, 0.08, 0.0)
    assert now.find("block") == edited and now.find("vase")


def test_a_simulation_or_another_robot_has_a_file_of_its_own(store, tmp_path):
    restarted(store, moved_block(), BLOCK)
    for robot, mode in (("panda", "physics"), ("ur5", "hardware")):
        assert WorldStore(tmp_path, robot, mode, Path("desk.yaml")).load("mcp-robot") is None


def test_a_damaged_file_is_not_taken_for_an_empty_world(store):
    restarted(store, moved_block(), BLOCK)
    store.path.write_bytes(store.path.read_bytes()[:200])
    with pytest.raises(ConfigError, match="mcp-robot forget"):
        store.load("mcp-robot")
