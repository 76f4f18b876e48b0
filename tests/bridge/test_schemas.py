"""What every tool tells a client of itself."""

import json
import re

import jsonschema
import pytest

from mcp_robot.contracts.violations import Violation
from mcp_robot_bridge.results import Rejection, plain
from mcp_robot_bridge.tools import every_robot_tool, lerobot_tools

TOOLS = {name: tool.listing() for name, tool in (every_robot_tool() | lerobot_tools()).items()}
# What the model APIs behind the common clients all take.
PORTABLE = {
    *("type", "description", "default", "enum", "anyOf", "properties", "required", "additionalProperties", "items"),
    *("minimum", "maximum", "minItems", "maxItems", "minLength", "maxLength", "pattern"),
}


def schemas_in(schema):
    yield schema
    inner = *schema.get("properties", {}).values(), *schema.get("anyOf", ())
    for entry in (*inner, schema.get("items"), schema.get("additionalProperties")):
        if isinstance(entry, dict):
            yield from schemas_in(entry)


def test_strict_clients_take_every_input_schema():
    for name, tool in TOOLS.items():
        top = tool.input_schema
        jsonschema.Draft202012Validator.check_schema(top)
        assert re.fullmatch(r"[a-z_]{1,48}", name) and len(tool.description) > 40
        assert (top["type"], top["additionalProperties"], "anyOf" in top) == ("object", False, False), name
        for schema in schemas_in(top):
            assert set(schema) <= PORTABLE, (name, schema)
            assert "anyOf" in schema or schema["type"] != "array" or "items" in schema, (name, schema)


def test_a_refusal_fits_every_output_schema_and_an_empty_result_does_not():
    refused = plain(Rejection(violations=[Violation(code="busy", message="Wait.")]))
    for tool in (tool for name, tool in TOOLS.items() if name != "get_camera_image"):
        assert tool.output_schema["type"] == "object" and "$ref" not in json.dumps(tool.output_schema)
        jsonschema.validate(refused, tool.output_schema)
    with pytest.raises(jsonschema.ValidationError):
        jsonschema.validate({}, TOOLS["get_scene"].output_schema)


def test_the_annotations_say_what_each_tool_can_do():
    def having(hint):
        return {name for name, tool in TOOLS.items() if getattr(tool.annotations, hint)}

    looks = "^(get|describe|wait|check|detect)_|locate|list|inspect|status|logs|config|find|capab|build|help|search"
    assert having("read_only_hint") == {name for name in TOOLS if re.search(looks, name)}
    stops = {"stop", "stop_controller", "emergency_stop"}
    assert set(TOOLS) - having("read_only_hint") - having("destructive_hint") == {
        *stops,
        "add_object",
        "export_dataset",
    }
    assert having("idempotent_hint") == having("read_only_hint") | stops
    with_a_hub = {
        name
        for name, tool in TOOLS.items()
        if name.startswith("lerobot_") or '"policy"' in json.dumps(tool.input_schema)
    }
    assert having("open_world_hint") == with_a_hub
