"""Passes the settings to a node, as a ROS parameter file and command-line arguments."""

import json
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from mcp_robot.stack.settings import Settings


def write_parameters(settings: Settings, file: Path) -> None:
    # JSON is YAML in which every text is quoted, so ROS's parser cannot take a path for a number.
    parameters = {"/**": {"ros__parameters": settings.model_dump(exclude={"restarted"})}}
    file.write_text(json.dumps(parameters, indent=2, ensure_ascii=False), encoding="utf-8")


def ros_arguments(namespace: str, parameters: Path, enclave: str) -> list[str]:
    # ROS would leave a new log file per node and start; all output goes to the stack's one log instead.
    place = ["-r", f"__ns:={namespace}", "--enclave", enclave]
    return ["--ros-args", *place, "--params-file", str(parameters), "--disable-external-lib-logs"]


@contextmanager
def own_arguments(settings: Settings, namespace: str, enclave: str = "/", log: str = "fatal") -> Iterator[list[str]]:
    """Yields the ROS arguments for a node that is not part of a stack.

    By default the node logs only fatal errors, because its command reports to the user.
    """
    with tempfile.NamedTemporaryFile(suffix=".yaml") as file:
        write_parameters(settings.but(nodes=""), Path(file.name))
        yield [*ros_arguments(namespace, Path(file.name), enclave), "--log-level", log]
