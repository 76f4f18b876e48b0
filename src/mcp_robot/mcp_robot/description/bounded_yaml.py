"""A safe YAML loader that stops at the limits of a file, before it has built anything large."""

from typing import Any

import yaml

from mcp_robot.model.parts.file_limits import (
    MAX_DEPTH,
    MAX_YAML_BYTES,
    MAX_YAML_VALUE_LENGTH,
    MAX_YAML_VALUES,
    TooLarge,
    require_within,
)


class BoundedLoader(yaml.SafeLoader):
    """Raises TooLarge, which names the `source` and the line."""

    def __init__(self, text: str | bytes, source: object) -> None:
        super().__init__(text)
        self._source = source
        self._values = self._characters = self._depth = self._deepest = 0
        # What each finished anchor stands for: its values, its characters and its levels.
        self._anchored: dict[str, tuple[int, int, int]] = {}

    def _count(self, where: str, values: int, characters: int, levels: int) -> None:
        self._values, self._characters = self._values + values, self._characters + characters
        self._deepest = max(self._deepest, self._depth + levels)
        require_within(where, self._values, MAX_YAML_VALUES, "values, with its aliases written out")
        require_within(where, self._characters, MAX_YAML_BYTES, "characters, with its aliases written out")
        require_within(where, self._deepest, MAX_DEPTH, "levels of nesting")

    def compose_node(self, parent: yaml.Node | None, index: Any) -> yaml.Node:
        event = self.peek_event()  # type: ignore[no-untyped-call]
        where = f"{self._source}, line {event.start_mark.line + 1}"
        if isinstance(event, yaml.AliasEvent):
            node = super().compose_node(parent, index)
            if event.anchor not in self._anchored:
                raise TooLarge(where, MAX_DEPTH, "levels of nesting", f"The alias *{event.anchor} contains itself.")
            self._count(where, *self._anchored[event.anchor])
            return node
        length = len(event.value) if isinstance(event, yaml.ScalarEvent) else 0
        require_within(where, length, MAX_YAML_VALUE_LENGTH, "characters in one value")
        values, characters, deepest, self._deepest = self._values, self._characters, self._deepest, 0
        self._count(where, 1, length, 1)
        self._depth += 1
        node = super().compose_node(parent, index)
        self._depth -= 1
        if event.anchor:
            levels = self._deepest - self._depth
            self._anchored[event.anchor] = self._values - values, self._characters - characters, levels
        self._deepest = max(self._deepest, deepest)
        return node


def load_bounded(text: str | bytes, source: object) -> Any:
    """As `yaml.safe_load`."""
    return BoundedLoader(text, source).get_single_data()
