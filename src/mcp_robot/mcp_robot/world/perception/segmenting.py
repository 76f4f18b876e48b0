"""Divides a cluster of depth points among the things in it, by their colours and their shapes.

A cluster falls into patches of one hue. Those that are marks or bands on one thing are joined again. A patch that has
no simple shape is cut, if each part then has one.
"""

import itertools
from collections.abc import Iterator
from dataclasses import dataclass

import cv2
import numpy as np

from mcp_robot.model.geometry.transforms import Array, Indices, Mask
from mcp_robot.world.perception.clusters import FEWEST_POINTS, groups_of
from mcp_robot.world.perception.fitting import Fit, Sensing, best_fit

# A colour is a point in a disc, with its hue as the angle. From this saturation on, it is on the rim.
_SATURATED, _DARK = 0.35, 30.0
# Two colours are the same within this distance in that disc, which is 14 degrees of hue.
_SAME_HUE = 0.25
_MOST_HUES, _MOST_PATCHES = 16, 24
# Two patches adjoin if they come within this many metres. Round ones share an axis within the second.
_ADJOINING, _COAXIAL = 0.008, 0.004
# A patch is a mark on another if this share of it lies on that one's surface.
_ON_IT = 0.8
# A part that is thinner than these metres is taken for a handle or a rim, and not for a thing.
_THINNEST_THING = 0.012
_MOST_CUTS, _ROUNDS_OF_A_CUT = 2, 3
# A cut is tried if a fit errs by this share of the noise, and kept if it leaves the second share of the error.
_DOUBTFUL, _FAR_BETTER = 0.86, 0.82


@dataclass(frozen=True)
class Thing:
    """`rows` index the cluster's points. `fit` is its shape, unless it `is_irregular`."""

    rows: Indices
    fit: Fit
    is_irregular: bool = False


def hues_of(colors: Array) -> Array:
    """Returns the points (N, 2) in the disc of hues, for colours (N, 3) of 0 to 255."""
    red, green, blue = colors.T.astype(float)
    opponents = np.column_stack([red - (green + blue) / 2, (green - blue) * np.sqrt(0.75)])
    full = _SATURATED * np.maximum(colors.max(axis=1), _DARK / _SATURATED)
    return np.asarray(opponents / np.maximum(np.linalg.norm(opponents, axis=1), full)[:, None])


def is_the_same_hue(first: tuple[int, ...], second: tuple[int, ...]) -> bool:
    return bool(np.linalg.norm(np.diff(hues_of(np.array([first, second])), axis=0)) < _SAME_HUE)


def _by_hue(pixels: Indices, hues: Array) -> Iterator[Indices]:
    """Yields the rows of each hue, the commonest first. The thin seams in which two colours blur are left out."""
    left, image = np.ones(len(hues), bool), tuple((pixels - pixels.min(axis=0) + 1).T)
    for _ in range(_MOST_HUES):
        if np.count_nonzero(left) < FEWEST_POINTS:
            return
        some = hues[left][:: np.count_nonzero(left) // 300 + 1]
        commonest = some[(np.linalg.norm(some[:, None] - some, axis=2) < _SAME_HUE / 3).sum(axis=1).argmax()]
        own = left & (np.linalg.norm(hues - commonest, axis=1) < _SAME_HUE)
        left &= ~own
        mask = np.zeros(np.ptp(pixels, axis=0) + 3, np.uint8)
        mask[image] = own
        # Holes in the depth image must not make a patch look thin.
        closed = cv2.morphologyEx(mask, cv2.MORPH_CLOSE, np.ones((2, 2), np.uint8))
        wide = cv2.morphologyEx(closed | mask, cv2.MORPH_OPEN, np.ones((3, 3), np.uint8))[image] > 0
        if np.count_nonzero(own & wide) >= FEWEST_POINTS:
            yield np.flatnonzero(own & wide)


class Cluster:
    """`points` (N, 3) are in the base frame, with `colors` (N, 3)."""

    def __init__(self, points: Array, colors: Array, sensing: Sensing) -> None:
        self._points, self._hues, self._sensing, self._noise = points, hues_of(colors), sensing, sensing.noise

    def thing(self, rows: Indices) -> Thing:
        fit = best_fit(self._points[rows], self._sensing)
        return Thing(rows, fit, not fit.is_good)

    def _adjoin(self, first: Thing, second: Thing) -> bool:
        ours, theirs = (thing.fit.points[:: len(thing.rows) // 300 + 1] for thing in (first, second))
        return bool(np.linalg.norm(ours[:, None] - theirs, axis=2).min() < _ADJOINING)

    def _is_a_mark_on(self, mark: Thing, thing: Thing) -> bool:
        points = mark.fit.points
        is_above = points[:, 2] > thing.fit.points[:, 2].min() - self._noise
        return not thing.is_irregular and bool((thing.fit.explains(points) & is_above).mean() >= _ON_IT)

    @staticmethod
    def _are_coaxial(first: Thing, second: Thing) -> bool:
        """Whether they are round and stand on one axis, as a bottle and its cap do."""
        are_round = all(thing.fit.kind in ("upright", "sphere") for thing in (first, second))
        return are_round and bool(np.linalg.norm(first.fit.values[:2] - second.fit.values[:2]) < _COAXIAL)

    def _overlap(self, first: Thing, second: Thing) -> bool:
        """Whether the middle of either lies within the other."""
        return any(
            one.fit.distances(np.array([[*other.fit.values[:2], level]]))[0] < -self._noise
            and level > one.fit.points[:, 2].min()
            for one, other in ((first, second), (second, first))
            for level in [other.fit.points[:, 2].mean() - 2 * self._noise]
        )

    def _joined(self, first: Thing, second: Thing) -> Thing | None:
        """Returns the one thing that two patches are of, or None if they are two."""
        is_marked = self._is_a_mark_on(first, second) or self._is_a_mark_on(second, first)
        is_one = self._overlap(first, second) and not (first.is_irregular or second.is_irregular)
        if not (is_one or is_marked or self._adjoin(first, second)):
            return None
        is_one = is_one or self._are_coaxial(first, second)
        if not (is_one or is_marked or "lying" in (first.fit.kind, second.fit.kind)):
            return None
        both = self.thing(np.union1d(first.rows, second.rows))
        return both if is_one or (not both.is_irregular and (is_marked or both.fit.kind != "box")) else None

    def _halves(self, rows: Indices) -> Iterator[Mask]:
        """Yields first guesses at a cut, each as a mask of the rows: by hue, by place, and by height."""
        for values in (self._hues[rows], self._points[rows, :2]):
            along = values @ np.linalg.eigh(np.cov(values.T))[1][:, -1]
            yield along > np.mean(np.percentile(along, [5.0, 95.0]))
        heights = self._points[rows, 2]
        yield heights > (heights.min() + heights.max()) / 2 + 2 * self._noise
        yield from (along > limit for limit in np.percentile(along, [33.0, 67.0]))

    def _cut(self, thing: Thing, cuts_left: int = _MOST_CUTS) -> list[Thing]:
        """Returns the simple things that it consists of, if they fit its points far better. Else it returns itself."""
        best, least = [thing], _FAR_BETTER * thing.fit.error
        for side in self._halves(thing.rows) if cuts_left and thing.fit.error > _DOUBTFUL * self._noise else ():
            if len(parts := self._parts(thing, side)) < 2 or all(part.is_irregular for part in parts):
                continue
            parts = [
                piece for part in parts for piece in (self._cut(part, cuts_left - 1) if part.is_irregular else [part])
            ]
            error = np.sqrt(sum(part.fit.error**2 * len(part.rows) for part in parts) / len(thing.rows))
            are_things = all(not part.is_irregular and 2 * min(part.fit.half_sides) > _THINNEST_THING for part in parts)
            if are_things and error < least:
                best, least = parts, error
                if error < _FAR_BETTER * _DOUBTFUL * self._noise:
                    break
        return best

    def _parts(self, thing: Thing, side: Mask) -> list[Thing]:
        """Fits a shape to each side of a cut, gives each point to the nearer one, and does so again."""
        parts = list[Thing]()
        for _ in range(_ROUNDS_OF_A_CUT):
            if min(np.count_nonzero(side), np.count_nonzero(~side)) < 2 * FEWEST_POINTS:
                return []
            parts = [self.thing(thing.rows[own]) for own in (side, ~side)]
            first, second = (self._distances_from(part, thing.fit.points) for part in parts)
            side = first < second
        return [] if self._are_coaxial(*parts) or self._overlap(*parts) else parts

    def _distances_from(self, thing: Thing, points: Array) -> Array:
        below = np.percentile(thing.fit.points[:, 2], 2.0) - points[:, 2]
        return np.asarray(np.maximum(np.abs(thing.fit.distances(points)), below))

    def things(self, pixels: Indices) -> list[Thing]:
        """`pixels` (N, 2) are the points' rows and columns in the picture."""
        patches = [rows[group] for rows in _by_hue(pixels, self._hues) for group in groups_of(self._points[rows])]
        if not 1 < len(patches) <= _MOST_PATCHES:
            patches = [np.arange(len(pixels))]
        things = list(map(self.thing, patches))
        apart = set[tuple[bytes, bytes]]()
        while True:
            for first, second in itertools.combinations(range(len(things)), 2):
                if (pair := (things[first].rows.tobytes(), things[second].rows.tobytes())) in apart:
                    continue
                if both := self._joined(things[first], things[second]):
                    things[first] = both
                    del things[second]
                    break
                apart.add(pair)
            else:
                return [part for thing in things for part in self._cut(thing)]
