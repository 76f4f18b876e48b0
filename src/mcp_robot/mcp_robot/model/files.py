"""Reads the YAML files that users write, and finds what they point at."""

import json
import os
import re
import sys
from collections.abc import Hashable
from pathlib import Path
from typing import Any

import yaml
from pydantic import BaseModel, ValidationError

from mcp_robot.contracts.violations import describe_errors
from mcp_robot.errors import ConfigError


class _Loader(yaml.SafeLoader):
    def construct_mapping(self, node: yaml.MappingNode, deep: bool = False) -> dict[Hashable, Any]:
        # PyYAML would let the later of two limits win in silence.
        seen = set()
        for key, _ in node.value:
            if isinstance(key, yaml.ScalarNode):
                if key.value in seen:
                    raise yaml.MarkedYAMLError(problem=f"{key.value!r} is given twice", problem_mark=key.start_mark)
                seen.add(key.value)
        return super().construct_mapping(node, deep)


# YAML 1.1 takes 1e-3 for text.
_Loader.add_implicit_resolver(
    "tag:yaml.org,2002:float", re.compile(r"^[-+]?(\d+\.?\d*|\.\d+)[eE][-+]?\d+$"), list("-+.0123456789")
)


def read_bytes(path: Path) -> bytes:
    try:
        return path.read_bytes()
    except OSError as error:
        raise ConfigError(f"{path}: {error.strerror}") from error


def read_yaml[T: BaseModel](path: Path, model: type[T]) -> T:
    try:
        data = yaml.load(read_bytes(path), _Loader)
        # Through JSON, where a strict model accepts a list for a tuple.
        return model.model_validate_json(json.dumps(data, default=str))
    except yaml.MarkedYAMLError as error:
        line = f", line {error.problem_mark.line + 1}" if error.problem_mark else ""
        raise ConfigError(f"{path}{line}: {error.problem}") from error
    except yaml.YAMLError as error:
        raise ConfigError(f"{path}: not UTF-8 or UTF-16 text: {error}") from error
    except ValidationError as error:
        raise ConfigError("\n".join(f"{path}: {line}" for line in describe_errors(error))) from error


def _share_folders() -> list[Path]:
    def listed(variable: str) -> list[Path]:
        return [Path(entry) for entry in os.environ.get(variable, "").split(os.pathsep) if entry]

    wheels = [Path(entry) / "cmeel.prefix" / "share" for entry in sys.path]
    return wheels + [prefix / "share" for prefix in listed("AMENT_PREFIX_PATH")] + listed("ROS_PACKAGE_PATH")


def locate(reference: str, beside: Path) -> Path:
    """The file behind a package:// URL, or a path relative to the file `beside`."""
    if reference.startswith("package://"):
        candidates = [folder / reference.removeprefix("package://") for folder in _share_folders()]
    else:
        candidates = [beside.parent / reference.removeprefix("file://")]
    for candidate in candidates:
        if candidate.is_file():
            return candidate.absolute()
    raise ConfigError(f"{beside}: cannot find {reference}")
