"""The options that several commands and the launch files share."""

import argparse
import math
from collections.abc import Callable
from typing import Any

PLANNERS = ("built-in", "moveit")
_TOOLSETS = ("robot", "lerobot")


def in_range(kind: type[int] | type[float], least: float, most: float) -> Callable[[str], float]:
    def parse(text: str) -> float:
        try:
            value = kind(text)
        except ValueError:
            value = math.nan
        if not least <= value <= most:
            raise argparse.ArgumentTypeError(
                f"{text!r} is not {'a whole' if kind is int else 'a'} number from {least:g} to {most:g}"
            )
        return value

    return parse


def _toolsets(text: str) -> tuple[str, ...]:
    names = {name.strip() for name in text.split(",")}
    if unknown := names.difference(_TOOLSETS):
        raise argparse.ArgumentTypeError(f"there is no toolset {min(unknown)!r}. Choose from: {', '.join(_TOOLSETS)}")
    return tuple(name for name in _TOOLSETS if name in names)


def robot_options() -> argparse.ArgumentParser:
    options = argparse.ArgumentParser(add_help=False)
    add = options.add_argument
    add("--robot", default="panda", metavar="NAME|FILE", help="a bundled profile, or a YAML file (default: panda)")
    add("--driver", metavar="NAME|FILE", help="lerobot, or a ros2_control driver's names of controllers and topics")
    add("--scene", metavar="NAME|FILE", help="a bundled scene, or a YAML file (default: the profile's)")
    add("--namespace", help="of a real robot's driver (default: /), or of a simulated stack")
    add(
        "--domain",
        type=in_range(int, 0, 232),
        help="the ROS domain (default: the shell's for a real robot, else one that depends on the home folder)",
    )
    add(
        "--timeout",
        type=in_range(float, 0.05, 10),
        help="seconds of silence after which a sensor or node is lost (default: 0.2 on hardware, else 2)",
    )
    return options


def stack_options() -> argparse.ArgumentParser:
    options = argparse.ArgumentParser(add_help=False, parents=[robot_options()])
    add = options.add_argument
    add(
        "--mode",
        choices=["physics", "kinematic", "hardware"],
        help="how the robot is simulated, or that it is real (default: physics, or hardware with --driver lerobot)",
    )
    add("--planner", default="built-in", choices=PLANNERS, help="for paths (default: built-in)")
    add(
        "--pace",
        default=1.0,
        type=in_range(float, 0, 1000),
        help="simulated seconds per second; 0 is flat out (default: 1)",
    )
    add("--seed", default=0, type=in_range(int, 0, 2**32), help="of the planners' random numbers (default: 0)")
    add(
        "--disk-limit",
        default=10.0,
        type=in_range(float, 0, 1e6),
        metavar="GB",
        help="for episodes, and again for controllers' inputs; at it, recording stops and nothing is deleted. "
        "0 records none (default: 10)",
    )
    add(
        "--journal-limit",
        default=10.0,
        type=in_range(float, 1e-4, 1e6),
        metavar="GB",
        help="at it, new runs are refused and nothing is deleted; results warn from 90 percent on (default: 10)",
    )
    add("--record-cameras", action="store_true", help="keep the cameras' pictures in the episodes")
    add("--view", action="store_true", help="open MuJoCo's viewer")
    add("--approve-all", action="store_true", help="wait for a person's yes before every motion")
    for name, unit, what in (("speed", "M/S", "any part is faster"), ("force", "N", "it grips or presses harder")):
        add(f"--approve-above-{name}", type=in_range(float, 1e-6, 1e6), metavar=unit, help=f"or only where {what}")
    add(
        "--approval-timeout",
        default=120.0,
        type=in_range(float, 0.1, 86_400),
        metavar="SECONDS",
        help="after which silence counts as no (default: 120)",
    )
    add(
        "--approver",
        default="anyone",
        choices=["anyone", "operator"],
        help="with operator, only the approve command counts, and no client is asked (default: anyone)",
    )
    return options


def server_options() -> argparse.ArgumentParser:
    options = argparse.ArgumentParser(add_help=False, parents=[stack_options()])
    options.add_argument(
        "--toolsets",
        type=_toolsets,
        metavar="robot,lerobot",
        help="the families of tools to offer (default: robot, and lerobot where its environment exists)",
    )
    options.add_argument("--read-only", action="store_true", help="offer only the tools that look and those that stop")
    return options


def defaults_of(options: argparse.ArgumentParser) -> dict[str, Any]:
    return vars(options.parse_args([]))
