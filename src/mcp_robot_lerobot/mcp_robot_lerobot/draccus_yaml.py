"""Reads YAML with PyYAML, as LeRobot's parser of options does, so that the guard judges what LeRobot will see."""

from typing import Any

import yaml

from mcp_robot.description.yaml_size import YamlSize


def load_bounded(text: str | bytes, source: object) -> Any:
    """As `yaml.safe_load`, but raises TooLarge before it builds anything that is beyond the limits of a file."""
    size = YamlSize(source)
    for event in yaml.parse(text, yaml.SafeLoader):
        size.count(event)
    return yaml.safe_load(text)
