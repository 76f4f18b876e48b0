"""One module per family of tools."""

from types import ModuleType

from mcp_robot.model.robot import RobotModel
from mcp_robot_bridge.tool import Tool
from mcp_robot_bridge.tools import (
    controllers,
    describing,
    documents,
    episodes,
    looking,
    moving,
    policies,
    scene,
    seeing,
    stopping,
    tasks,
    travelling,
)
from mcp_robot_bridge.tools.lerobot import commands, conversion, hub, installation, jobs


def _declared(*families: ModuleType) -> dict[str, Tool]:
    return {value.name: value for family in families for value in vars(family).values() if isinstance(value, Tool)}


def every_robot_tool() -> dict[str, Tool]:
    motions = tasks, moving, travelling, controllers, stopping
    return _declared(describing, looking, seeing, documents, *motions, scene, episodes, policies)


def robot_tools(robot: RobotModel) -> dict[str, Tool]:
    """Returns the tools that fit this robot, by name."""
    return {name: entry.for_robot(robot) for name, entry in every_robot_tool().items() if entry.fits(robot)}


def lerobot_tools() -> dict[str, Tool]:
    return _declared(installation, commands, jobs, hub, conversion)
