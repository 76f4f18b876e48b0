"""relax: cuts the torque of an arm that LeRobot drives, which nothing else does."""

import argparse
from contextlib import closing

from mcp_robot.contracts.calls import Control
from mcp_robot.contracts.violations import refusal
from mcp_robot.description.bundled import find_file
from mcp_robot.description.robot_loader import LoadedRobot
from mcp_robot.errors import ConfigError
from mcp_robot.stack import endpoints
from mcp_robot_bringup.console import console
from mcp_robot_bringup.home import Home
from mcp_robot_bringup.membership import running_stack
from mcp_robot_driver.bus import Bus, NoArm
from mcp_robot_driver.device import DeviceError


def _over_the_bus(home: Home, robot: LoadedRobot) -> None:
    with closing(Bus(robot, home.path)) as bus:
        try:
            bus.connect()
            bus.call("relax")
        except (NoArm, DeviceError) as error:
            raise refusal("unavailable", str(error)) from None


def run(arguments: argparse.Namespace) -> int:
    home = Home()
    if stack := running_stack(home):
        if not stack.settings.has_own_driver:
            raise ConfigError("the running stack has no --driver lerobot, and cannot cut any other robot's torque")
        with console(home, stack) as node:
            node.health()
            node.call(endpoints.RELAX, Control(), endpoints.STOP_TIMEOUT)
    elif arguments.robot:
        _over_the_bus(home, LoadedRobot(find_file("robot", arguments.robot)))
    else:
        raise ConfigError(f"no stack is running in {home.path}, so name the arm's profile with --robot")
    print("The torque is off.")
    return 0
