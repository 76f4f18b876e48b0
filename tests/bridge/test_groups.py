"""What the tools make of `group`, with a node that answers from one snapshot."""

import asyncio
import json
from types import SimpleNamespace

import jsonschema
import pytest

import mcp_robot
from mcp_robot.contracts.execution import RunResult
from mcp_robot.contracts.violations import Refusal
from mcp_robot_bridge import runs
from mcp_robot_bridge.results import plain
from mcp_robot_bridge.stopper import Rest
from mcp_robot_bridge.tools import robot_tools
from tests.support.core import codes
from tests.support.two_arms import write_two_arms


def size_of(data):
    return len(json.dumps(data, separators=(",", ":")))


class Bridge:
    def __init__(self, profile, scene):
        robot = mcp_robot.load_robot(profile)
        self.robot, self.world, self.tools = robot.model, mcp_robot.load_scene(scene, robot), robot_tools(robot.model)
        self.settings = SimpleNamespace(mode="physics")

    async def call(self, *_):
        return self.world

    async def stop(self, _):
        return Rest(self.world.states)

    def __call__(self, name, **given):
        tool = self.tools[name]
        result = plain(asyncio.run(tool.handler(SimpleNamespace(node=self, stop=self.stop), tool.parse(given))))
        jsonschema.validate(result, tool.listing().output_schema)
        return result

    def request_of(self, name, **given):
        async def keep(_, __, call):
            requests.append(call.request)
            return RunResult(id="run", status="planned")

        requests = []
        with pytest.MonkeyPatch.context() as patch:
            patch.setattr(runs, "await_run", keep)
            self(name, **given)
        return requests[0]


@pytest.fixture(scope="module")
def one():
    return Bridge("panda", "tabletop")


@pytest.fixture(scope="module")
def two(tmp_path_factory):
    folder = tmp_path_factory.mktemp("two_arms")
    return Bridge(write_two_arms(folder), folder / "scene.yaml")


def test_only_a_robot_with_a_choice_is_shown_it_and_its_list_stays_small(one, two):
    assert not [name for name, tool in one.tools.items() if '"group"' in json.dumps(tool.listing().input_schema)]
    listings = {name: tool.listing() for name, tool in two.tools.items()}
    task = listings["submit_task"].input_schema["properties"]
    assert task["group"]["enum"] == task["steps"]["items"]["properties"]["group"]["enum"] == ["left", "right"]
    assert max(size_of(tool.input_schema) for tool in listings.values()) < 4000
    assert (
        size_of([tool.model_dump(include={"name", "description", "input_schema"}) for tool in listings.values()])
        < 32_000
    )


def test_naming_the_only_group_changes_no_request(one):
    name = one("describe_robot")["groups"][0]["name"]
    steps = [{"skill": "go_to", "target": "home"}]
    named = one.request_of("submit_task", steps=[steps[0] | {"group": name}], group=name)
    assert named == one.request_of("submit_task", steps=steps)
    assert one("get_joint_state", group=name) == one("get_joint_state")
    with pytest.raises(Refusal) as refused:
        one("set_gripper", width=0.0, group="left")
    assert codes(refused.value.violations) == {"unknown_name"}


def test_a_request_carries_each_group(two):
    assert two.request_of("move_to_pose", x=0.4, y=0.0, z=0.4, group="right").steps[0].group == "right"
    task = two.request_of("submit_task", steps=[{"skill": "open"}, {"skill": "open", "group": "left"}], group="right")
    assert (task.group, [step.group for step in task.steps]) == ("right", [None, "left"])
    assert [step.group for step in two.request_of("stabilize").steps] == ["left", "right"]
    assert [step.group for step in two.request_of("stabilize", group="right").steps] == ["right"]


def test_what_is_read_covers_every_group(two, monkeypatch):
    monkeypatch.setattr(two, "world", two.world.but(others=(two.world.others[0].but(held="cube"),)))
    description, states = two("describe_robot"), two("get_joint_state")
    assert [group["tool_frame"] for group in description["groups"]] == [g.tool_frame for g in two.robot.arms]
    assert "tool_frame" not in description and len(description["joints"]) == len(states["positions"]) == 14
    assert states["groups"]["right"] == two("get_joint_state", group="right")
    assert (states["groups"]["right"]["group"], states["groups"]["right"]["gripper"]["held"]) == ("right", "cube")
    assert two("stop") == {"status": "stopped", "groups": states["groups"]}
    held = {item["name"]: item.get("held_by") for item in two("get_scene")["objects"] if item["held"]}
    assert held == {"cube": "right"}


def test_the_controller_guide_is_of_one_group(two):
    text = two("get_guide", topic="controller-guide", group="right")["text"]
    assert "right_joint1" in text and "left_joint1" not in text and 'group="right"' in text
    assert text == two("get_guide", topic="robot://controller-guide/right")["text"]
    with pytest.raises(Refusal) as refused:
        two("deploy_controller", code="(module)")
    assert codes(refused.value.violations) == {"ambiguous"}
