"""A tracked cart crosses the way of a base and of a drone, which only their tracker can tell them."""

import pytest
import yaml

from tests.support.stack import codes_of, running
from tests.support.vehicles import place, twist

pytestmark = pytest.mark.long
CART = {"name": "cart", "shape": "box", "size": [0.4, 1.0, 1.0], "position": [2.0, -3.0, 0.5], "tf_frame": "cart"}


def with_a_cart(home, robot):
    (scene := home / "scene.yaml").write_text(yaml.safe_dump({"format": 1, "objects": [CART]}))
    return running(home, "--robot", robot, "--scene", scene, "--pace", 0)


def let_it_cross(stack, after):
    stack.inject("moved_object", joint="cart", size=3.0, after=after)


def assert_stopped_short(stack, result):
    assert result["status"] == "failed" and result["violations"][-1]["bodies"] == ["cart"], result
    assert stack.truth("cart").peak_force == 0.0 and 0.5 < place(stack)[0] < 1.6


def test_a_base_stops_short_of_it(tmp_path):
    with with_a_cart(tmp_path, "tiago") as stack:
        let_it_cross(stack, after=1.0)
        assert_stopped_short(stack, stack.agent("navigate_to", x=3.0, y=0.0, speed=1.0))
        stack.agent.do("reset_scene")
        let_it_cross(stack, after=1.0)
        result = stack.agent("deploy_controller", code=twist(0.7), interface="body_twist", max_duration=3, wait=120)
        assert result["controller"]["clamps"]["scene_collision"] > 0 and stack.truth("cart").peak_force == 0.0


def test_a_drone_neither_flies_into_it_nor_lands_on_it(tmp_path):
    with with_a_cart(tmp_path, "quadrotor") as stack:
        agent = stack.agent
        agent.do("takeoff", altitude=1.0, speed=1.0)
        let_it_cross(stack, after=0.5)
        assert_stopped_short(stack, agent("go_to", x=4.0, y=0.0, z=1.0, speed=0.3))
        agent.do("go_to", x=2.0, y=3.0, z=5.0, speed=1.0)
        # A fault counts from the next flight, and this one is over by then.
        let_it_cross(stack, after=4.0)
        agent.do("go_to", x=2.0, y=3.0, z=4.9, speed=1.0)
        result = agent("land")
        assert (result["status"], codes_of(result)) == ("failed", {"scene_collision"})
        assert stack.truth("cart").peak_force == 0.0 and stack.twin().vehicle.airborne
