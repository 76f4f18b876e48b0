"""twin: runs the simulated robot alone and by the wall clock, for rehearsing hardware mode."""

import argparse
import shlex
import sys
from contextlib import closing
from pathlib import Path
from typing import Any, NoReturn

from mcp_robot.description.profile_generator.ros_files import node_parameters
from mcp_robot.description.robot_loader import LoadedRobot
from mcp_robot.errors import ConfigError
from mcp_robot.history.report.words import printable
from mcp_robot.runtime.ending import Ending
from mcp_robot_bringup.description import StackDescription, absolute_namespace, names_own_driver, require_a_screen
from mcp_robot_bringup.home import Home
from mcp_robot_bringup.parameters import own_arguments
from mcp_robot_ros.process import activate_itself, spinning
from mcp_robot_twin.free_running import FreeTwin
from mcp_robot_twin.servos.emulator import Emulator

_LOOK_AGAIN_SECONDS = 0.5


def _how_to_join(arguments: argparse.Namespace, stack: StackDescription) -> str:
    given = {name: getattr(arguments, name) for name in ("robot", "driver", "scene", "namespace")}
    options = [word for name, value in given.items() if value for word in (f"--{name}", value)]
    words = shlex.join(["up", "--mode", "hardware", "--domain", str(stack.network.domain), *options])
    return f"ROS_AUTOMATIC_DISCOVERY_RANGE=LOCALHOST {stack.settings.command} {words}"


def _rehearsed(file: Path, robot: LoadedRobot) -> dict[str, dict[str, Any]]:
    """Reads the controllers' parameters from a ros2_control YAML file, which must have each arm's controller.

    A controller that the file lacks would run with its defaults, so the rehearsal would not test its settings.
    """
    parameters = node_parameters(file)
    for name in (group.arm.controller_name for group in robot.arms):
        if name not in parameters:
            has = ", ".join(parameters)
            raise ConfigError(f"{file} has no settings for the arm's controller, {name}. It has: {has}")
    streams = [group.streaming.controller for group in robot.arms if group.streaming]
    grippers = [hand.gripper.controller_name for hand in robot.end_effectors.values()]
    for name in (other.rpartition("/")[2] for other in (*streams, *grippers) if other):
        if name not in parameters:
            print(printable(f"{file} has no settings for {name}, so the twin's own are used."), file=sys.stderr)
    return parameters


def _emulate_servos(arguments: argparse.Namespace, stack: StackDescription, ending: Ending) -> None:
    settings = stack.settings
    if settings.view or arguments.lag or arguments.jitter or arguments.controllers:
        raise ConfigError("the emulated bus takes no --view, --lag, --jitter or --controllers")
    with closing(Emulator(settings.load_robot(), Path(settings.scene), Path(settings.home) / "emulated")) as emulator:
        joining = argparse.Namespace(**vars(arguments) | {"robot": str(emulator.profile)})
        print(
            f"The twin is running, on {emulator.port}. Ctrl-C ends it. Drive it with:\n{_how_to_join(joining, stack)}",
            flush=True,
        )
        ending.wait()


def run(arguments: argparse.Namespace) -> NoReturn:
    if arguments.mode == "kinematic" or arguments.pace != 1.0:
        raise ConfigError("the twin alone runs physics by the wall clock, so it takes no other --mode or --pace")
    # The twin takes the namespace of a real driver. Its own domain and loopback keep it apart from any real robot.
    namespace, ending = absolute_namespace(arguments.namespace or "") or "/", Ending()
    as_servos = names_own_driver(arguments)
    changes = {"mode": "physics", "namespace": None, "driver": None if as_servos else arguments.driver}
    stack = StackDescription.from_arguments(argparse.Namespace(**vars(arguments) | changes), Home())
    if as_servos:
        _emulate_servos(arguments, stack, ending)
        ending.exit()
    require_a_screen(stack.settings)
    parameters = _rehearsed(Path(arguments.controllers), stack.settings.load_robot()) if arguments.controllers else {}
    stack.network.enter()
    with (
        own_arguments(stack.settings, namespace, log="warn") as ros_arguments,
        spinning(lambda: FreeTwin(arguments.lag, arguments.jitter, parameters), ros_arguments) as twin,
    ):
        activate_itself(twin)
        if twin.fault:
            raise ConfigError(twin.fault)
        print(f"The twin is running. Ctrl-C ends it. Drive it with:\n{_how_to_join(arguments, stack)}", flush=True)
        while not ending.comes_within(_LOOK_AGAIN_SECONDS):
            if twin.has_company():
                raise ConfigError(twin.crowded)
    ending.exit()
