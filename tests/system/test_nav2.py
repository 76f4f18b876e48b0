"""The real Nav2 steers the twin's base through the filter. The twin's own navigator is put aside."""

import math

import pytest
import yaml
from action_msgs.msg import GoalStatus, GoalStatusArray
from rcl_interfaces.srv import SetParameters
from rclpy.parameter import Parameter

from mcp_robot.contracts.calls import Control
from mcp_robot.contracts.violations import Refusal
from mcp_robot.stack import endpoints
from mcp_robot_ros.qos import latched
from tests.support.hardware import LOOPBACK, PATIENT, ask, free_twin, restore
from tests.support.nav2 import nav2
from tests.support.needs import needs_package
from tests.support.stack import codes_of, eventually, running
from tests.support.vehicle_failover import has_come_to_rest, speed_of
from tests.support.vehicles import place, tiago_profile

pytestmark = [pytest.mark.long, pytest.mark.wall_clock, needs_package("nav2_bringup")]
STOCK_TOLERANCE = 0.25


@pytest.fixture(scope="module")
def beside_nav2(tmp_path_factory):
    folder, profile = tmp_path_factory.mktemp("nav2"), tiago_profile()
    profile["parts"][3] |= {"navigator": "stand_in/navigate_to_pose", "navigator_topic": "stand_in/cmd_vel"}
    (aside := folder / "twin.yaml").write_text(yaml.safe_dump(profile))
    with (
        free_twin(folder / "twin", "--robot", aside) as joining,
        running(folder / "stack", *joining, "--robot", "tiago", *PATIENT, **LOOPBACK) as stack,
        nav2(stack, folder, joining[-1]),
    ):
        yield stack


def set_tolerances(stack, value):
    names = (f"general_goal_checker.{axes}_goal_tolerance" for axes in ("xy", "yaw"))
    request = SetParameters.Request(parameters=[Parameter(name, value=value).to_parameter_msg() for name in names])
    results = ask(stack, SetParameters, "/controller_server/set_parameters", request).results
    assert all(result.successful for result in results)


@pytest.fixture
def stack(beside_nav2):
    set_tolerances(beside_nav2, 0.05)
    restore(beside_nav2)
    return beside_nav2


def test_the_stock_goal_tolerance_forbids_arming(stack):
    stack.ros.call(endpoints.DISARM, Control())
    set_tolerances(stack, STOCK_TOLERANCE)
    with pytest.raises(Refusal, match=r"general_goal_checker.xy_goal_tolerance = 0.25.*Give it 0.05"):
        stack.arm()


def test_it_arrives_around_the_crate(stack, agent):
    agent.do("navigate_to", x=3.0, y=0.0, speed=1.0, wait=180)
    assert math.dist(place(stack)[:2], (3.0, 0.0)) < 0.1 and stack.truth("crate").peak_force == 0.0


def test_it_arrives_at_the_default_speed_and_faces_as_it_was_told(stack, agent):
    agent.do("navigate_to", x=-1.0, y=-1.0, yaw=1.5, wait=180)
    assert place(stack) == pytest.approx([-1.0, -1.0, 0.0, 1.5], abs=0.1)


def test_a_stop_brakes_and_cancels_its_goal(stack, agent):
    statuses = []
    topic = "/navigate_to_pose/_action/status"
    stack.ros.create_subscription(GoalStatusArray, topic, lambda heard: statuses.append(heard.status_list), latched())
    run = agent("navigate_to", x=0.0, y=3.5, speed=1.0, wait=0)
    eventually(lambda: speed_of(stack) > 0.3, "it to drive")
    agent("stop")
    assert has_come_to_rest(stack) and agent("wait_for", id=run["id"])["outcomes"][0]["stop_method"] == "braked"
    eventually(lambda: statuses and statuses[-1][-1].status == GoalStatus.STATUS_CANCELED, "Nav2 to give up its goal")


def test_what_is_not_on_its_map_holds_the_base_back_and_is_named(stack, agent):
    agent.do("add_object", name="cart", shape="box", size=[1.0, 0.4, 1.0], position=[0.0, -1.5, 0.5])
    result = agent("navigate_to", x=0.0, y=-3.0, speed=1.0, wait=240)
    assert result["status"] == "failed" and "cart" in str(result["violations"]), result
    assert -1.0 < place(stack)[1] < -0.3


def test_a_goal_beyond_its_map_is_unreachable(stack, agent):
    assert codes_of(agent("navigate_to", x=4.55, y=0.0, wait=60)) == {"unreachable"}
