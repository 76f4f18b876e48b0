"""Finds ROS packages, and the files that `package://` URLs and xacro's `$(find ...)` name in them."""

import os
import re
import sys
from collections.abc import Iterator, Mapping
from pathlib import Path

from mcp_robot.description.files import read_bytes
from mcp_robot.description.xml_file import parse_xml
from mcp_robot.errors import ConfigError
from mcp_robot.model.parts.file_limits import MAX_XML_BYTES

# The folder of each package, by its name.
type Packages = Mapping[str, Path]

_URL = re.compile(r"package://+([^/]+)/*(.*)")
# This matches a path that `$(find ...)` gave on the machine that expanded a description.
_INSTALLED_ELSEWHERE = re.compile(r"(?:file://)?/.*/share/([^/]+)/+(.*)")


def package_name(folder: Path) -> str | None:
    """Returns the name in a folder's package.xml, if it has one. A clone's folder often has another name."""
    if not (manifest := folder / "package.xml").is_file():
        return None
    return parse_xml(manifest, read_bytes(manifest, MAX_XML_BYTES)).findtext("name", "").strip()


def enclosing_package(file: Path) -> dict[str, Path]:
    """Returns the name and folder of the package that a file lies in, or an empty dict."""
    return next(({name: folder} for folder in file.resolve().parents if (name := package_name(folder))), {})


def _share_folders() -> list[Path]:
    def listed(variable: str) -> list[Path]:
        return [Path(entry) for entry in os.environ.get(variable, "").split(os.pathsep) if entry]

    wheels = [Path(entry) / "cmeel.prefix" / "share" for entry in sys.path]
    return wheels + [prefix / "share" for prefix in listed("AMENT_PREFIX_PATH")] + listed("ROS_PACKAGE_PATH")


def folders_of(name: str, beside: Path, packages: Packages) -> Iterator[Path]:
    """Yields a package's folders: the one in `packages`, the one that contains `beside`, then the installed ones."""
    if name in packages:
        yield packages[name]
    if own := enclosing_package(beside).get(name):
        yield own
    yield from (share / name for share in _share_folders() if (share / name).is_dir())


def missing_package(name: str) -> str:
    return (
        f"there is no package {name}. Clone or install it, and give its folder to `init` as --packages, "
        "or in the profile's `packages`."
    )


def package_in(reference: str) -> re.Match[str] | None:
    """Matches a reference to a file in a package. The groups are the package's name and the path within it."""
    return _URL.fullmatch(reference) or _INSTALLED_ELSEWHERE.fullmatch(reference)


def locate(reference: str, beside: Path, packages: Packages | None = None) -> Path:
    """Returns the file that a package:// URL names, or a path relative to the file `beside`."""
    file = (beside.parent / reference.removeprefix("file://")).absolute()
    if not _URL.match(reference) and file.is_file():
        return file
    if not (match := package_in(reference)):
        raise ConfigError(
            f"{beside}: cannot find {reference}: {file} is {'a folder' if file.is_dir() else 'not there'}."
        )
    cause = missing_package(match[1])
    for folder in folders_of(match[1], beside, packages or {}):
        if (folder / match[2]).is_file():
            return (folder / match[2]).absolute()
        cause = f"{folder} has no such file."
    raise ConfigError(f"{beside}: cannot find {reference}: {cause}")
