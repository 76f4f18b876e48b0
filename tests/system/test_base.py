"""A mobile base through MCP, judged from the simulator's own state."""

import math

import pytest

from mcp_robot.controllers.examples import examples_for
from tests.support.core import bodies_of
from tests.support.stack import codes_of, eventually
from tests.support.vehicles import place, tool_names, twist

pytestmark = pytest.mark.long
OPTIONS = ("--robot", "tiago", "--pace", 0)
SEEK = examples_for(bodies_of("tiago").group)["seek"].code


def is_at_rest(stack):
    return math.hypot(*stack.twin().vehicle.velocity) < 0.01


def test_it_arrives_around_an_obstacle_and_the_same_way_twice(stack, agent):
    ends = []
    for _ in range(2):
        agent.do("reset_scene")
        result = agent.do("navigate_to", x=3.0, y=0.0, yaw=1.0, speed=1.0)
        ends.append((result["plan_id"], result["command_digest"], stack.twin().vehicle))
    x, y, _, yaw = place(stack)
    assert math.hypot(x - 3.0, y) < 0.1 and yaw == pytest.approx(1.0, abs=0.1)
    assert stack.truth("crate").peak_force == 0.0 and is_at_rest(stack)
    assert ends[0] == ends[1]
    assert agent("get_pose")["position"] == pytest.approx(stack.twin().vehicle.pose.position, abs=1e-5)
    assert agent.objects()["crate"]["position"] == pytest.approx([1.5, 0.0, 0.3], abs=1e-5)


@pytest.mark.parametrize(
    ("goal", "code"), [((20.0, 0.0), "workspace"), ((-3.5, -3.5), "workspace"), ((1.5, 0.0), "scene_collision")]
)
def test_a_goal_beyond_the_fence_in_a_zone_or_in_an_object_moves_nothing(stack, agent, goal, code):
    before = stack.twin()
    result = agent("navigate_to", x=goal[0], y=goal[1])
    assert (result["status"], codes_of(result)) == ("rejected", {code})
    assert stack.twin() == before


def test_the_arm_reaches_out_at_rest_and_then_the_base_may_not_go(stack, agent):
    agent.do("navigate_to", x=0.3, y=1.0, yaw=2.0, speed=1.0)
    agent.do("move_to_named_target", target_name="extended")
    before = stack.twin()
    assert codes_of(agent("navigate_to", x=0.0, y=2.0)) == {"unstable"}
    assert stack.twin() == before
    agent.task("go to tucked, then go to (0, 2)")
    assert math.dist(place(stack)[:2], (0.0, 2.0)) < 0.1


def test_the_arm_sees_the_scene_from_where_the_base_is(agent):
    agent.task("go to the shelf", speed=1.0)
    result = agent("move_to_named_target", target_name="extended")
    assert codes_of(result) == {"scene_collision"} and "shelf" in result["violations"][0]["bodies"]


@pytest.mark.parametrize(
    ("fault", "code", "words"),
    [
        ("aborted_navigation", "no_path", "aborted, with error code 0"),
        ("false_success", "tracking_error", "from its goal"),
        ("blocked_joint", "tracking_error", "left its command"),
    ],
)
def test_what_goes_wrong_on_the_way_is_a_failure_at_rest(stack, agent, fault, code, words):
    stack.inject(fault, after=1.5)
    result = agent("navigate_to", x=-3.0, y=0.0, speed=1.0)
    assert (result["status"], codes_of(result)) == ("failed", {code}), result
    assert words in result["violations"][0]["message"] and is_at_rest(stack)


def test_a_navigator_that_runs_away_is_kept_from_the_crate(stack, agent):
    stack.inject("runaway_navigation")
    result = agent("navigate_to", x=3.0, y=0.0, speed=1.0)
    assert (result["status"], codes_of(result)) == ("failed", {"no_path", "scene_collision"})
    assert stack.truth("crate").peak_force == 0.0 and 0.7 < place(stack)[0] < 0.95


def test_it_stops_short_of_a_wall_that_only_the_agent_knows(stack, agent):
    agent.do("navigate_to", x=0.0, y=0.3, yaw=1.57, speed=1.0)
    wall = agent.do("add_object", name="glass", shape="box", size=[3, 0.02, 2], position=[0, 1.2, 1])["object"]
    assert wall["position"] == pytest.approx([0, 1.2, 1], abs=1e-5)
    result = agent("navigate_to", x=0.0, y=2.2, speed=1.0)
    assert result["status"] == "failed" and result["violations"][-1]["bodies"] == ["glass"]
    assert 0.6 < place(stack)[1] < 1.2 - 0.28 - 0.09


def test_a_controller_drives_it_and_its_run_is_recorded_and_replays(stack, agent):
    arguments = {"code": SEEK, "interface": "body_twist", "parameters": [1.5, 0.0], "max_duration": 4, "wait": 120}
    result = agent("deploy_controller", **arguments)
    assert result["stop_reason"] == "max_duration" and result["controller"]["clamps"]["scene_collision"] > 0
    assert stack.truth("crate").peak_force == 0.0 and place(stack)[0] > 0.7 and is_at_rest(stack)
    assert result["controller"]["trace"][-1]["position"][0] == pytest.approx(place(stack)[0], abs=0.05)
    episode = agent("list_episodes")["episodes"][-1]
    assert episode["id"] == result["id"] and episode["hindsight"]["task"].startswith("go to [0.")
    replayed = stack.operator("replay")
    assert replayed.returncode == 0, replayed.stdout + replayed.stderr


def test_stop_ends_a_controller_and_the_arm_may_not_take_over_from_it(stack, agent):
    assert agent("deploy_controller", code=twist(turn=0.5), interface="body_twist")["status"] == "running"
    eventually(lambda: stack.twin().vehicle.velocity[3] > 0.4, "it to turn")
    assert codes_of(agent("deploy_controller", code=twist(), interface="joint_velocity")) == {"not_at_rest"}
    assert agent("stop")["state"]["vehicle"]["turn_rate"] == pytest.approx(0.0, abs=0.01) and is_at_rest(stack)


def test_it_lists_the_tools_of_its_body(agent):
    names = tool_names(agent)
    assert {"navigate_to", "get_pose", "move_to_pose"} <= names and not {"takeoff", "go_to", "land", "locate"} & names
    assert "navigate_to" in agent("describe_robot")["skills"]
    assert codes_of(agent("submit_task", instruction="take off")) == {"unavailable"}
