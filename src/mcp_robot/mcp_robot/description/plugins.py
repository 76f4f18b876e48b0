"""Finds the plug-ins that a profile names. Each is read once, and run only by a process that asks for its kind."""

import ast
import hashlib
import importlib.util
import inspect
import sys
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cache
from importlib.machinery import ModuleSpec, PathFinder
from pathlib import Path
from types import ModuleType
from typing import Any

from mcp_robot.description.files import read_bytes
from mcp_robot.description.yaml_file import YamlFile
from mcp_robot.errors import ConfigError, describe_failure
from mcp_robot.model.parts.file_limits import MAX_PLUGIN_BYTES
from mcp_robot.model.robot import Plugins

_KINDS = ("Skill", "Check")


@dataclass(frozen=True)
class _Source:
    """`classes` are the names of those that derive from `kind`, which is Skill or Check."""

    file: Path
    package: str
    text: bytes
    digest: str
    kind: str
    classes: tuple[str, ...]


def _module_file(name: str) -> Path | None:
    """Finds an installed module without running it or its packages, which may import a skill."""
    first, *others = name.split(".")
    if not all(part.isidentifier() for part in (first, *others)):
        return None
    spec: ModuleSpec | None = importlib.util.find_spec(first)
    for part in others:
        spec = spec and PathFinder.find_spec(part, list(spec.submodule_search_locations or ()))
    return Path(spec.origin) if spec and spec.origin and spec.origin.endswith(".py") else None


def _derives_from(definition: ast.ClassDef, kind: str) -> bool:
    return any(ast.unparse(base).rpartition(".")[2] == kind for base in definition.bases)


def _read(name: str, folder: Path) -> _Source:
    is_a_file = name.endswith(".py")
    if (file := folder / Path(name).expanduser() if is_a_file else _module_file(name)) is None:
        raise ConfigError(
            f"there is no Python module {name!r}. Install its package with {sys.executable} -m pip install, "
            "or give the path of its .py file."
        )
    try:
        tree = ast.parse(text := read_bytes(file, MAX_PLUGIN_BYTES))
    except (SyntaxError, ValueError, RecursionError) as error:
        raise ConfigError(f"{file} is not valid Python: {error}") from None
    defined = [node for node in tree.body if isinstance(node, ast.ClassDef)]
    found = {kind: names for kind in _KINDS if (names := [c.name for c in defined if _derives_from(c, kind)])}
    if not found:
        raise ConfigError(f"{file} has no class that derives directly from Skill or from Check.")
    if len(found) > 1:
        raise ConfigError(
            f"{file} has both a Skill and a Check. Give each its own file, as the verifier runs no skill."
        )
    ((kind, classes),) = found.items()
    # Comments, blanks and line ends decide nothing, so they change no id.
    digest = hashlib.sha256(ast.dump(tree).encode()).hexdigest()
    return _Source(file.resolve(), "" if is_a_file else name.rpartition(".")[0], text, digest, kind, tuple(classes))


@cache
def _instances(source: _Source) -> tuple[Any, ...]:
    """Runs the very bytes that the digest is of."""
    name = f"{source.package}._{source.file.stem}_{source.digest[:12]}".lstrip(".")
    module = sys.modules[name] = ModuleType(name)
    module.__file__, module.__package__ = str(source.file), source.package
    try:
        exec(compile(source.text, source.file, "exec"), vars(module))
        classes = [getattr(module, name) for name in source.classes]
        derived = [
            value for value in vars(module).values() if isinstance(value, type) and issubclass(value, (*classes,))
        ]
        if len(usable := [kind for kind in derived if not inspect.isabstract(kind)]) == 0:
            # Python's own error names the method that is missing.
            classes[0]()
        return tuple(kind() for kind in usable)
    except (Exception, SystemExit) as error:
        raise ConfigError(f"a plug-in cannot be loaded: {describe_failure(error, str(source.file))}") from None


class ProfilePlugins(Plugins):
    def __init__(self, profile: YamlFile, names: Sequence[str]) -> None:
        self._sources: list[_Source] = []
        for name in dict.fromkeys(names):
            try:
                self._sources.append(_read(name, profile.path.parent))
            except ConfigError as error:
                raise profile.error_about(name, str(error)) from None

    @property
    def digests(self) -> list[str]:
        return [source.digest for source in self._sources]

    def _of_the_kind(self, kind: str) -> list[Any]:
        return [entry for source in self._sources if source.kind == kind for entry in _instances(source)]

    def skills(self) -> Sequence[Any]:
        return self._of_the_kind("Skill")

    def checks(self) -> Sequence[Any]:
        return self._of_the_kind("Check")
