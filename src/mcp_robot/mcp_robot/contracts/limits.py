"""Limits on the size of input, well above real use."""

from pydantic import BaseModel

from mcp_robot.contracts.violations import refusal

MAX_INSTRUCTION_BYTES = 4096
MAX_STEPS = 64
MAX_REPEATS = 1000
MAX_POINTS = 10_000
MAX_SECONDS = 600.0
MAX_OBJECTS = 500
# A mesh is decomposed into this many convex pieces at most.
MAX_PIECES = 128
MAX_NAME_LENGTH = 64
MAX_JOINTS = 128
MAX_CODE_BYTES = 131_072
# A controller's time to compile grows with the square of the number of its loops.
MAX_LOOPS = 500
MAX_PARAMETER_BYTES = 16_384
# A call into a plug-in may take this many seconds, and a check of one tick of a real robot the second.
MAX_PLUGIN_SECONDS, MAX_PLUGIN_SECONDS_OF_A_TICK = 10.0, 0.05
# These hold for any call, beside the limits of its own fields.
MAX_CALL_CHARACTERS = 1_000_000
MAX_STRING_LENGTH = 131_072
MAX_CALL_VALUES = 1_500_000
MAX_ENTRIES = 10_000
MAX_KEY_LENGTH = 256
MAX_DEPTH = 32
# This bounds each text of a run that is journaled, except a controller's code and parameters.
MAX_TEXT_LENGTH = 4096
# This bounds every number in a request, so that no later arithmetic can overflow.
MAX_MAGNITUDE = 1e9


def require_at_most(what: str, value: float, limit: float, unit: str) -> None:
    if value > limit:
        raise refusal(
            "too_large",
            f"{what} has {value:g} {unit}; the most is {limit:g}.",
            value=float(value),
            limit=float(limit),
            unit=unit,
        )


def require_bounded(call: object, longest_text: int = MAX_STRING_LENGTH) -> None:
    """Refuses plain data or a contract that is too large in any way, without quoting it in the refusal."""
    characters = values = 0
    waiting: list[tuple[object, tuple[str, ...]]] = [(call, ())]
    while waiting:
        value, path = waiting.pop()
        place = ".".join(path) or "The call"
        if isinstance(value, str | bytes):
            require_at_most(place, len(value), longest_text, "characters")
            characters += len(value)
        require_at_most("The call", characters, MAX_CALL_CHARACTERS, "characters")
        value = vars(value) if (is_a_contract := isinstance(value, BaseModel)) else value
        if not isinstance(value, dict | list | tuple):
            continue
        require_at_most("The call", values := values + len(value), MAX_CALL_VALUES, "values")
        require_at_most("The call", len(path), MAX_DEPTH, "levels of nesting")
        if isinstance(value, dict):
            require_at_most(f"{place}: a key", max(map(len, value), default=0), MAX_KEY_LENGTH, "characters")
            characters += sum(map(len, value)) * (not is_a_contract)
        has_only_numbers = set(map(type, value)) <= {int, float}
        # A contract holds a whole trajectory in one flat tuple.
        if not (has_only_numbers and isinstance(value, tuple)):
            require_at_most(place, len(value), MAX_ENTRIES, "entries")
        if not has_only_numbers:
            entries = value.items() if isinstance(value, dict) else enumerate(value)
            waiting += [(entry, (*path, str(key))) for key, entry in entries]
