"""Gives ROS types the names and definitions that MCAP files need, and serialises their messages."""

import re
from collections.abc import Callable
from functools import cache
from pathlib import Path
from typing import Any

from ament_index_python import get_package_share_directory
from mcap_ros2._dynamic import serialize_dynamic

from mcp_robot.learning.episodes.files import MessageType

# This matches the types of fields that are messages themselves. Built-in types begin with a lower-case letter.
_NESTED = re.compile(r"^\s*((?:[a-z]\w*/)?[A-Z]\w*)[\s\[]", re.MULTILINE)


@cache
def message_type_of(ros_type: Any) -> MessageType:
    package = ros_type.__module__.partition(".")[0]
    texts: dict[str, str] = {}
    wanted = [f"{package}/{ros_type.__name__}"]
    while wanted:
        if (name := wanted.pop(0)) not in texts:
            owner, _, short = name.partition("/")
            texts[name] = (Path(get_package_share_directory(owner)) / "msg" / f"{short}.msg").read_text("utf-8")
            wanted += [nested if "/" in nested else f"{owner}/{nested}" for nested in _NESTED.findall(texts[name])]
    first, *others = texts
    definition = texts[first] + "".join(f"\n{'=' * 80}\nMSG: {name}\n{texts[name]}" for name in others)
    return f"{package}/msg/{ros_type.__name__}", definition.encode()


@cache
def _encoder(ros_type: Any) -> Callable[[Any], bytes]:
    name, definition = message_type_of(ros_type)
    return serialize_dynamic(name, definition.decode())[name]


def encoded(message: Any) -> bytes:
    """Serialises a message as CDR.

    rclpy is not used, because its output ends in uninitialised memory, which stricter readers refuse.
    """
    return _encoder(message.__class__)(message)
