"""What a stack is made of: the node graph, the settings from the command line, and where it lives in ROS."""

import argparse
import hashlib
import json
import os
import shlex
import sys
from pathlib import Path
from typing import Any, Literal

from ament_index_python import get_package_prefix

from mcp_robot.contracts.base import Contract
from mcp_robot.description.bundled import config_folder, find_file
from mcp_robot.description.scene_file import is_complete, load_scene
from mcp_robot.description.yaml_file import read_yaml
from mcp_robot.errors import ConfigError
from mcp_robot.model.parts.drivers import Driver
from mcp_robot.model.parts.ros_names import relative_name
from mcp_robot.stack.settings import Planner, Settings
from mcp_robot_bringup.home import Home
from mcp_robot_bringup.network import Network
from mcp_robot_bringup.parameters import ros_arguments, write_parameters

_HARDWARE_TIMEOUT, _SIMULATION_TIMEOUT = 0.2, 2.0
# On a real robot, the stack's nodes use this namespace below the driver's, so that their names do not clash.
_BESIDE_THE_DRIVER = "mcp_robot"


class GraphNode(Contract):
    name: str
    package: str
    simulated: bool = False
    planner: Planner | None = None
    served_by: Literal["lerobot"] | None = None

    @property
    def executable(self) -> Path:
        return Path(get_package_prefix(self.package)) / "lib" / self.package / self.name


class Graph(Contract):
    format: Literal[1]
    nodes: tuple[GraphNode, ...]


def graph_nodes(on_hardware: bool, planner: Planner, own_driver: bool = False) -> list[GraphNode]:
    nodes = [
        node for node in read_yaml(config_folder() / "graph.yaml", Graph).nodes if own_driver or not node.served_by
    ]
    return [node for node in nodes if not (on_hardware and node.simulated) and node.planner in (None, planner)]


def names_own_driver(arguments: argparse.Namespace) -> bool:
    return bool(arguments.driver and read_yaml(find_file("driver", arguments.driver), Driver).served_by)


def operator_command(home: Home) -> str:
    command = shlex.quote(os.environ.get("MCP_ROBOT_COMMAND", "mcp-robot"))
    return f"MCP_ROBOT_HOME={shlex.quote(str(home.path))} {command}" if os.environ.get("MCP_ROBOT_HOME") else command


def absolute_namespace(namespace: str) -> str:
    """Returns the namespace with a leading slash and no trailing one. The root namespace is the empty string."""
    try:
        return f"/{relative_name(name)}" if (name := namespace.strip("/")) else ""
    except ValueError as error:
        raise ConfigError(f"namespace: {error}") from None


def require_a_screen(settings: Settings) -> None:
    if settings.view and not (os.environ.get("DISPLAY") or os.environ.get("WAYLAND_DISPLAY")):
        raise ConfigError("--view needs a screen, but neither DISPLAY nor WAYLAND_DISPLAY is set.")


class StackDescription(Contract):
    format: Literal[1] = 1
    settings: Settings
    network: Network
    namespace: str
    supervisor_pid: int = 0

    @classmethod
    def from_arguments(cls, arguments: argparse.Namespace, home: Home) -> "StackDescription":
        """Describes the stack that the command line asks for.

        It reads the profile and the scene, so that a mistake in them is reported before anything starts.
        """
        own_driver = names_own_driver(arguments)
        mode: Any = arguments.mode or ("hardware" if own_driver else "physics")
        if own_driver and mode != "hardware":
            raise ConfigError(f"--driver {arguments.driver} drives a real arm, so it takes no --mode {mode}")
        on_hardware, digest = mode == "hardware", hashlib.sha256(os.fsencode(home.path)).hexdigest()
        if on_hardware and (arguments.view or arguments.pace != 1.0):
            raise ConfigError("--view and --pace are for a simulated robot, not for --mode hardware")
        namespace = absolute_namespace(arguments.namespace or "")
        if not (on_hardware or namespace or arguments.namespace is None):
            raise ConfigError("namespace: a simulated stack keeps out of the root, where a real driver may be")
        profile = find_file("robot", arguments.robot)
        settings = Settings(
            robot=str(profile),
            driver=str(find_file("driver", arguments.driver)) if arguments.driver else "",
            home=str(home.path),
            mode=mode,
            planner=arguments.planner,
            prefix=f"{namespace}/" if on_hardware else "",
            pace=arguments.pace,
            view=arguments.view,
            seed=arguments.seed,
            disk_limit=arguments.disk_limit,
            journal_limit=arguments.journal_limit,
            record_cameras=arguments.record_cameras,
            approve_all=arguments.approve_all,
            approve_above_speed=arguments.approve_above_speed or 0.0,
            approve_above_force=arguments.approve_above_force or 0.0,
            approval_timeout=arguments.approval_timeout,
            approver=arguments.approver,
            timeout=arguments.timeout or (_HARDWARE_TIMEOUT if on_hardware else _SIMULATION_TIMEOUT),
            command=operator_command(home),
            nodes=" ".join(node.name for node in graph_nodes(on_hardware, arguments.planner, own_driver)),
        )
        robot = settings.load_robot()
        if own_driver:
            robot.require_lerobot()
        if not robot.arms and (settings.driver or settings.planner == "moveit"):
            raise ConfigError(f"--driver and --planner are for an arm, and the {robot.profile.name} has none")
        scene = (
            find_file("scene", arguments.scene)
            if arguments.scene
            else find_file("scene", robot.profile.default_scene, profile.parent)
        )
        load_scene(scene, robot)
        is_complete(scene, robot)
        settings = settings.but(scene=str(scene))
        if on_hardware:
            network, namespace = Network.of_the_shell(arguments.domain), f"{namespace}/{_BESIDE_THE_DRIVER}"
        else:
            network, namespace = Network.confined(arguments.domain, int(digest, 16)), namespace or f"/sim_{digest[:8]}"
        return cls(settings=settings, network=network, namespace=namespace)

    @property
    def nodes(self) -> list[GraphNode]:
        return graph_nodes(self.settings.on_hardware, self.settings.planner, self.settings.has_own_driver)

    @classmethod
    def read(cls, home: Home) -> "StackDescription":
        return cls.model_validate_json(home.stack_file.read_bytes())

    def write(self, home: Home) -> None:
        draft = home.stack_file.with_suffix(".tmp")
        draft.write_text(self.model_dump_json(indent=2), encoding="utf-8")
        draft.replace(home.stack_file)

    def write_launch_files(self, home: Home) -> None:
        write_parameters(self.settings, home.parameters_file)
        # Each command names the interpreter, because a script's shebang line cannot hold a path with spaces.
        commands = {n.name: [sys.executable, str(n.executable), *self.ros_arguments(home, n.name)] for n in self.nodes}
        home.commands_file.write_text(json.dumps(commands, indent=2), encoding="utf-8")

    def enclave(self, role: str) -> str:
        """Returns the SROS2 enclave of a role. All nodes in one enclave get the same permissions."""
        return f"{self.namespace}/{role}"

    def ros_arguments(self, home: Home, role: str) -> list[str]:
        return ros_arguments(self.namespace, home.parameters_file, self.enclave(role))
