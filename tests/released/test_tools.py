"""Every call that a release's schemas allowed is still understood, and no field has gone from its results."""

import json
from functools import cache
from pathlib import Path

import jsonschema
import pytest

from mcp_robot.contracts.violations import Refusal
from mcp_robot.description.robot_loader import LoadedRobot
from mcp_robot_bridge.schemas import or_a_rejection, schema_of
from mcp_robot_bridge.tools import lerobot_tools, robot_tools
from tests.support.core import CONFIG, codes

FORMS = [json.loads(line) for file in Path(__file__).parent.glob("*/tools.jsonl") for line in file.open()]
# Where a schema has no bound: the catch-all one for numbers, a text's length and a list's.
HUGE, LONG, MANY = 1e9, 20_000, 64


def values_of(schema):
    """The simplest value first. Then each choice, each bound and each optional key, one at a time."""
    if "anyOf" in schema:
        return [value for choice in schema["anyOf"] for value in values_of(choice)]
    if "enum" in schema:
        return schema["enum"]
    match schema.get("type"):
        case "boolean":
            return [False, True]
        case "number" | "integer":
            least, most = schema.get("minimum", -HUGE), schema.get("maximum", HUGE)
            whole = int(min(max(1, least), most))
            return [whole, int(least), int(most)] if schema["type"] == "integer" else [least, whole or most, most]
        case "string":
            return ["a" * schema.get("minLength", 0), "é" * schema.get("maxLength", LONG)]
        case "array":
            items, least = values_of(schema["items"]), schema.get("minItems", 0)
            longest = items[:1] * schema.get("maxItems", MANY)
            return [items[:1] * least, longest, *([item] * max(least, 1) for item in items)]
        case "object" if "properties" in schema:
            choices = {name: values_of(entry) for name, entry in schema["properties"].items()}
            fewest = {name: choices[name][0] for name in schema.get("required", ())}
            every = {name: values[0] for name, values in choices.items()}
            return [fewest, every, *(fewest | {name: value} for name, values in choices.items() for value in values)]
        case "object":
            inner = schema.get("additionalProperties")
            values = values_of(inner) if isinstance(inner, dict) else [1, "a", [0.5], {"a": True}]
            return [*({"key": value} for value in values), {"k" * LONG: values[0]}]
    raise AssertionError(schema)


def names_in(schema, place=""):
    inner = [*schema.get("anyOf", ()), schema.get("items"), schema.get("additionalProperties")]
    names = {name for entry in inner if isinstance(entry, dict) for name in names_in(entry, place)}
    for name, entry in schema.get("properties", {}).items():
        names |= {f"{place}.{name}", *names_in(entry, f"{place}.{name}")}
    return names


@cache
def tools_of(robot):
    return robot_tools(LoadedRobot(CONFIG / "robots" / f"{robot}.yaml")) if robot else lerobot_tools()


def test_every_bundled_body_and_lerobot_are_pinned():
    pinned = {robot for form in FORMS for robot in form["robots"]}
    assert pinned >= {"panda", "ur5", "so101", "talos", "tiago", "quadrotor", None}


@pytest.mark.parametrize("form", FORMS, ids=lambda form: f"{form['name']}-{form['robots'][0]}")
def test_a_released_tool_still_understands_its_calls(form):
    listings = [tools_of(robot)[form["name"]].listing() for robot in form["robots"]]
    for robot, listing in zip(form["robots"], listings, strict=True):
        # A picture's fields come as text alone.
        output = listing.output_schema or or_a_rejection(schema_of(tools_of(robot)[form["name"]].result))
        assert names_in(form["output"]) <= names_in(output)
    schemas = {json.dumps(listing.input_schema) for listing in listings}
    for call in values_of(form["input"]):
        try:
            tools_of(form["robots"][0])[form["name"]].parse(call)
        except Refusal as refused:
            assert codes(refused.violations) == {"too_large"} and len(json.dumps(call)) > LONG, str(refused)[:500]
            continue
        # Clients hold a call against today's schema before they send it.
        for schema in schemas:
            jsonschema.Draft202012Validator(json.loads(schema)).validate(call)
