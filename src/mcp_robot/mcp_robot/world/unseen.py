"""Tracks the space above the operator's fixed surfaces that no camera has seen, where something could stand.

Whatever stands on a surface fills a column from there up, so a grid of heights describes that space. Where something
hides it from the cameras, it is an obstacle. The hand may enter the rest slowly: what lies outside every picture, and
what is so close to an object that the hand needs it to handle that object.
"""

import heapq
import itertools
from collections.abc import Iterator, Sequence
from dataclasses import dataclass

import cv2
import numpy as np

from mcp_robot.contracts.world import Clutter, SceneObject
from mcp_robot.model.geometry.deterministic_math import dot, norms
from mcp_robot.model.geometry.shapes import placed_solids
from mcp_robot.model.geometry.support_polygon import level_face
from mcp_robot.model.geometry.transforms import Array, Indices, Mask

# CELL is the side of a column and the step of its height. Heights from LOWEST to HIGHEST are examined. All are metres.
CELL, LOWEST, HIGHEST = 0.01, 0.02, 0.3
_MOST_OBSTACLES, _MOST_TO_ENTER = 96, 80
# A box is not split once it holds less than these cubic metres of space that has been seen.
_SNUG = 8e-6
# Seen space inside a box counts this many times as waste where the hand needs that space.
_NEEDED = 10.0
_BLOCK = np.ones((2, 2), np.uint8)


def wide_parts(cells: Mask) -> Mask:
    """Returns the mask of cells that are part of a 2x2 square. Anything three cells wide covers such a square."""
    corners = cv2.erode(cells.astype(np.uint8), _BLOCK, anchor=(0, 0), borderValue=(0,))
    return np.asarray(cv2.dilate(corners, _BLOCK, anchor=(1, 1)) > 0)


class Columns:
    """A grid of columns on one level surface. Heights are in metres above that surface.

    `unseen` is the height up to which nothing has been seen, and `is_shaded` says that something hides the column.
    The hand may enter a shaded column above `open_from`.
    """

    def __init__(self, name: str, level: float, face: Array, reach: float) -> None:
        self.name, self.level = name, level
        ends = np.clip([face.min(axis=0), face.max(axis=0)], -reach, reach).T
        middles = [np.arange(low + CELL / 2, high, CELL) for low, high in ends]
        self.places: Array = np.dstack(np.meshgrid(*middles, indexing="ij"))
        self.exists: Mask = norms(self.places) < reach
        for corner, edge in zip(face, np.roll(face, -1, axis=0) - face, strict=True):
            self.exists &= dot(self.places - corner, (-edge[1], edge[0])) >= 0.0
        self.unseen: Array = np.where(self.exists, HIGHEST, 0.0)
        self.is_shaded: Mask = np.zeros_like(self.exists)
        self.open_from: Array = np.full(self.exists.shape, HIGHEST)

    def points(self, cells: Mask, height: float) -> Array:
        return np.column_stack([self.places[cells], np.full(np.count_nonzero(cells), self.level + height)])

    def open_above(self, cells: Mask, level: float) -> None:
        height = max(np.floor((level - self.level) / CELL) * CELL, 0.0)
        self.open_from = np.where(cells, np.minimum(self.open_from, height), self.open_from)

    def heights(self) -> tuple[Array, Array]:
        """Returns two grids of heights (m): of the obstacles, and of the space that may be entered slowly."""
        unseen = self.unseen * wide_parts(self.unseen > 0.0)
        obstacles = np.minimum(unseen, self.open_from) * self.is_shaded
        return obstacles, unseen * (unseen > obstacles + CELL / 2)


@dataclass(frozen=True)
class _Patch:
    """The smallest box around the columns in a part of a grid."""

    grid: Columns
    heights: Array
    rows: slice
    columns: slice

    def shrunk(self) -> Iterator["_Patch"]:
        found: tuple[Indices, ...] = np.nonzero(self.heights[self.rows, self.columns])
        if len(found[0]):
            spans = zip(found, (self.rows.start, self.columns.start), strict=True)
            rows, columns = (slice(start + int(at.min()), start + int(at.max()) + 1) for at, start in spans)
            yield _Patch(self.grid, self.heights, rows, columns)

    @property
    def waste(self) -> float:
        heights = self.heights[self.rows, self.columns]
        weights = np.where(self.grid.open_from[self.rows, self.columns] < heights.max(), _NEEDED, 1.0)
        return float(((heights.max() - heights) * weights).sum()) * CELL * CELL

    def halves(self) -> Iterator["_Patch"]:
        spans = [self.rows, self.columns]
        longer = max(range(2), key=lambda axis: spans[axis].stop - spans[axis].start)
        start, stop = spans[longer].start, spans[longer].stop
        for spans[longer] in (slice(start, (start + stop) // 2), slice((start + stop) // 2, stop)):
            yield from _Patch(self.grid, self.heights, *spans).shrunk()

    @property
    def corners(self) -> list[float]:
        places, level = self.grid.places[self.rows, self.columns], self.grid.level
        top = level + self.heights[self.rows, self.columns].max()
        return [float(value) for value in (*places[0, 0] - CELL / 2, level, *places[-1, -1] + CELL / 2, top)]


def _covering(grids: Sequence[Columns], heights: Sequence[Array], most: int) -> list[_Patch]:
    """Returns boxes that enclose every column. The most wasteful is halved until all are snug or there are `most`."""
    wholes = (_Patch(grid, h, slice(0, len(h)), slice(0, h.shape[1])) for grid, h in zip(grids, heights, strict=True))
    serial = itertools.count()
    patches = sorted((-patch.waste, next(serial), patch) for whole in wholes for patch in whole.shrunk())
    while 0 < len(patches) < most and -patches[0][0] > _SNUG:
        for half in heapq.heappop(patches)[2].halves():
            heapq.heappush(patches, (-half.waste, next(serial), half))
    return [patch for _, _, patch in patches]


class Unseen:
    """The unseen space as grids and as boxes. It has neither until a camera first looks for obstacles."""

    def __init__(self) -> None:
        self.grids: list[Columns] = []
        self.clutter: tuple[Clutter, ...] = ()
        self._boxed: list[tuple[Array, Array]] = []

    def cover(self, fixed: Sequence[SceneObject], reach: float) -> None:
        """Lays a grid on each level top within reach that is wide enough to stand on."""
        for item in (item for item in fixed if not item.keep_out):
            # A container's first part is its floor.
            for solid, frame in placed_solids(item)[: None if item.mesh else 1]:
                if not (face := level_face(solid, frame)):
                    continue
                level = frame[2, 3] + solid.extent(frame[2, :3])
                grid = Columns(item.name, float(level), np.array(face), reach)
                self.grids += [grid] * bool(grid.exists.any() and wide_parts(grid.exists).any())

    def enclose(self) -> None:
        """Brings `clutter` up to date with the grids."""
        heights = [grid.heights() for grid in self.grids]
        if len(heights) == len(self._boxed) and all(map(np.array_equal, heights, self._boxed)):
            return
        obstacles = _covering(self.grids, [pair[0] for pair in heights], _MOST_OBSTACLES)
        boxes: dict[str | None, list[float]] = {None: [value for patch in obstacles for value in patch.corners]}
        for patch in _covering(self.grids, [pair[1] for pair in heights], _MOST_TO_ENTER):
            boxes.setdefault(patch.grid.name, []).extend(patch.corners)
        self.clutter = tuple(Clutter(under=name, boxes=tuple(b), unseen=True) for name, b in boxes.items() if b)
        self._boxed = heights
