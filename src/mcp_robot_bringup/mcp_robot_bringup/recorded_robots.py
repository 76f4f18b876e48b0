"""Loads the robot that an entry of the journal was made with."""

from pathlib import Path

from mcp_robot.description.bundled import find_file
from mcp_robot.description.robot_loader import LoadedRobot
from mcp_robot.errors import ConfigError
from mcp_robot.history.provenance import Setup


def _file(kind: str, recorded: str, given: str | None) -> Path:
    """Returns the file that the user gave, or else the recorded one.

    A journal from another machine names files that are not here. A bundled file of the same name then stands in.
    """
    if given:
        return find_file(kind, given)
    try:
        return find_file(kind, recorded if Path(recorded).is_file() else Path(recorded).stem)
    except ConfigError:
        raise ConfigError(f"the journal names {recorded}, which is not here. Give its place with --{kind}.") from None


def robot_of(setup: Setup, robot: str | None, driver: str | None) -> LoadedRobot:
    """Loads the recorded robot. `robot` and `driver` are the user's options, which replace the recorded files."""
    driver_file = _file("driver", setup.driver, driver) if setup.driver else None
    return LoadedRobot(_file("robot", setup.robot, robot), setup.exact, setup.latency, driver_file)
