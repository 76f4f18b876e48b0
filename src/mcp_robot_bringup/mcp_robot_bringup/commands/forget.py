"""forget: clears what the robot remembers of its surroundings, so that only the scene file counts."""

import argparse

from mcp_robot.contracts.calls import Control, GetSnapshot
from mcp_robot.contracts.violations import refusal
from mcp_robot.errors import ConfigError
from mcp_robot.stack import endpoints
from mcp_robot.world.world_store import FOLDER
from mcp_robot_bringup.console import console
from mcp_robot_bringup.home import Home
from mcp_robot_bringup.membership import running_stack


def run(_: argparse.Namespace) -> int:
    home = Home()
    if stack := running_stack(home):
        with console(home, stack) as node:
            node.health()
            if (status := node.call(endpoints.GET_STATUS, Control())).run_id:
                raise refusal("busy", f"The robot is busy with {status.run_id}. Stop it, or wait for it.")
            if held := node.call(endpoints.GET_SNAPSHOT, GetSnapshot()).robot.held:
                message = f"The gripper holds {held}. Have it put down, or take it and run `release`."
                raise refusal("not_permitted", message, bodies=(held,))
            node.call(endpoints.RESET_WORLD, GetSnapshot())
    else:
        try:
            for file in (home.path / FOLDER).glob("*.npz"):
                file.unlink()
        except OSError as error:
            raise ConfigError(f"cannot remove {error.filename}: {error.strerror}") from error
    print("Forgotten: the agent's objects, what was moved, and what the cameras saw.")
    return 0
