"""Finds the plug-ins that a profile names. Each is read once, and run only by a process that asks for its kind."""

import ast
import hashlib
import importlib.util
import inspect
import sys
from collections import Counter
from collections.abc import Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass
from difflib import get_close_matches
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
_METHODS = {"run", "steps", "options"}
# An attribute this similar to one that is left unset, as `kind` is to `kinds`, is taken for a slip.
_LIKENESS = 0.85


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
            "or give the path of its .py file. PYTHONPATH is not searched."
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
    if twice := [name for name, count in Counter(node.name for node in defined).items() if count > 1]:
        raise ConfigError(f"{file} has two classes named {twice[0]}, so the first would be lost.")
    # Comments, blanks and line ends decide nothing, so they change no id.
    digest = hashlib.sha256(ast.dump(tree).encode()).hexdigest()
    return _Source(file.resolve(), "" if is_a_file else name.rpartition(".")[0], text, digest, kind, tuple(classes))


def _misspellings(own: type, base: type) -> Iterator[str]:
    unset = [
        name
        for name in (*dir(base), *inspect.get_annotations(base))
        if not name.startswith("_") and getattr(own, name, None) is getattr(base, name, None)
    ]
    for name in (name for name in vars(own) if not name.startswith("_") and not hasattr(base, name)):
        for meant in get_close_matches(name, unset, 1, _LIKENESS):
            yield f"{own.__name__} has {name!r}. Spell it {meant!r}, or rename it if that is not what you mean"


def _to_run(module: ModuleType, source: _Source) -> list[type]:
    """Returns its skills or checks. Anything that looks like one, but would be passed over, raises a TypeError."""
    base = next((kind for kind in getattr(module, source.classes[0]).__mro__ if _is_ours(kind)), None)
    if base is None:
        raise TypeError(f"{source.classes[0]} must derive from mcp_robot.{source.kind}")
    classes = [value for value in dict.fromkeys(filter(inspect.isclass, vars(module).values())) if not _is_ours(value)]
    own = [kind for kind in classes if kind.__module__ == module.__name__ and issubclass(kind, base)]
    parents = {parent for kind in own for parent in kind.__mro__[1:]}
    for kind in (kind for kind in classes if kind not in own and kind not in parents):
        if issubclass(kind, base):
            raise TypeError(f"{kind.__name__} is only imported here. Name its own file in `plugins` instead")
        if kind.__module__ == module.__name__ and hasattr(kind, "name") and _METHODS.intersection(dir(kind)):
            raise TypeError(f"{kind.__name__} must derive from mcp_robot.{source.kind}")
    for mistake in (mistake for kind in own for mistake in _misspellings(kind, base)):
        raise TypeError(mistake)
    # A class that only others derive from needs no name and no methods.
    return [kind for kind in own if kind not in parents or hasattr(kind, "name")]


def _is_ours(kind: type) -> bool:
    return kind.__module__.startswith("mcp_robot.")


@cache
def _instances(source: _Source) -> tuple[Any, ...]:
    """Runs the very bytes that the digest is of."""
    name = f"{source.package}._{source.file.stem}_{source.digest[:12]}".lstrip(".")
    module = sys.modules[name] = ModuleType(name)
    module.__file__, module.__package__ = str(source.file), source.package
    try:
        exec(compile(source.text, source.file, "exec"), vars(module))
        return tuple(kind() for kind in _to_run(module, source))
    except (Exception, SystemExit) as error:
        raise ConfigError(f"a plug-in cannot be loaded: {describe_failure(error, str(source.file))}") from None


def _is_unchanged(source: _Source) -> bool:
    with suppress(ConfigError):
        return read_bytes(source.file, MAX_PLUGIN_BYTES) == source.text
    return False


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

    def warnings(self) -> tuple[str, ...]:
        edited = (source.file for source in self._sources if not _is_unchanged(source))
        return tuple(
            f"{file} has changed. It counts only once the operator has started the stack again." for file in edited
        )

    def _of_the_kind(self, kind: str) -> list[Any]:
        return [entry for source in self._sources if source.kind == kind for entry in _instances(source)]

    def skills(self) -> Sequence[Any]:
        return self._of_the_kind("Skill")

    def checks(self) -> Sequence[Any]:
        return self._of_the_kind("Check")
