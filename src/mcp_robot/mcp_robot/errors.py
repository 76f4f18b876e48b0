"""The error for what an operator has to put right. Refusals of requests are in contracts.violations."""

import sys
import traceback
from collections.abc import Iterable
from difflib import get_close_matches


class ConfigError(Exception):
    """A file or setting that cannot be used. The message names it and the cause."""


def did_you_mean(word: str, known: Iterable[str]) -> str:
    return "".join(f" Did you mean {match!r}?" for match in get_close_matches(word.lower(), list(known), 1))


def describe_failure(error: BaseException, file: str) -> str:
    """Names an error in a user's code, and the last line of that file which led to it."""
    lines = [frame.lineno for frame in traceback.extract_tb(error.__traceback__) if frame.filename == file]
    return f"{file}{f', line {lines[-1]}' if lines else ''}: {type(error).__name__}: {error}"


def failure_of(plugin: object, error: BaseException) -> str:
    """Describes an error that a plug-in's method has raised."""
    return describe_failure(error, str(getattr(sys.modules.get(type(plugin).__module__), "__file__", "")))
