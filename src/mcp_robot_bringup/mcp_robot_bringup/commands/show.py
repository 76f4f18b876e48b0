"""show: writes a plan or a run as one HTML page, and prints where. It needs no stack."""

import argparse
from pathlib import Path

from mcp_robot.description.robot_loader import LoadedRobot
from mcp_robot.errors import ConfigError
from mcp_robot.history.provenance import Setup
from mcp_robot.history.report.page import page_of
from mcp_robot.history.report.records import runs_named
from mcp_robot_bringup.home import Home
from mcp_robot_bringup.recorded_robots import robot_of


def _robot(setup: Setup | None, arguments: argparse.Namespace) -> tuple[LoadedRobot | None, str]:
    """Returns the robot of a recorded run, or None, and any note that the page needs about its charts and limits."""
    if setup is None:
        return None, "There are no charts, as the journal does not say which robot this was."
    try:
        robot = robot_of(setup, arguments.robot, arguments.driver)
    except ConfigError as error:
        if arguments.robot or arguments.driver:
            raise
        return None, f"There are no charts, as the profile cannot be read: {error}"
    if not setup.is_of_this_release:
        return robot, "It is from another release. The limits drawn are today's."
    return robot, "The profile has changed since. The limits drawn are today's." * (robot.digest != setup.profile)


def run(arguments: argparse.Namespace) -> int:
    home = Home().path
    last = (records := runs_named(home, arguments.id))[-1]
    page = page_of(home, records, *_robot(last.setup, arguments))
    # If no such plan exists, the plan's id is whatever text the agent sent, and may not be a valid file name.
    is_of_a_plan = last.plan is not None and not last.run_id.startswith(arguments.id)
    name = last.plan_id if is_of_a_plan else last.run_id
    output = Path(arguments.output or home / "pages" / f"{name}.html").expanduser()
    try:
        if not arguments.output:
            output.parent.mkdir(exist_ok=True)
        with output.open("x" if arguments.output else "w", encoding="utf-8") as file:
            file.write(page)
    except OSError as error:
        raise ConfigError(f"cannot write {output}: {error.strerror}. Choose another --output.") from error
    print(output)
    return 0
