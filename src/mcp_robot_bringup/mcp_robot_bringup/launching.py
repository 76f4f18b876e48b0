"""The stack as a launch description: the same graph, home and settings as under the supervisor."""

import os
import shlex
import sys
import time
from typing import Any

from launch import LaunchContext, LaunchDescription
from launch.actions import DeclareLaunchArgument, LogInfo, OpaqueFunction, Shutdown, TimerAction
from launch.conditions import IfCondition
from launch.substitutions import LaunchConfiguration
from launch_ros.actions import LifecycleNode, Node

from mcp_robot.description.bundled import config_folder
from mcp_robot.errors import ConfigError
from mcp_robot.safety.authority.hotline import Listener
from mcp_robot_bringup.cli import limit_threads_and_plugins
from mcp_robot_bringup.description import GraphNode, StackDescription
from mcp_robot_bringup.home import Home
from mcp_robot_bringup.leftovers import clear_leftovers
from mcp_robot_bringup.options import stack_options
from mcp_robot_bringup.supervisor import LANDING_SECONDS, Deaths
from mcp_robot_ros.discovery import LEASE_SECONDS

_SHARED_ARGUMENTS = {
    "robot": "A bundled profile, or a YAML file. Default: panda.",
    "driver": "A driver's settings, bundled or a YAML file. Default: the profile's own.",
    "scene": "A bundled scene, or a YAML file. Default: the profile's.",
    "planner": "built-in, the default, or moveit.",
    "seed": "Of the planners' random numbers. Default: 0.",
    "timeout": "Seconds of silence after which a sensor or node is lost. Default: 0.2 on hardware, else 2.",
    "disk_limit": "Gigabytes of episodes; 0 records none. Default: 10.",
    "journal_limit": "Gigabytes of journal, at which new runs are refused. Default: 10.",
    "record_cameras": "true keeps the cameras' pictures in the episodes. Default: false.",
    "approve_all": "true waits for a person's yes before every motion. Default: false.",
    "approve_above_speed": "Or only where any part is faster than this, in m/s.",
    "approve_above_force": "Or only where it grips or presses harder than this, in newtons.",
    "approval_timeout": "Seconds after which silence counts as no. Default: 120.",
    "approver": "anyone, the default, or operator.",
}
_SIMULATION_ARGUMENTS = _SHARED_ARGUMENTS | {
    "mode": "physics, the default, or kinematic.",
    "pace": "Simulated seconds per second; 0 is flat out. Default: 1.",
    "domain": "The ROS domain. Default: one that depends on the home folder, never the shell's.",
    "namespace": "Of the nodes and of the twin's controllers. Default: one that depends on the home folder.",
}
_ROBOT_ARGUMENTS = _SHARED_ARGUMENTS | {
    "domain": "The ROS domain. Default: the shell's.",
    "namespace": "Of the robot's driver. The nodes are in mcp_robot below it. Default: the root.",
}
_SWITCHES = ("--record-cameras", "--approve-all")
# A node must not outlive a launch that was killed, because the home's lock ends with the launch. The interpreter is
# named too, because a script's shebang line cannot hold a path with spaces.
_PREFIX = shlex.join(["setpriv", "--pdeathsig", "TERM", sys.executable])


class _LaunchedStack:
    def __init__(self, given: dict[str, str]) -> None:
        self._home = Home()
        flags = [f"--{name.replace('_', '-')}={value}" for name, value in given.items() if value]
        switches = {f"{flag}={on}": [flag] * (on == "true") for flag in _SWITCHES for on in ("true", "false")}
        options = stack_options().parse_args([word for flag in flags for word in switches.get(flag.lower(), [flag])])
        self._stack = stack = StackDescription.from_arguments(options, self._home).but(supervisor_pid=os.getpid())
        self._deaths = Deaths()
        with self._home.doorway():
            clear_leftovers(self._home)
            if self._home.stack_is_running():
                raise ConfigError(f"a stack is already running in {self._home.path}. Use another MCP_ROBOT_HOME.")
            stack.write(self._home)
            stack.write_launch_files(self._home)
            # The launch counts as a client itself, so the stack keeps running after its last MCP client has left.
            self._locks = self._home.claim_stack(), self._home.claim_seat()
        Listener("member", self._home.path, lambda _: stack.settings.identity)
        stack.network.enter()
        limit_threads_and_plugins()

    def _node(self, node: GraphNode, restarted: bool = False) -> LifecycleNode:
        def replace(_: object, context: LaunchContext) -> list[Any]:
            if context.is_shutdown:
                return []
            if self._deaths.are_too_many(node.name, time.monotonic()):
                return [Shutdown(reason=f"the {node.name} node keeps ending")]
            return [TimerAction(period=LEASE_SECONDS, actions=[self._node(node, restarted=True)])]

        may_have_to_land = node.name == "adapter" and self._stack.settings.load_robot().rotors
        time_to_end = {"sigkill_timeout": str(LANDING_SECONDS)} if may_have_to_land else {}
        return LifecycleNode(
            package=node.package,
            executable=node.name,
            name=node.name,
            exec_name=node.name,
            namespace=self._stack.namespace,
            parameters=[str(self._home.parameters_file), {"restarted": restarted}],
            ros_arguments=["--enclave", self._stack.enclave(node.name)],
            prefix=_PREFIX,
            output="screen",
            on_exit=replace,
            **time_to_end,
        )

    def _viewers(self) -> list[Any]:
        shared = {
            "namespace": self._stack.namespace,
            "ros_arguments": ["--enclave", self._stack.enclave("visualizer")],
            "condition": IfCondition(LaunchConfiguration("rviz")),
        }
        base_frame = self._stack.settings.load_robot().profile.base_frame
        return [
            Node(
                package="mcp_robot_nodes",
                executable="visualizer",
                exec_name="visualizer",
                parameters=[str(self._home.parameters_file)],
                prefix=_PREFIX,
                **shared,
            ),
            Node(
                package="rviz2",
                executable="rviz2",
                arguments=["-d", str(config_folder() / "stack.rviz"), "-f", base_frame],
                remappings=[("/tf", "visualizer/tf")],
                **shared,
            ),
        ]

    def actions(self) -> list[Any]:
        stack = self._stack
        where = f"ROS domain {stack.network.domain}, namespace {stack.namespace}."
        where += f" Join with: {stack.settings.command} mcp --attach"
        return [LogInfo(msg=where), *map(self._node, stack.nodes), *self._viewers()]


def _description(declared: dict[str, str], on_hardware: bool) -> LaunchDescription:
    # This list keeps the stack, and so the home's locks, alive for as long as the launch runs.
    stacks: list[_LaunchedStack] = []

    def start(context: LaunchContext) -> list[Any]:
        given = {name: context.launch_configurations[name] for name in declared}
        if given.get("mode") == "hardware":
            raise ConfigError("sim.launch.py never drives a real robot. Use robot.launch.py.")
        stacks.append(_LaunchedStack(given | {"mode": "hardware" if on_hardware else given["mode"] or "physics"}))
        return stacks[-1].actions()

    arguments = [DeclareLaunchArgument(name, default_value="", description=text) for name, text in declared.items()]
    rviz = DeclareLaunchArgument("rviz", default_value="false", description="Whether to open rviz2.")
    return LaunchDescription([*arguments, rviz, OpaqueFunction(function=start)])


def simulation() -> LaunchDescription:
    return _description(_SIMULATION_ARGUMENTS, on_hardware=False)


def real_robot() -> LaunchDescription:
    return _description(_ROBOT_ARGUMENTS, on_hardware=True)
