"""Finds LeRobot's environment, and starts processes in it."""

import os
import re
from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path

from mcp_robot.contracts.violations import refusal
from mcp_robot.runtime import worker_process
from mcp_robot_lerobot.operator import Operator

WORKERS = Path(__file__).parent / "workers"
READY_FILE = "mcp-robot.ready"
# These variables would put the stack's own libraries before LeRobot's.
_OURS = re.compile(r"PYTHON\w*|VIRTUAL_ENV|AMENT_\w+|COLCON_\w+|CMAKE_PREFIX_PATH|(OMP|OPENBLAS)_NUM_THREADS")
_LIBRARIES_BEFORE_ROS = "MCP_ROBOT_USER_LIBRARY_PATH"


def managed_folder() -> Path:
    """Returns the folder in which `setup --lerobot` puts its environment."""
    data = Path(os.environ.get("XDG_DATA_HOME") or "~/.local/share").expanduser()
    return Path(os.environ.get("MCP_ROBOT_MANAGED_LEROBOT") or data / "mcp-robot" / "lerobot")


def setup_command() -> str:
    return f"{os.environ.get('MCP_ROBOT_COMMAND', 'mcp-robot')} setup --lerobot"


def is_checkout(folder: Path) -> bool:
    return (folder / "pyproject.toml").is_file() and (folder / "src" / "lerobot" / "__init__.py").is_file()


def clean_variables() -> dict[str, str]:
    variables = {name: value for name, value in os.environ.items() if not _OURS.fullmatch(name)}
    if _LIBRARIES_BEFORE_ROS in variables:
        variables["LD_LIBRARY_PATH"] = variables[_LIBRARIES_BEFORE_ROS]
    return variables


@dataclass(frozen=True)
class Environment:
    """A Python that has LeRobot. With a `checkout`, that source is used in place of the installed LeRobot."""

    python: Path
    checkout: Path | None = None

    @property
    def site_packages(self) -> list[Path]:
        return sorted(self.python.parent.parent.glob("lib/python3.*/site-packages"))

    def has_package(self, name: str) -> bool:
        return any((folder / name).is_dir() for folder in self.site_packages)

    def _command(self, script: str, *arguments: str) -> list[str]:
        # -P and -s keep the working folder and the user's own packages off the path of imports.
        return [str(self.python), "-P", "-s", script, *arguments]

    def worker(self, name: str, *arguments: str) -> list[str]:
        """The command that runs the script `name` in workers/."""
        return self._command(str(WORKERS / f"{name}.py"), *arguments)

    def serving(self, name: str, class_name: str, *arguments: str) -> list[str]:
        """The command for a WorkerProcess whose object is `class_name(*arguments)`, of the file `name` in workers/."""
        return self._command(worker_process.__file__, str(WORKERS / f"{name}.py"), class_name, *arguments)

    def variables(self, extra: Mapping[str, str] | None = None) -> dict[str, str]:
        variables = clean_variables() | {"PYTHONUNBUFFERED": "1", "HF_HUB_DISABLE_TELEMETRY": "1"}
        variables["PATH"] = os.pathsep.join([str(self.python.parent), variables.get("PATH", os.defpath)])
        if self.checkout:
            variables["PYTHONPATH"] = str(self.checkout / "src")
        return variables | dict(extra or {})


def operators_checkout(operator: Operator) -> Path | None:
    named = operator.said.checkout or os.environ.get("LEROBOT_ROOT")
    return operator.path(named).resolve() if named else None


def find_environment(operator: Operator, checkout: Path | None = None) -> Environment:
    """Returns the environment that the operator names, else the checkout's own, else the one that set-up made.

    A given `checkout` is used in place of the operator's.
    """
    checkout = checkout or operators_checkout(operator)
    if checkout and not is_checkout(checkout):
        raise refusal("unavailable", f"{checkout} is no checkout of LeRobot: it lacks pyproject.toml or src/lerobot.")
    if named := operator.said.environment or os.environ.get("MCP_ROBOT_LEROBOT"):
        place = operator.path(named)
        python = place / "bin" / "python" if place.is_dir() else place
        if not python.is_file():
            raise refusal("unavailable", f"LeRobot's environment is said to be {place}, but there is no {python}.")
        return Environment(python, checkout)
    if checkout and (own := checkout / ".venv" / "bin" / "python").is_file():
        return Environment(own, checkout)
    if not (managed_folder() / READY_FILE).is_file():
        raise refusal("unavailable", f"LeRobot is not installed. The operator installs it with: {setup_command()}")
    return Environment(managed_folder() / "bin" / "python", checkout)
