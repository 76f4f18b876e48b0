"""Finds the robots, drivers and scenes that come with the product."""

import sysconfig
from pathlib import Path

from mcp_robot.description.packages import locate
from mcp_robot.errors import ConfigError


def config_folder() -> Path:
    """Returns the folder of the bundled files. A source checkout uses its own, so that edits count at once."""
    if ((package := Path(__file__).resolve().parents[2]) / "package.xml").is_file():
        return package.parents[1] / "config"
    of_the_wheel = Path(sysconfig.get_path("platlib"), "mcp_robot.libs/prefix/share/mcp_robot_bringup/config")
    if of_the_wheel.is_dir():
        return of_the_wheel
    return locate("package://mcp_robot_bringup/config/graph.yaml", Path(__file__)).parent


def find_file(kind: str, name_or_file: str, beside: Path = Path()) -> Path:
    bundled = {file.stem: file for file in sorted((config_folder() / f"{kind}s").glob("*.yaml"))}
    file = bundled.get(name_or_file, beside / Path(name_or_file).expanduser())
    if not file.is_file():
        raise ConfigError(f"there is no {kind} file {name_or_file!r}. The bundled {kind}s are: {', '.join(bundled)}.")
    return file.resolve()
