"""No call may be of any size, and a long plan's result stays brief."""

import json

import pytest

from mcp_robot.contracts.execution import ChunkSummary, Outcome, RunResult
from mcp_robot.contracts.limits import MAX_JOINTS, MAX_POINTS
from mcp_robot.contracts.violations import Refusal
from mcp_robot_bridge.results import RunView, plain
from mcp_robot_bridge.tools import every_robot_tool, lerobot_tools
from tests.bridge.test_schemas import TOOLS as LISTINGS
from tests.bridge.test_schemas import schemas_in
from tests.support.core import bodies_of, codes

TOOLS = every_robot_tool() | lerobot_tools()
# A stop acts whatever its arguments are.
LIMITED = [name for name, tool in TOOLS.items() if tool.effect != "stops"]


def nested(depth):
    return {"a": nested(depth - 1)} if depth else 1


@pytest.mark.parametrize("name", LIMITED)
def test_every_text_and_list_states_its_limit_and_is_held_to_it(name):
    for schema in schemas_in(top := LISTINGS[name].input_schema):
        assert schema.get("type") != "array" or "maxItems" in schema, schema
        assert schema.get("type") != "string" or {"maxLength", "enum"} & set(schema), schema
    for argument, schema in top["properties"].items():
        if most := schema.get("maxLength") or schema.get("maxItems"):
            with pytest.raises(Refusal) as refused:
                TOOLS[name].parse({argument: "a" * (most + 1) if "maxLength" in schema else [1] * (most + 1)})
            assert codes(refused.value.violations) == {"too_large"} or f"at most {most} " in str(refused.value)


@pytest.mark.parametrize(
    ("name", "call"),
    [
        ("move_to_joints", {"positions": {"j" * 1_000_000: 0.0}}),
        ("move_to_joints", {"positions": {str(number): 0.0 for number in range(MAX_JOINTS + 1)}}),
        ("move_to_joints", {"j" * 1_000_000: 0.0}),
        ("submit_task", {"steps": [{"skill": "j" * 1_000_000}]}),
        ("deploy_controller", {"code": "", "parameters": nested(40)}),
        ("deploy_controller", {"code": "", "parameters": {"a": ["j" * 100_000] * 11}}),
        ("deploy_controller", {"code": "", "parameters": {"a": [[0] * 10_000] * 151}}),
    ],
)
def test_what_is_too_large_is_refused_without_being_repeated(name, call):
    with pytest.raises(Refusal) as refused:
        TOOLS[name].parse(call)
    assert codes(refused.value.violations) == {"too_large"} and len(str(refused.value)) < 300


def test_the_longest_trajectory_of_a_humanoid_is_within_the_limits():
    row = [0.0] * 32
    point = {"positions": row, "velocities": row, "accelerations": row, "time_from_start": 1.0}
    call = {"joint_names": list(map(str, range(32))), "points": [point] * MAX_POINTS}
    assert len(TOOLS["follow_trajectory"].parse(call).points) == MAX_POINTS


def view_of(chunks, statuses):
    run = RunResult(
        id="run",
        status=statuses[-1] if statuses else "planned",
        chunks=tuple(ChunkSummary(chunk_id=f"{n:032}", summary=f"step {n}", duration=1.0) for n in range(chunks)),
        outcomes=tuple(Outcome(chunk_id=f"{n:032}", status=status) for n, status in enumerate(statuses)),
    )
    return plain(RunView.of(bodies_of().robot, run))


def test_the_result_of_a_long_plan_names_where_it_ended_and_what_is_next():
    view = view_of(200, ["succeeded"] * 150 + ["stopped"])
    assert view["progress"] == {"succeeded": 150, "chunks": 200} and len(json.dumps(view)) < 4000
    assert [(o["summary"], o["status"]) for o in view["outcomes"][-2:]] == [
        ("step 149", "succeeded"),
        ("step 150", "stopped"),
    ]
    assert view["chunks"][0]["summary"] == "step 150"


def test_a_plan_that_is_short_or_has_not_begun_is_listed_whole():
    assert len(view_of(200, [])["chunks"]) == 200
    view = view_of(16, ["succeeded"] * 16)
    assert [entry["summary"] for entry in view["outcomes"]] == [entry["summary"] for entry in view["chunks"]]
    assert len(view["chunks"]) == 16
