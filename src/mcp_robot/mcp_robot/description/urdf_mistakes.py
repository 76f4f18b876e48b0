"""Finds mistakes in a URDF that its parsers would pass over, or refuse without saying where."""

import math
from collections import Counter
from difflib import get_close_matches
from xml.parsers import expat

from mcp_robot.model.parts.units import (
    LONGEST,
    as_degrees,
    as_millimetres,
    is_in_degrees,
    limit_is_in_degrees,
    spelling_hint,
)

# These tables give, for each element, how many numbers each attribute holds and which children it may have.
_NUMBERS = {
    "origin": {"xyz": 3, "rpy": 3},
    "axis": {"xyz": 3},
    "limit": dict.fromkeys(("lower", "upper", "velocity", "effort"), 1),
    "mimic": {"multiplier": 1, "offset": 1},
    "mass": {"value": 1},
    "inertia": dict.fromkeys(("ixx", "ixy", "ixz", "iyy", "iyz", "izz"), 1),
    "box": {"size": 3},
    "cylinder": {"length": 1, "radius": 1},
    "sphere": {"radius": 1},
    "mesh": {"scale": 3},
}
_CHILDREN = {
    "robot": ("link", "joint"),
    "link": ("inertial", "collision"),
    "joint": ("origin", "parent", "child", "axis", "limit", "mimic"),
    "inertial": ("origin", "mass", "inertia"),
    "collision": ("origin", "geometry"),
    "geometry": ("box", "cylinder", "sphere", "mesh"),
}
_LENGTHS = ("xyz", "size", "length", "radius")
# Extensions add names of their own, so only one that is nearly a known one is a mistake.
_ALIKE = 0.8


class Mistake(Exception):
    line = 0


def _require_spelt(word: str, known: tuple[str, ...], holder: str) -> None:
    alike = get_close_matches(word.lower(), known, 1, _ALIKE) or [k for k in known if sorted(k) == sorted(word)]
    if alike and word not in known:
        raise Mistake(f"<{holder}> has no {word!r}. Did you mean {alike[0]!r}?")


def _numbers(key: str, text: str, count: int) -> list[float]:
    try:
        values = [float(word) for word in text.split()]
    except ValueError:
        values = []
    if len(values) != count or any(map(math.isnan, values)):
        raise Mistake(f"{key} must be {'a number' if count == 1 else '3 numbers'}, not {text!r}.{spelling_hint(text)}")
    return values


def _check_attributes(tag: str, attributes: dict[str, str], turns: bool) -> None:
    for key, text in attributes.items():
        _require_spelt(key, tuple(_NUMBERS[tag]), tag)
        if key in _NUMBERS[tag]:
            values = _numbers(key, text, _NUMBERS[tag][key])
            if key in _LENGTHS and tag != "axis" and max(map(abs, values)) >= LONGEST:
                raise Mistake(f"{key}: {as_millimetres(*values)}.")
            is_limit = turns and key in ("lower", "upper")
            if (key == "rpy" or is_limit) and any(map(limit_is_in_degrees if is_limit else is_in_degrees, values)):
                raise Mistake(f"{key}: {as_degrees(*values)}.")


class _Reader:
    def __init__(self, parser: expat.XMLParserType) -> None:
        self._parser, self.line = parser, 0
        # This stack has each open element with a count of its children. The tag is empty where nothing is checked.
        self._open: list[tuple[str, Counter[tuple[str, str]]]] = []
        self.subject, self._turns = "", False

    def start(self, tag: str, attributes: dict[str, str]) -> None:
        self.line = self._parser.CurrentLineNumber
        holder, held = self._open[-1] if self._open else ("", Counter())
        known = _CHILDREN.get(holder, ())
        name = attributes.get("name", "") if holder == "robot" else ""
        if holder == "robot":
            self.subject, self._turns = f"{tag} {name}: " * bool(name), attributes.get("type") == "revolute"
        _require_spelt(tag, known, holder)
        self._open.append((tag if tag in known or not self._open else "", Counter()))
        if tag in known:
            held[tag, name] += 1
            if held[tag, name] > 1 and tag != "collision":
                raise Mistake(f"<{tag}> is given twice. Remove one.")
            if tag in _NUMBERS:
                _check_attributes(tag, attributes, self._turns)

    def end(self, _: str) -> None:
        self._open.pop()


def require_no_mistake(text: str) -> None:
    """Raises a Mistake, with its line, for the first one in a URDF. The text must be well-formed XML."""
    reader = _Reader(parser := expat.ParserCreate())
    parser.StartElementHandler, parser.EndElementHandler = reader.start, reader.end
    try:
        parser.Parse(text, True)
    except Mistake as mistake:
        placed = Mistake(f"{reader.subject}{mistake}")
        placed.line = reader.line
        raise placed from None
