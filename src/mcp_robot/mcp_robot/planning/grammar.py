"""The phrases that an instruction may use. Each must match a whole clause."""

import re
import unicodedata
from collections.abc import Collection, Iterable

from mcp_robot.contracts.planning import Skill

_PHRASES: tuple[tuple[Skill, str], ...] = (
    ("pick", "pick up the OBJECT [with 20 N]"),
    ("place", "put OBJECT|it in|on|next to the TARGET"),
    ("place", "put it down"),
    ("move_above", "move [10 cm] above the OBJECT"),
    ("push", "push the OBJECT [5 cm] [left|right|forward|back]"),
    ("open", "open the gripper"),
    ("close", "close the gripper"),
    ("grip", "grip with 20 N"),
    ("wait", "wait 2 seconds"),
    ("go_to", "go to NAMED_TARGET"),
    ("navigate_to", "go to X, Y|the OBJECT"),
    ("takeoff", "take off [to 2 m]"),
    ("fly_to", "go to X, Y[, Z]|the OBJECT"),
    ("land", "land"),
)
PHRASES = tuple(phrase for _, phrase in _PHRASES)
CONNECTIVES = frozenset({"and", "then", ",", "finally", "first", "afterwards"})
NEGATIONS = frozenset(
    {"not", "no", "never", "dont", "don't", "cannot", "can't", "without", "avoid", "except", "neither", "nor"}
)
GENTLY = frozenset({"gently", "carefully", "slowly", "softly"})
COURTESIES = frozenset({"please"})
PLACING_WORDS = frozenset({"in", "on", "up", "with", "at", "left", "right", "back"})
ARTICLES = frozenset({"the", "a", "an"})
METRES = {"mm": 0.001, "millimet": 0.001, "cm": 0.01, "centimet": 0.01, "m": 1.0, "met": 1.0}
DIRECTIONS = {
    "forward": (1.0, 0.0),
    "back": (-1.0, 0.0),
    "backward": (-1.0, 0.0),
    "left": (0.0, 1.0),
    "right": (0.0, -1.0),
}
_COUNTING = ("zero", "one", "two", "three", "four", "five", "six", "seven", "eight", "nine", "ten")
NUMBER_WORDS = {word: float(value) for value, word in enumerate(_COUNTING)} | {"a": 1.0, "half a": 0.5}

_NUMBER = r"\d*\.?\d+"
_SIGNED = rf"[-+]?{_NUMBER}"
_COORDINATES = re.compile(
    rf" to (?:(?:the )?(?:point|position) )?(?:[(\[] )?"
    rf"(?:x (?:= )?)?({_SIGNED})(?: m)? (?:, )?(?:y (?:= )?)?({_SIGNED})(?: m)?"
    rf"(?: (?:, )?(?:z (?:= )?)?({_SIGNED})(?: m)?)?(?: [)\]])?(?= |$)"
)
# This matches a point such as "to 2,3". If another number follows, the comma may be a decimal one, so it does not.
_UNSPACED = re.compile(rf" to (?:[(\[] )?{_NUMBER}(?:,{_NUMBER}){{1,2}}(?! (?:, )?[-+.\d])(?= |$)")
_FORCE = rf"(?:with|at|using) (?:a force of )?(?P<force>{_NUMBER}) ?(?:n|newtons?)(?: of)?(?: force)?"
_LENGTH = rf"(?P<length>{_NUMBER}) ?(?P<length_unit>mm|cm|m|(?:milli|centi)?met)(?:res?|ers?)?"
_DIRECTION = r"(?:to the )?(?P<direction>forward|backward|back|left|right)s?"
_HAND = r"(?: (?:the |your )?(?:gripper|hand|fingers))?"
_SELF = r"(?: (?:the )?(?:arm|robot|gripper|hand|tool))?"
_PUT = r"(?:put|place|set|move|drop)"
_RELATION = r"(?P<relation>in|into|in to|inside of|inside|on top of|on to|onto|on|next to|beside)"


# The first match wins, so the more specific patterns come first.
GRAMMAR: tuple[tuple[Skill, str], ...] = (
    ("takeoff", rf"(?:take off|take-off|takeoff|lift off)(?: to(?: an? (?:altitude|height) of)? {_LENGTH})?"),
    ("takeoff", rf"(?:take off|take-off|takeoff|lift off) to (?P<length>{_NUMBER})"),
    ("land", r"land(?: here| the drone)?"),
    ("go_to", rf"(?:go|move|drive|navigate|fly) to (?P<point>{_SIGNED}(?: {_SIGNED}){{1,2}})"),
    ("fly_to", r"fly(?: back)? to (?P<target>.+)"),
    ("navigate_to", r"(?:drive|navigate)(?: back)? to (?P<target>.+)"),
    ("open", rf"open{_HAND}|let go"),
    ("close", rf"close{_HAND}"),
    ("grip", rf"(?:(?:grip|grasp|squeeze)(?: it)?|close{_HAND}) {_FORCE}"),
    ("open", r"release(?: (?P<object>.+))?"),
    (
        "wait",
        rf"(?:wait|pause)(?: for)? (?P<seconds>{_NUMBER}|{'|'.join(NUMBER_WORDS)}) ?"
        r"(?P<time_unit>s|secs?|seconds?|ms|milliseconds?|minutes?)",
    ),
    ("move_above", rf"(?:move|go|hover){_SELF}(?: (?P<carried>it))?(?: {_LENGTH})? (?:above|over) (?P<target>.+)"),
    ("pick", rf"(?:pick|lift) (?P<object>.+) up(?: {_FORCE})?"),
    ("pick", rf"(?:pick up|pickup|pick|lift up|lift|grab|grasp|grip|take) (?P<object>.+?)(?: {_FORCE})?"),
    ("place", rf"{_PUT} (?:down )?(?P<object>.+?) (?:down |back )?{_RELATION} (?P<target>.+)"),
    ("place", rf"{_PUT} {_RELATION} (?P<target>.+)"),
    ("place", r"(?:put|set) (?P<object>.+) down"),
    ("place", r"(?:put|set) down (?P<object>.+)"),
    ("push", rf"push (?P<object>.+?) {_DIRECTION}(?: by)? {_LENGTH}"),
    ("push", rf"push (?P<object>.+?)(?:(?: by)? {_LENGTH})?(?: {_DIRECTION})?"),
    ("go_to", rf"(?:go|move|return){_SELF}(?: back)? to (?P<target>.+?)(?: pose| position| target)?"),
    ("go_to", r"(?:go|return)(?: back)? (?P<target>[^ ]+)"),
)

_TOKEN = re.compile(r"(?<!\w)[-+]?\.\d+|(?<!\w)-\d[\w.]*|\d+(?:[.,]\d+)+\w*|\w+(?:['-]\w+)*|\S")
_PAUSES = frozenset(",.;:!?–—")
_DECORATION = frozenset("\"'`“”«»")


def tokens(text: str) -> list[str]:
    """Splits text into lower-case words and numbers.

    Punctuation that marks a pause becomes a comma, and quotes are dropped. Any other sign stays, and so is not
    understood.
    """
    text = unicodedata.normalize("NFKC", text).casefold().replace("’", "'").replace("‘", "'")
    found = _TOKEN.findall(re.sub(r"[\r\n]+", ",", text))
    return ["," if token in _PAUSES else token for token in found if token not in _DECORATION]


def without_commas_in_points(words: list[str]) -> list[str]:
    """Removes the commas from points such as "to (2, 3)" and "to x = 2, y = 3", so that they do not end a clause."""
    text = _UNSPACED.sub(lambda found: found[0].replace(",", " "), " ".join(words))
    return _COORDINATES.sub(lambda found: " ".join([" to", *filter(None, found.groups())]), text).split()


def phrases_for(skills: Collection[str]) -> list[str]:
    return [phrase for skill, phrase in _PHRASES if skill in skills]


def name_key(words: Iterable[str]) -> str:
    """Returns a key that is the same for the tokens of "red_cube", "Red Cube" and "red-cube"."""
    return " ".join(part for word in words for part in re.split(r"[-_]+", word) if part)
