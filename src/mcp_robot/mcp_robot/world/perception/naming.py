"""Gives detected things names that last from one look to the next."""

import itertools
import math
from collections.abc import Callable, Iterable, Sequence

import numpy as np

from mcp_robot.contracts.limits import MAX_OBJECTS
from mcp_robot.contracts.perception import Detection
from mcp_robot.contracts.world import SceneObject
from mcp_robot.model.geometry.shapes import outline, placed_outline
from mcp_robot.model.vehicles.map_frame import in_map
from mcp_robot.world.perception.scan import Scan
from mcp_robot.world.perception.segmenting import is_the_same_hue
from mcp_robot.world.vantage import Vantage

# A thing that has moved is the one that was seen before, if no half side differs by these metres.
_ALIKE = 0.004


def _is_centred_in(inner: SceneObject, outer: SceneObject) -> bool:
    solid, frame = placed_outline(outer)
    return bool((np.abs((inner.pose.position - frame[:3, 3]) @ frame[:3, :3]) <= solid.half_extents).all())


def _coincide(first: SceneObject, second: SceneObject) -> bool:
    return _is_centred_in(first, second) or (_is_centred_in(second, first) and not second.is_container)


def _are_alike(first: SceneObject, second: SceneObject) -> bool:
    ours, theirs = (np.sort(outline(item).half_extents) for item in (first, second))
    return bool(np.abs(ours - theirs).max() < _ALIKE)


class Names:
    """`remembered` is what has been detected and is not in the scene, by its name. No name goes to a second thing."""

    def __init__(self) -> None:
        self.remembered: dict[str, Detection] = {}
        self._used = set[str]()

    def given(self, scan: Scan, found: Sequence[Detection]) -> list[Detection]:
        """Names each after the scene's object that it is, or else as it was named before, or else after its colour.

        `found` are in the base frame. A vehicle's are returned and remembered in the map.
        """
        names, objects, vantage = dict[int, str](), in_map(scan.snapshot), Vantage(scan.snapshot.robot.vehicle)
        found = [seen.but(object=vantage.mapped(seen.object)) for seen in found]
        self._used.update(item.name for item in objects)
        known = {item.name for item in objects}
        earlier = {name: seen for name, seen in self.remembered.items() if name not in known}

        def match(others: Iterable[SceneObject], is_it: Callable[[Detection, SceneObject], bool]) -> None:
            pairs = sorted(
                (math.dist(seen.object.pose.position, other.pose.position), index, other.name)
                for other, (index, seen) in itertools.product(others, enumerate(found))
                if is_it(seen, other)
            )
            for _, index, name in pairs:
                if name not in names.values():
                    names.setdefault(index, name)

        def has_its_hue(seen: Detection, other: SceneObject) -> bool:
            return is_the_same_hue(seen.rgb, earlier[other.name].rgb)

        match((i for i in objects if i.movable or i.added_by_agent), lambda seen, other: _coincide(seen.object, other))
        before = [seen.object for seen in earlier.values()]
        match(before, lambda seen, other: has_its_hue(seen, other) and _coincide(seen.object, other))
        gone = [item for item in before if scan.sees_through(np.array([vantage.seen([item])[0].pose.position]))[0]]
        match(gone, lambda seen, other: has_its_hue(seen, other) and _are_alike(seen.object, other))

        named = []
        for index, seen in enumerate(found):
            fresh = (f"{seen.color}_object{f'_{number}' * (number > 1)}" for number in itertools.count(1))
            self._used.add(name := names.get(index) or next(name for name in fresh if name not in self._used))
            named.append(seen.but(object=seen.object.but(name=name), known=name in known))
        outdated = {*(i.name for i in gone), *(i.name for i in before if any(_coincide(i, s.object) for s in found))}
        kept = [*(seen for name, seen in earlier.items() if name not in outdated), *named]
        self.remembered = {seen.object.name: seen for seen in kept[-MAX_OBJECTS:]}
        return named
