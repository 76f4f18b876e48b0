"""One module per family of tools."""

from mcp_robot.model.robot import Robot
from mcp_robot_bridge.tool import Tool
from mcp_robot_bridge.tools import controllers, documents, looking, moving, scene, stopping, tasks


def tools_for(robot: Robot) -> dict[str, Tool]:
    """Only those that its body has."""
    declared = [
        value
        for family in (looking, documents, tasks, moving, controllers, stopping, scene)
        for value in vars(family).values()
    ]
    return {entry.name: entry for entry in declared if isinstance(entry, Tool) and entry.fits(robot)}
