"""Finds the files around a description that fit its robot: an SRDF, limits, controllers, a camera's calibration."""

import os
import re
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any
from xml.etree import ElementTree

from mcp_robot.description.files import read_bytes
from mcp_robot.description.packages import enclosing_package
from mcp_robot.description.profile_generator.layout import JointRoles
from mcp_robot.description.profile_generator.moveit_limits import Limits, limits_in
from mcp_robot.description.profile_generator.ros_files import (
    LIMITS_KEY,
    ControllerNames,
    HandEyeCalibration,
    calibration_in,
    controllers_in,
    read_ros_yaml,
)
from mcp_robot.description.srdf import Srdf
from mcp_robot.description.urdf import Urdf
from mcp_robot.errors import ConfigError
from mcp_robot.model.parts.file_limits import MAX_YAML_BYTES

_SUFFIXES = (".yaml", ".yml", ".srdf", ".srdf.xacro")
_LEVELS_DOWN = 5
_MOST_FOLDERS = 2_000
_MOST_FILES = 300
_MOST_SRDFS = 12
# The URDF must have this share of the links that an SRDF names. The SRDF may also cover an optional camera.
_FITTING_SHARE = 0.8


@dataclass(frozen=True)
class FoundFile[T]:
    path: Path
    value: T


@dataclass(frozen=True)
class Neighbours:
    """The files that were found to fit the robot.

    `doubts` has groups of files that fit equally well and disagree. None of those is used. `passed_over` says why each
    file that seems to be this robot's cannot be read.
    """

    srdf: FoundFile[Srdf] | None = None
    limits: FoundFile[Limits] | None = None
    controllers: FoundFile[ControllerNames] | None = None
    calibration: FoundFile[HandEyeCalibration] | None = None
    doubts: list[list[Path]] = field(default_factory=list)
    passed_over: list[str] = field(default_factory=list)

    @property
    def used(self) -> list[Path]:
        return [found.path for found in (self.srdf, self.limits, self.controllers, self.calibration) if found]


def _words(*texts: object) -> set[str]:
    return set(re.findall(r"[a-z0-9]+", " ".join(map(str, texts)).lower()))


def _depends_on(folder: Path) -> set[str]:
    entries = ElementTree.parse(folder / "package.xml").getroot()
    return {(entry.text or "").strip() for entry in entries if entry.tag.endswith("depend")}


def _related_folders(urdf: Urdf, is_at_home: bool) -> list[Path]:
    """Returns the folders to search: the packages that the URDF uses, those that depend on them, and perhaps its own.

    Other packages are left out, since another vendor's joints may have the same names.
    """
    own = enclosing_package(urdf.path)
    used, folders = urdf.packages_used | set(own), list(own.values())
    for name, folder in urdf.packages.items():
        with suppress(OSError, ElementTree.ParseError):
            if folder not in folders and (name in used or used & _depends_on(folder)):
                folders.append(folder)
    here = urdf.path.resolve().parent
    return folders if own or not is_at_home else [*folders, here, *(here.parent / name for name in ("config", "srdf"))]


def _files_under(folder: Path) -> Iterator[Path]:
    """Yields the YAML and SRDF files under a folder.

    A folder that is not a package may hold anything, so only its own files and its usual subfolders count.
    """
    is_a_package = (folder / "package.xml").is_file()
    for _, (parent, folders, files) in zip(range(_MOST_FOLDERS), os.walk(folder), strict=False):
        depth = len(Path(parent).relative_to(folder).parts)
        wanted = (name for name in sorted(folders) if is_a_package or name in ("config", "srdf"))
        folders[:] = [name for name in wanted if depth < _LEVELS_DOWN and not name.startswith(".")]
        yield from (Path(parent, name) for name in sorted(files) if name.endswith(_SUFFIXES))


def _is_srdf(path: Path) -> bool:
    return not path.name.endswith((".yaml", ".yml"))


class _Search:
    def __init__(self, urdf: Urdf, given: Sequence[Path], is_at_home: bool) -> None:
        self._urdf, self._given = urdf, given
        # Vendors keep each model's files and meshes in a folder of its name.
        meshes = (reference.rpartition("/")[0] for reference in urdf.mesh_references)
        words = _words(urdf.name, urdf.path.name, *urdf.arguments.values(), *meshes)
        folders = _related_folders(urdf, is_at_home)
        self._affinity = {
            file: len(words & _words(file.relative_to(folder))) for folder in folders for file in _files_under(folder)
        }
        self.doubts: list[list[Path]] = []
        self._errors: dict[Path, ConfigError] = {}

    def candidates(self, srdfs: bool) -> list[Path]:
        files = sorted((file for file in self._affinity if _is_srdf(file) == srdfs), key=lambda f: -self._affinity[f])
        return [
            *(file for file in self._given if _is_srdf(file) == srdfs),
            *files[: _MOST_SRDFS if srdfs else _MOST_FILES],
        ]

    def readable[T](self, files: Iterable[Path], read: Callable[[Path], T]) -> dict[Path, T]:
        """Reads each file. Only a given file raises an error, since one that merely lies nearby may be anything."""
        contents = {}
        for file in files:
            try:
                contents[file] = read(file)
            except ConfigError as error:
                if file in self._given:
                    raise
                self._errors[file] = error
        return contents

    def unread(self, used: FoundFile[Any] | None, marker: str, names: Iterable[str]) -> list[ConfigError]:
        """Returns the errors of unreadable files that could have been chosen in place of `used`.

        Only files that contain the `marker` and one of the `names` count.
        """
        if used and used.path in self._given:
            return []
        least, errors = self._affinity[used.path] if used else 0, []
        for file, error in self._errors.items():
            with suppress(ConfigError):
                data = read_bytes(file, MAX_YAML_BYTES).replace(b"\0", b"")
                words = set(re.findall(rb"[\w/-]+", data))
                if self._affinity[file] >= least and marker.encode() in data and words & set(map(str.encode, names)):
                    errors.append(error)
        return errors

    def best[T](
        self, fitting: dict[Path, T | None], merit: Callable[[T], int], key: Callable[[T], object]
    ) -> FoundFile[T] | None:
        """Returns the file that was given, or else the one that says most about this robot and is named most like it.

        If the best files disagree, it adds them to `doubts` and returns None.
        """
        values = {file: value for file, value in fitting.items() if value}
        ranks = {
            file: (file in self._given, merit(value), self._affinity.get(file, 0)) for file, value in values.items()
        }
        if not (files := [file for file, rank in ranks.items() if rank == max(ranks.values())]):
            return None
        # Between "arm" and "arm_mirror", the first is chosen unless the robot's name says otherwise.
        files = [file for file in files if not any(_words(other) < _words(file) for other in files)]
        if any(key(values[file]) != key(values[files[0]]) for file in files):
            self.doubts.append(files)
            return None
        return FoundFile(files[0], values[files[0]])


def find_neighbours(urdf: Urdf, layout: JointRoles, given: Sequence[Path] = (), is_at_home: bool = True) -> Neighbours:
    """Finds the files that fit the robot. Each `given` file must fit, and takes precedence over any that is found.

    `is_at_home` is false for a description that was merely saved in its folder, whose other files are not its own.
    """
    search, links = _Search(urdf, given, is_at_home), set(urdf.links)

    def fitting(srdf: Srdf) -> Srdf | None:
        return srdf if srdf.links and len(srdf.links & links) >= _FITTING_SHARE * len(srdf.links) else None

    srdfs = search.readable(search.candidates(True), lambda file: fitting(Srdf(file, urdf.arguments, urdf.packages)))
    documents = search.readable(search.candidates(False), read_ros_yaml)
    limits = search.readable(documents, lambda file: limits_in(file, documents[file], urdf, layout))
    controllers = search.readable(documents, lambda file: controllers_in(documents[file], layout))
    calibrations = search.readable(documents, lambda file: calibration_in(file, documents[file], urdf))
    neighbours = Neighbours(
        search.best(
            srdfs, lambda srdf: 2 * len(srdf.links & links) - len(srdf.links), lambda s: s.disabled_pairs(links)
        ),
        search.best(limits, len, lambda found: found),
        search.best(controllers, lambda found: bool(found.gripper), lambda found: found),
        search.best(calibrations, lambda _: 0, lambda found: found),
        search.doubts,
    )
    for error in search.unread(neighbours.limits, LIMITS_KEY, layout.joints):
        raise ConfigError(f"{error}\nIts limits would be lost. Correct that file, or name another with --use.")
    unread = search.unread(neighbours.srdf, "<robot", links)
    unread += search.unread(neighbours.controllers, "JointTrajectoryController", layout.joints)
    neighbours.passed_over.extend(map(str, unread))
    for file in given:
        if file not in neighbours.used:
            raise ConfigError(
                f"--use: {file} does not fit. Give at most one each of: an SRDF with this robot's links, a file with "
                "joint_limits for its arm's joints, one with a trajectory controller for just those joints, "
                "and the calibration of a camera whose optical frame the URDF has."
            )
    return neighbours
