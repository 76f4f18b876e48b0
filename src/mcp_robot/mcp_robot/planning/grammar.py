"""The words of an instruction, and the pieces from which the skills' patterns are made."""

import re
import string
import unicodedata
from collections.abc import Collection, Iterable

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

NUMBER = r"\d*\.?\d+"
SIGNED = rf"[-+]?{NUMBER}"
_COORDINATES = re.compile(
    rf" to (?:(?:the )?(?:point|position) )?(?:[(\[] )?"
    rf"(?:x (?:= )?)?({SIGNED})(?: m)? (?:, )?(?:y (?:= )?)?({SIGNED})(?: m)?"
    rf"(?: (?:, )?(?:z (?:= )?)?({SIGNED})(?: m)?)?(?: [)\]])?(?= |$)"
)
# This matches a point such as "to 2,3". If another number follows, the comma may be a decimal one, so it does not.
_UNSPACED = re.compile(rf" to (?:[(\[] )?{NUMBER}(?:,{NUMBER}){{1,2}}(?! (?:, )?[-+.\d])(?= |$)")
FORCE = rf"(?:with|at|using) (?:a force of )?(?P<force>{NUMBER}) ?(?:n|newtons?)(?: of)?(?: force)?"
LENGTH = rf"(?P<length>{NUMBER}) ?(?P<length_unit>mm|cm|m|(?:milli|centi)?met)(?:res?|ers?)?"
DIRECTION = r"(?:to the )?(?P<direction>forward|backward|back|left|right)s?"
HAND = r"(?: (?:the |your )?(?:gripper|hand|fingers))?"
SELF = r"(?: (?:the )?(?:arm|robot|gripper|hand|tool))?"
PUT = r"(?:put|place|set|move|drop)"
RELATION = r"(?P<relation>in|into|in to|inside of|inside|on top of|on to|onto|on|next to|beside)"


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


def pattern_of(phrase: str, numeric: Collection[str] = ()) -> str:
    """Returns the regular expression of a phrase such as "stack {object} on {target}".

    Articles may be left out, and a `numeric` slot takes only a number.
    """
    pattern = ""
    for text, slot, _, _ in string.Formatter().parse(phrase):
        for word in tokens(text):
            if word in CONNECTIVES | NEGATIONS | GENTLY | COURTESIES:
                raise ValueError(f"{word!r} has a meaning of its own in an instruction")
            pattern += f"(?:{word} )?" if word in ARTICLES else f"{re.escape(word)} "
        if slot:
            pattern += f"(?P<{slot}>{f'-?{NUMBER}' if slot in numeric else '.+?'}) "
    return pattern.removesuffix(" ")


def name_key(words: Iterable[str]) -> str:
    """Returns a key that is the same for the tokens of "red_cube", "Red Cube" and "red-cube"."""
    return " ".join(part for word in words for part in re.split(r"[-_]+", word) if part)
