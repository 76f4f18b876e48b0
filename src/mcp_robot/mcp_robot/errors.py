"""The error for what an operator has to put right. Refusals of requests are in contracts.violations."""

from collections.abc import Iterable
from difflib import get_close_matches


class ConfigError(Exception):
    """A file or setting that cannot be used. The message names it and the cause."""


def did_you_mean(word: str, known: Iterable[str]) -> str:
    return "".join(f" Did you mean {match!r}?" for match in get_close_matches(word.lower(), list(known), 1))
