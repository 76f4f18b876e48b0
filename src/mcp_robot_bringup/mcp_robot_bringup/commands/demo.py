"""demo: starts the stack and drives it as an MCP client."""

import argparse
import asyncio
import os
import sys
from pathlib import Path

import mcp_types
from mcp import Client, StdioServerParameters

from mcp_robot.errors import ConfigError
from mcp_robot.model.robot import RobotModel
from mcp_robot_bringup.demo.film import Film
from mcp_robot_bringup.demo.narrator import DemoFailure, Narrator
from mcp_robot_bringup.demo.polish import show_a_controller
from mcp_robot_bringup.demo.task import show_a_task
from mcp_robot_bringup.demo.travel import show_a_drive, show_a_flight
from mcp_robot_bringup.description import StackDescription, names_own_driver
from mcp_robot_bringup.home import Home
from mcp_robot_bringup.membership import Membership


async def _show(narrator: Narrator, robot: RobotModel) -> None:
    if robot.vehicle:
        # A vehicle has only one group.
        await (show_a_flight if robot.rotors else show_a_drive)(narrator, robot.group())
        return
    await show_a_task(narrator)
    await show_a_controller(narrator)


async def _drive(server: StdioServerParameters, robot: RobotModel, film: Film) -> DemoFailure | None:
    async with Client(server, client_info=mcp_types.Implementation(name="mcp-robot demo", version="1")) as client:
        try:
            await _show(Narrator(client, film), robot)
        except DemoFailure as failure:
            # If it were raised through the client, it would come out wrapped in exception groups.
            return failure
    return None


def run(arguments: argparse.Namespace) -> int:
    if arguments.mode == "hardware" or names_own_driver(arguments):
        raise ConfigError("the demo needs a scene that only the twin has, so it does not run in hardware mode")
    # Nothing pours in kinematic mode, so that keeps the profile's own scene.
    if (arguments.robot, arguments.scene) == ("panda", None) and arguments.mode != "kinematic":
        arguments.scene = "workbench"
    home, film = Home(), Film()
    stack = StackDescription.from_arguments(arguments, home)
    output = Path(arguments.output or home.path / "demo.gif")
    if not output.absolute().parent.is_dir() or output.is_dir():
        raise ConfigError(f"cannot save to {output}: --output must name a file in a folder that exists")
    print(f"Starting the stack in {stack.settings.mode} mode...", flush=True)
    with Membership(home, stack, "owner"):
        server = StdioServerParameters(
            command=sys.executable, args=["-P", "-m", "mcp_robot_bringup", "mcp", "--attach"], env=dict(os.environ)
        )
        failure = asyncio.run(_drive(server, stack.settings.load_robot(), film))
    if failure:
        print(f"\nThe demo failed: {failure}", file=sys.stderr)
        return 1
    film.save(output)
    print(f"\nSaved the run to {output}")
    return 0
