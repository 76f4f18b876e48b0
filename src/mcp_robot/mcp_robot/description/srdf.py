"""An SRDF: the pairs of links that may touch, and named postures."""

import itertools
from collections.abc import Iterable, Mapping
from pathlib import Path

from mcp_robot.description.packages import Packages
from mcp_robot.description.xacro_file import read_description
from mcp_robot.errors import ConfigError


class Srdf:
    """A parsed SRDF. A xacro file is expanded first, with the `arguments` of the URDF."""

    def __init__(self, path: Path, arguments: Mapping[str, str], packages: Packages) -> None:
        self.path, description = path, read_description(path, arguments, packages)
        self._root, self.packages_used = description.root, description.packages_used
        if self._root.tag != "robot" or self._root.find("link") is not None:
            raise ConfigError(f"{path} is not an SRDF, which has a <robot> with no <link> of its own")

    def _pairs(self, tag: str) -> set[frozenset[str]]:
        return {frozenset((pair.get("link1", ""), pair.get("link2", ""))) for pair in self._root.findall(tag)}

    @property
    def links(self) -> set[str]:
        """The links that its enabled and disabled collision pairs name."""
        return set().union(*self._pairs("disable_collisions"), *self._pairs("enable_collisions"))

    def disabled_pairs(self, links: Iterable[str]) -> set[frozenset[str]]:
        """Returns the disabled pairs.

        As in MoveIt, link defaults apply first, then enabled pairs, then disabled ones.
        """
        free = [entry.get("link", "") for entry in self._root.findall("disable_default_collisions")]
        by_default = {frozenset(pair) for pair in itertools.product(free, links) if pair[0] != pair[1]}
        return by_default - self._pairs("enable_collisions") | self._pairs("disable_collisions")

    def group_states(self) -> list[tuple[str, dict[str, float]]]:
        """Returns each named state with its positions.

        Joints with several values, such as a free base, are left out.
        """
        states = []
        for state in self._root.findall("group_state"):
            values = {joint.get("name", ""): joint.get("value", "").split() for joint in state.findall("joint")}
            try:
                states.append((state.get("name", ""), {key: float(v[0]) for key, v in values.items() if len(v) == 1}))
            except ValueError as error:
                raise ConfigError(f"{self.path}: group_state {state.get('name')}: {error}") from None
        return states
