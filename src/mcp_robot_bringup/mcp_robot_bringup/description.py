"""What a stack is made of: the node graph, the settings from the command line, and where it lives in ROS."""

import argparse
import hashlib
import json
import os
import shlex
import sys
from pathlib import Path
from typing import Literal

from ament_index_python import get_package_prefix, get_package_share_path

from mcp_robot.contracts.base import Contract
from mcp_robot.errors import ConfigError
from mcp_robot.model.files import read_yaml
from mcp_robot.model.profile import relative_name
from mcp_robot.model.robot import Robot
from mcp_robot.model.scene_file import load_scene
from mcp_robot_bringup.home import Home
from mcp_robot_nodes.common.settings import Settings

# Domains whose ports lie below Linux's ephemeral range, and away from the low ones that people choose.
_SIMULATION_DOMAINS = range(60, 100)
_OUTWARD_VARIABLES = (
    "ROS_LOCALHOST_ONLY",
    "ROS_STATIC_PEERS",
    "ROS_DISCOVERY_SERVER",
    "ROS_SUPER_CLIENT",
    "ROS_SECURITY_",
    "FASTRTPS_",
    "FASTDDS_",
    "RMW_FASTRTPS_",
    "CYCLONEDDS_",
    "ZENOH_",
)
# ROS would leave a new log file per node and start; all output goes to the stack's one log instead.
_NO_LOG_FILES = ("--disable-external-lib-logs",)


class GraphNode(Contract):
    name: str
    package: str

    @property
    def executable(self) -> Path:
        return Path(get_package_prefix(self.package)) / "lib" / self.package / self.name


class Graph(Contract):
    format: Literal[1]
    nodes: tuple[GraphNode, ...]


def config_folder() -> Path:
    return Path(get_package_share_path("mcp_robot_bringup")) / "config"


def load_graph() -> Graph:
    return read_yaml(config_folder() / "graph.yaml", Graph)


def _find(kind: str, name_or_file: str, beside: Path = Path()) -> Path:
    bundled = {file.stem: file for file in sorted((config_folder() / f"{kind}s").glob("*.yaml"))}
    file = bundled.get(name_or_file, beside / Path(name_or_file).expanduser())
    if not file.is_file():
        raise ConfigError(f"there is no {kind} file {name_or_file!r}. The bundled {kind}s are: {', '.join(bundled)}.")
    return file.resolve()


def operator_command(home: Home) -> str:
    command = shlex.quote(os.environ.get("MCP_ROBOT_COMMAND", "mcp-robot"))
    return f"MCP_ROBOT_HOME={shlex.quote(str(home.path))} {command}" if os.environ.get("MCP_ROBOT_HOME") else command


class StackDescription(Contract):
    format: Literal[1] = 1
    settings: Settings
    domain: int
    namespace: str
    supervisor_pid: int = 0

    @classmethod
    def from_arguments(cls, arguments: argparse.Namespace, home: Home) -> "StackDescription":
        """Reads the profile and the scene, so that a mistake in them is reported before anything starts."""
        profile = _find("robot", arguments.robot)
        robot = Robot(profile)
        scene = (
            _find("scene", arguments.scene)
            if arguments.scene
            else _find("scene", robot.profile.default_scene, profile.parent)
        )
        load_scene(scene, robot)
        settings = Settings(
            robot=str(profile),
            scene=str(scene),
            home=str(home.path),
            mode=arguments.mode,
            pace=arguments.pace,
            view=arguments.view,
            seed=arguments.seed,
            command=operator_command(home),
            nodes=" ".join(node.name for node in load_graph().nodes),
        )
        digest = hashlib.sha256(os.fsencode(home.path)).hexdigest()
        domains = [domain for domain in _SIMULATION_DOMAINS if str(domain) != os.environ.get("ROS_DOMAIN_ID")]
        domain = domains[int(digest, 16) % len(domains)] if arguments.domain is None else arguments.domain
        return cls(settings=settings, domain=domain, namespace=f"/sim_{digest[:8]}")

    def within(self, namespace: str) -> "StackDescription":
        """Not the root, where a real robot's driver is likeliest to be."""
        try:
            return self.but(namespace=f"/{relative_name(namespace.strip('/'))}")
        except ValueError as error:
            raise ConfigError(f"namespace: {error}") from None

    @classmethod
    def read(cls, home: Home) -> "StackDescription":
        return cls.model_validate_json(home.stack_file.read_bytes())

    def write(self, home: Home) -> None:
        draft = home.stack_file.with_suffix(".tmp")
        draft.write_text(self.model_dump_json(indent=2), encoding="utf-8")
        draft.replace(home.stack_file)

    def write_launch_files(self, home: Home) -> None:
        # JSON is YAML in which every text is quoted, so ROS's parser cannot take a path for a number.
        parameters = {"/**": {"ros__parameters": self.settings.model_dump(exclude={"restarted"})}}
        home.parameters_file.write_text(json.dumps(parameters, indent=2, ensure_ascii=False), encoding="utf-8")
        # Named with the interpreter, because a script's first line cannot hold a path with blanks.
        commands = {n.name: [sys.executable, str(n.executable), *self.ros_arguments(home)] for n in load_graph().nodes}
        home.commands_file.write_text(json.dumps(commands, indent=2), encoding="utf-8")

    def ros_arguments(self, home: Home) -> list[str]:
        return [
            "--ros-args",
            "-r",
            f"__ns:={self.namespace}",
            "--params-file",
            str(home.parameters_file),
            *_NO_LOG_FILES,
        ]

    def enter_network(self) -> None:
        """Confines this process and its children to loopback and the stack's domain, whatever the shell says."""
        for name in [name for name in os.environ if name.startswith(_OUTWARD_VARIABLES)]:
            del os.environ[name]
        os.environ.update(
            ROS_DOMAIN_ID=str(self.domain),
            ROS_AUTOMATIC_DISCOVERY_RANGE="LOCALHOST",
            # Not every middleware honours the discovery range.
            RMW_IMPLEMENTATION="rmw_fastrtps_cpp",
            FASTRTPS_DEFAULT_PROFILES_FILE=str(config_folder() / "fastdds.xml"),
        )
