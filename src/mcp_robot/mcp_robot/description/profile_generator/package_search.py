"""Looks for the ROS packages that lie around a description, as in a folder of clones."""

import os
from collections import deque
from collections.abc import Iterable
from contextlib import suppress
from pathlib import Path

from mcp_robot.description.packages import enclosing_package, package_name
from mcp_robot.errors import ConfigError

# The search goes up two levels: to a repository of several packages, and to the folder that it was cloned into.
_LEVELS_UP = 2
_LEVELS_DOWN = 4
_MOST_FOLDERS = 5_000


def _packages_under(top: Path) -> dict[str, Path]:
    """Finds packages as colcon does, but with limits on depth and number. Of two with one name, the shallower wins."""
    found, waiting = dict[str, Path](), deque([(top, 0)])
    for _ in range(_MOST_FOLDERS):
        if not waiting:
            break
        folder, depth = waiting.popleft()
        # Somebody else's unreadable folder or broken manifest is no fault of this robot.
        with suppress(OSError, ConfigError):
            if name := package_name(folder):
                found.setdefault(name, folder)
            elif depth < _LEVELS_DOWN and not (depth and (folder / "COLCON_IGNORE").exists()):
                names = sorted(entry.name for entry in os.scandir(folder) if entry.is_dir())
                waiting.extend((folder / name, depth + 1) for name in names if not name.startswith("."))
    return found


def find_packages(description: Path | None, folders: Iterable[Path] = ()) -> dict[str, Path]:
    """Returns package folders by name. Those under `folders` win, then the description's own, then the nearest."""
    found = dict[str, Path]()
    for folder in folders:
        if not (under := _packages_under(folder.resolve())):
            raise ConfigError(f"--packages: there is no package.xml in {folder}, or in {_LEVELS_DOWN} levels below it")
        found = under | found
    if description:
        own = enclosing_package(description)
        found = own | found
        for folder in next(iter(own.values()), description.resolve()).parents[:_LEVELS_UP]:
            found = _packages_under(folder) | found
    return found
