"""A drone through MCP, judged from the simulator's own state."""

import math

import pytest

from tests.support.stack import codes_of, eventually
from tests.support.vehicles import place, tool_names, twist

pytestmark = pytest.mark.long
OPTIONS = ("--robot", "quadrotor", "--pace", 0)


@pytest.fixture(autouse=True)
def _no_fault_outlasts_its_test(module_stack):
    yield
    module_stack.inject("none")


def is_down(stack):
    state = stack.twin().vehicle
    return not (state.airborne or state.motors_on) and abs(state.pose.position[2]) < 0.01


def is_holding(stack):
    state = stack.twin().vehicle
    return state.airborne and state.mode == "AUTO.LOITER" and math.hypot(*state.velocity) < 0.1


def test_it_takes_off_goes_round_a_mast_and_lands_and_the_same_way_twice(stack, agent):
    ends = []
    for _ in range(2):
        agent.do("reset_scene")
        agent.do("takeoff", altitude=2.0, speed=1.0)
        assert place(stack)[:3] == pytest.approx([0, 0, 2.0], abs=0.1) and is_holding(stack)
        agent.do("go_to", x=6.0, y=-3.75, z=2.5, yaw=-2.0, speed=1.0)
        assert place(stack) == pytest.approx([6.0, -3.75, 2.5, -2.0], abs=0.05) and is_holding(stack)
        assert agent("get_pose")["position"] == pytest.approx(place(stack)[:3], abs=1e-5)
        agent.do("land")
        ends.append(stack.twin().vehicle)
    assert is_down(stack) and place(stack)[:2] == pytest.approx([6.0, -3.75], abs=0.1)
    assert stack.truth("mast").peak_force == 0.0
    assert ends[0] == ends[1]


def test_an_instruction_is_flown_recorded_and_shown(stack, agent, tmp_path):
    result = agent.task("take off to 1 m, fly to 1, -1, 1.5 and land", speed=1.0)
    assert len(result["outcomes"]) == 3 and is_down(stack) and math.dist(place(stack)[:2], (1, -1)) < 0.1
    episode = agent("list_episodes")["episodes"][-1]
    assert (episode["id"], episode["status"], episode.get("lost")) == (result["id"], "succeeded", None)
    assert stack.operator("show", result["plan_id"], "--output", str(page := tmp_path / "page.html")).returncode == 0
    assert "speed, m/s" in page.read_text()
    assert agent.task("take off to 1 m")["status"] == "succeeded"


@pytest.mark.parametrize(
    ("tool", "arguments", "code", "words"),
    [
        ("go_to", {"x": 1, "y": 0, "z": 2}, "not_permitted", "take off first"),
        ("deploy_controller", {"code": twist(up=1)}, "not_permitted", "take off first"),
        ("land", {}, "not_permitted", "on the ground already"),
        ("takeoff", {"altitude": 6.5}, "workspace", "ceiling"),
        ("takeoff", {"altitude": -1}, "workspace", "ground"),
    ],
)
def test_on_the_ground_a_refusal_moves_nothing(stack, agent, tool, arguments, code, words):
    before = stack.twin()
    result = agent(tool, **arguments)
    assert (result["status"], codes_of(result)) == ("rejected", {code}) and words in result["violations"][0]["message"]
    assert stack.twin() == before


def test_in_the_air_a_refusal_moves_nothing(stack, agent):
    agent.do("takeoff", altitude=1.0, speed=1.0)
    before = stack.twin()
    for x, y, z in ((11, 0, 2), (0, 0, 7), (-8, 0, 2)):
        assert codes_of(agent("go_to", x=x, y=y, z=z)) == {"workspace"}
    assert codes_of(agent("go_to", x=4, y=-2.5, z=2)) == {"scene_collision"}
    assert stack.twin() == before


def test_a_mode_that_is_acknowledged_and_never_comes_is_a_failure(stack, agent):
    stack.inject("ignored_mode")
    result = agent("takeoff", altitude=1.0)
    assert (result["status"], codes_of(result)) == ("failed", {"unavailable"}) and is_down(stack)
    assert "OFFBOARD was acknowledged" in result["violations"][0]["message"]
    stack.inject("none")
    agent.do("takeoff", altitude=1.0, speed=1.0)
    stack.inject("ignored_mode")
    result = agent("land")
    assert result["status"] == "failed" and "AUTO.LAND was acknowledged" in result["violations"][0]["message"]
    assert is_holding(stack)


def test_a_pilot_keeps_it_until_the_operator_arms_again(stack, agent):
    agent.do("takeoff", altitude=1.0, speed=1.0)
    stack.inject("pilot", after=2.0)
    result = agent("go_to", x=-5, y=0, z=1, speed=1.0)
    assert (result["status"], codes_of(result)) == ("stopped", {"disarmed"}) and "POSCTL" in str(result["violations"])
    before = stack.twin()
    assert codes_of(agent("land")) == {"disarmed"}
    agent("emergency_stop")
    assert stack.twin() == before and before.vehicle.mode == "POSCTL" and before.vehicle.airborne
    assert stack.operator("reset").returncode == 0
    assert stack.twin().vehicle.mode == "AUTO.LOITER"
    agent.do("land")


def test_stop_holds_and_an_emergency_stop_lands(stack, agent):
    agent.task("take off to 1 m and land", speed=1.0)
    of_a_landing = stack.truth("ground").peak_force
    agent.do("takeoff", altitude=2.0, speed=1.0)
    for stop, ending in (("stop", is_holding), ("emergency_stop", is_down)):
        run = agent("deploy_controller", code=twist(forward=1.0, turn=0.8))
        eventually(lambda: stack.twin().vehicle.velocity[0] > 0.5, "it to fly")
        agent(stop)
        assert ending(stack) and agent("wait_for", id=run["id"])["status"] == "stopped"
    # A fall from there would be nine times as fast.
    assert stack.truth("ground").peak_force < 1.5 * of_a_landing
    assert codes_of(agent("takeoff", altitude=1.0)) == {"estopped"}


@pytest.mark.parametrize("cause", ["emergency_stop", "disarm", "battery"])
def test_an_automatic_landing_leaves_the_sheds_edge_for_clear_ground(stack, agent, cause):
    agent.do("takeoff", altitude=4.0, speed=1.0)
    agent.do("go_to", x=3.95, y=4.5, z=4.0, speed=1.0)
    if cause == "battery":
        # That would be enough to land straight down.
        stack.inject("battery", size=0.17)
    elif cause == "disarm":
        assert stack.operator("disarm").returncode == 0
    else:
        agent(cause)
    eventually(lambda: is_down(stack), "it to land")
    assert stack.truth("shed").peak_force == 0.0 and 2.5 < place(stack)[0] < 3.3


def test_an_automatic_landing_avoids_what_the_agent_has_declared_below(stack, agent):
    agent.do("takeoff", altitude=2.0, speed=1.0)
    agent.do("add_object", name="tent", shape="box", size=[1.0, 1.0, 1.0], position=[0.0, 0.0, 0.3])
    agent("emergency_stop")
    eventually(lambda: is_down(stack), "it to land")
    assert max(abs(place(stack)[:2])) > 1.2


def test_a_low_battery_refuses_a_flight_and_a_lower_one_lands_it(stack, agent):
    agent.do("takeoff", altitude=1.0, speed=1.0)
    stack.inject("battery", size=0.18)
    (violation,) = eventually(lambda: agent("go_to", x=9, y=9, z=5, dry_run=True).get("violations"), "a refusal")
    assert violation["unit"] == "battery" and "Land now" in violation["message"]
    assert agent("land", dry_run=True)["status"] == "certified"
    stack.inject("battery", size=0.16)
    eventually(lambda: is_down(stack), "it to land")
    assert "battery" in agent("get_status")["reason"]


def test_a_gust_that_it_cannot_follow_through_stops_the_flight(stack, agent):
    agent.do("takeoff", altitude=2.0, speed=1.0)
    stack.inject("bump", after=1.0)
    result = agent("go_to", x=0, y=-6, z=2, speed=1.0)
    assert result["status"] == "failed" and "tracking_error" in codes_of(result)
    assert stack.twin().vehicle.mode == "AUTO.LOITER"


def test_it_lists_the_tools_of_its_body(agent):
    names = tool_names(agent)
    assert {"takeoff", "go_to", "land", "get_pose", "deploy_controller", "stop"} <= names
    assert not {name for name in names if name.startswith("move_")} | ({"navigate_to", "get_joint_state"} & names)
    described = agent("describe_robot")
    assert described["joints"] == [] and described["vehicle"]["ceiling"] == 6.0
    assert list(described["controller_channels"]["commands"]) == ["body_twist"]
    assert "body_twist" in agent("get_guide", topic="controller-guide")["text"]
    agent.task("wait 0.1 s")
