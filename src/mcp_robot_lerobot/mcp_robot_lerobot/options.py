"""Options in every spelling become pairs of a dotted key and a value, and those become arguments."""

import json
import re
from collections.abc import Collection, Iterator, Mapping, Sequence
from typing import Any

import yaml

from mcp_robot.contracts.violations import refusal
from mcp_robot.model.parts.file_limits import TooLarge
from mcp_robot_lerobot.draccus_yaml import load_bounded

type Pair = tuple[str, Any]

_KEY = re.compile(r"[A-Za-z0-9_][\w.-]*", re.ASCII)
_NUMBER = re.compile(r"[-+]?(\d+\.?\d*|\.\d+)([eE][-+]?\d+)?")


def _as_yaml(text: str) -> Any:
    try:
        return load_bounded(text, "An option's value")
    except TooLarge as error:
        raise refusal("too_large", str(error)) from None
    except (yaml.YAMLError, ValueError):
        return NotImplemented


def meaning(value: Any) -> Any:
    """LeRobot reads each value as YAML. Text that spells a truth value, null, a list or a mapping is taken so."""
    if not isinstance(value, str):
        return value
    parsed = _as_yaml(value)
    spells_one = value.strip().lower() in ("true", "false", "null") or value.lstrip().startswith(("[", "{"))
    return parsed if spells_one and parsed is not NotImplemented else value


def flattened(options: Mapping[Any, Any], whole: Collection[str] = (), prefix: str = "") -> Iterator[Pair]:
    """Yields nested options as pairs of a dotted key and a value.

    A mapping whose name is in `whole` stays in one piece.
    """
    for name, given in options.items():
        key, value = f"{prefix}{name}", meaning(given)
        if isinstance(value, dict) and key.rpartition(".")[2] not in whole:
            yield from flattened(value, whole, f"{key}.")
        else:
            yield key, value


def parsed(arguments: Sequence[str]) -> list[Pair]:
    """Parses command-line arguments into pairs. A flag with no value is true, and one with several has a list."""
    found: list[tuple[str, list[str]]] = []
    for argument in arguments:
        if argument.startswith("--") or argument == "-h":
            key, equals, value = ("help" if argument == "-h" else argument[2:]).partition("=")
            found.append((key, [value] if equals else []))
        elif found:
            found[-1][1].append(argument)
        else:
            found.append(("", [argument]))
    return [(key, values if len(values) > 1 else next(iter(values), True)) for key, values in found]


def _json(key: str, value: Any) -> str:
    try:
        return json.dumps(value, allow_nan=False, ensure_ascii=False, separators=(",", ":"))
    except (ValueError, TypeError) as error:
        raise refusal("malformed", f"The value of {key} cannot be passed on: {error}.") from None


def _checked(key: str) -> str:
    if not _KEY.fullmatch(key):
        raise refusal("malformed", f"{key!r} is no option's name. Give options as --name=value.")
    return key


def _for_draccus(key: str, value: Any) -> str:
    if not isinstance(value, str):
        return _json(key, value)
    if value.startswith("include"):
        raise refusal("not_permitted", f"LeRobot would read {key} from a file, as its value begins with 'include'.")
    # A path is read as it stands, and not as YAML.
    is_read_as_given = key.endswith((".path", "config_path")) or _as_yaml(value) == value or _NUMBER.fullmatch(value)
    return value if is_read_as_given else _json(key, value)


def for_draccus(pairs: Sequence[Pair]) -> list[str]:
    """Returns the arguments for a draccus command, and refuses an option that has two different values.

    LeRobot would take the first value for some options and the last for others.
    """
    values: dict[str, Any] = {}
    for key, value in pairs:
        if values.setdefault(_checked(key), value) != value:
            raise refusal("malformed", f"The option {key} is given twice, with different values.")
    return ["--help" if key == "help" else f"--{key}={_for_draccus(key, value)}" for key, value in values.items()]


def for_argparse(pairs: Sequence[Pair]) -> list[str]:
    """Returns the arguments for an argparse command. A value of None gives a bare flag."""
    return [
        f"--{_checked(key)}" + ("" if value is None else f"={value if isinstance(value, str) else _json(key, value)}")
        for key, value in pairs
    ]
