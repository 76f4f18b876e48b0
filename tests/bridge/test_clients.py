"""What real clients send, and what they drop."""

import json

import pytest

from mcp_robot.contracts.violations import Refusal
from mcp_robot.description.robot_loader import LoadedRobot
from mcp_robot_bridge.guide import manual
from mcp_robot_bridge.tools import lerobot_tools, robot_tools
from tests.support.core import CONFIG, codes

TOOLS = robot_tools(LoadedRobot(CONFIG / "robots" / "panda.yaml"))
POSE = {"x": 0.4, "y": 0, "z": 0.3}
DOWN = POSE | {"orientation": [1, 0, 0, 0]}
POINT = {"positions": [0.5], "time_from_start": 1.25}
MOVE = {"skill": "move_to_pose", "position": [0.4, 0, 0.3]}
ECHOED = """- positions:
  - 0.5
  velocities: []
  accelerations: []
  effort: []
  time_from_start:
    sec: 1
    nanosec: 250000000
---"""


@pytest.mark.parametrize(
    ("tool", "sent", "meant"),
    [
        ("move_to_pose", {"x": "0.4", "y": " 0", "z": "3e-1", "orientation": "[1, 0, 0, 0]"}, DOWN),
        ("move_to_pose", POSE | {"linear": "True", "dry_run": "false"}, POSE | {"linear": True}),
        ("move_to_pose", POSE | {"orientation": None, "linear": None, "toolCallId": "call_7"}, POSE),
        ("move_to_pose", POSE | {"orientation": {"w": 0, "x": 1, "y": 0, "z": 0}}, DOWN),
        ("move_to_pose", POSE | {"orientation": "x: 1.0\ny: 0.0\nz: 0.0\nw: 0.0\n---"}, DOWN),
        ("move_to_joints", {"positions": '{"a": "010"}'}, {"positions": {"a": 10}}),
        ("submit_task", {"steps": json.dumps([MOVE]), "instruction": None}, {"steps": [MOVE]}),
        ("submit_task", {"steps": [MOVE | {"position": POSE, "orientation": None}]}, {"steps": [MOVE]}),
        (
            "submit_task",
            {"steps": [{"skill": "Pick", "object": "007"}]},
            {"steps": [{"skill": "pick", "object": "007"}]},
        ),
        ("locate", {"u": 1, "v": 2, "frame": "12"}, {"u": 1, "v": 2, "frame": 12}),
        (
            "follow_trajectory",
            {"joint_names": "[a]", "points": ECHOED},
            {"joint_names": ["a"], "points": [POINT | {"velocities": [], "accelerations": []}]},
        ),
    ],
)
def test_what_has_one_reading_is_taken(tool, sent, meant):
    assert TOOLS[tool].parse(sent) == TOOLS[tool].arguments.model_validate(meant)


@pytest.mark.parametrize(
    "change",
    [
        *({"speed": value} for value in (None, "NaN", "inf", "1e999", "0,4", "0.4 m", "1_0", "0x1", "", True, "true")),
        *(
            {"orientation": value}
            for value in ([1, None, 0, 0], "[1, NaN, 0, 0]", "[1, 0, 0", "down", {"x": 1, "q": 0})
        ),
        {"linear": "yes"},
        {"linear": 1},
        {"sped": "0.1"},
        {"sped": None},
        {"orientation": "&a [*a]"},
    ],
)
def test_what_is_no_number_or_is_misspelt_is_still_refused(change):
    with pytest.raises(Refusal) as refused:
        TOOLS["move_to_pose"].parse(POSE | change)
    assert codes(refused.value.violations) == {"malformed"}


def test_efforts_in_a_pasted_trajectory_are_not_dropped_in_silence():
    with pytest.raises(Refusal, match="effort"):
        TOOLS["follow_trajectory"].parse({"joint_names": ["a"], "points": [POINT | {"effort": [3.0]}]})


@pytest.mark.parametrize("path", sorted((CONFIG / "robots").glob("*.yaml")), ids=lambda path: path.stem)
def test_no_schema_is_so_long_that_a_client_strips_its_descriptions(path):
    for name, tool in (robot_tools(LoadedRobot(path)) | lerobot_tools()).items():
        assert len(json.dumps(tool.listing().input_schema, separators=(",", ":"))) < 4000, name


def test_a_steps_schema_says_which_keys_each_skill_takes():
    step = TOOLS["submit_task"].listing().input_schema["properties"]["steps"]["items"]["properties"]
    assert "pick(gently?, object, force?, approach?, grasp?, lift?)" in step["skill"]["description"].splitlines()
    guide = manual(LoadedRobot(CONFIG / "robots" / "panda.yaml"))
    assert "  - `distance`: Metres. Default: 0.05." in guide.partition("- `push(")[2].partition("- `open(")[0]
    with pytest.raises(Refusal, match="distance"):
        TOOLS["submit_task"].parse({"steps": [{"skill": "pick", "object": "cube", "distance": 0.1}]})
