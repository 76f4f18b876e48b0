"""schema: prints the JSON Schema with which an editor completes and checks a profile, a scene or a driver's file."""

import argparse
import json

from pydantic import BaseModel

from mcp_robot.description.scene_file import Scene
from mcp_robot.model.parts.drivers import Driver
from mcp_robot.model.parts.profile import Profile

FORMATS: dict[str, type[BaseModel]] = {"robot": Profile, "scene": Scene, "driver": Driver}


def schema_text(kind: str) -> str:
    schema = {"$schema": "https://json-schema.org/draft/2020-12/schema"} | FORMATS[kind].model_json_schema()
    return json.dumps(schema, indent=2) + "\n"


def run(arguments: argparse.Namespace) -> int:
    print(schema_text(arguments.kind), end="")
    return 0
