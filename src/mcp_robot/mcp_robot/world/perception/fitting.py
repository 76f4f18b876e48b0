"""Fits a box, an upright or a lying cylinder, or a sphere to the depth points of one thing.

Points are (N, 3) in the base frame, in metres. A box and an upright cylinder are open below, where none lie.
"""

import itertools
import math
from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property
from typing import Literal

import numpy as np
from scipy.optimize import least_squares

from mcp_robot.model.geometry.transforms import Array, Mask
from mcp_robot.world.perception.clusters import bounds_of

type Kind = Literal["box", "upright", "lying", "sphere"]

_MOST_POINTS, _MOST_STEPS = 250, 25
# Of the shapes that fit within this factor of the best, the smallest is taken.
_AS_GOOD = 1.03
# A shape is wrong if over this share of the points are further from it than so many times the noise.
_STRAYS, _STRAY = 0.08, 2.5
_THINNEST = 0.002
# A side is too foreshortened to be measured if the cosine between its normal and the way to the camera is less.
_GLANCING = 0.25
_GRID = np.array(list(itertools.product(*[np.linspace(-0.9, 0.9, 7)] * 2, (0.1, 0.35, 0.65, 0.9))))


def _turned(points: Array, x: float, y: float, yaw: float) -> tuple[Array, Array]:
    east, north, cosine, sine = points[:, 0] - x, points[:, 1] - y, math.cos(yaw), math.sin(yaw)
    return cosine * east + sine * north, cosine * north - sine * east


def _within(*beyond: Array) -> Array:
    """Returns the signed distances from a solid, given how far the points are beyond each pair of its faces."""
    faces = np.array(beyond)
    return np.asarray(np.sqrt(np.square(np.maximum(faces, 0.0)).sum(axis=0)) + np.minimum(faces.max(axis=0), 0.0))


def _from_a_box(values: Array, points: Array) -> Array:
    x, y, top, half_length, half_width, yaw = values
    along, across = _turned(points, x, y, yaw)
    return _within(np.abs(along) - half_length, np.abs(across) - half_width, points[:, 2] - top)


def _from_an_upright(values: Array, points: Array) -> Array:
    x, y, top, radius = values
    return _within(np.hypot(points[:, 0] - x, points[:, 1] - y) - radius, points[:, 2] - top)


def _from_a_lying(values: Array, points: Array) -> Array:
    x, y, top, half_length, radius, yaw = values
    along, across = _turned(points, x, y, yaw)
    return _within(np.abs(along) - half_length, np.hypot(across, points[:, 2] - top + radius) - radius)


def _from_a_sphere(values: Array, points: Array) -> Array:
    x, y, top, radius = values
    return np.asarray(np.linalg.norm(points - (x, y, top - radius), axis=1) - radius)


_DISTANCES: dict[Kind, Callable[[Array, Array], Array]] = {
    "box": _from_a_box,
    "upright": _from_an_upright,
    "lying": _from_a_lying,
    "sphere": _from_a_sphere,
}


@dataclass(frozen=True)
class Sensing:
    """A camera at `eye`, whose points have the standard deviation `noise`. `sees_past` finds the empty places."""

    eye: Array
    noise: float
    sees_past: Callable[[Array], Mask]


@dataclass(frozen=True)
class Fit:
    """`values` are x and y of its middle, and the height of its top. Then comes the radius of an upright cylinder or a
    sphere, or else half its length, half its width and its yaw.
    """

    kind: Kind
    values: Array
    points: Array
    sensing: Sensing

    @property
    def noise(self) -> float:
        return self.sensing.noise

    def distances(self, points: Array) -> Array:
        return _DISTANCES[self.kind](self.values, points)

    def explains(self, points: Array) -> Mask:
        return np.abs(self.distances(points)) < _STRAY * self.noise

    @cached_property
    def _absent(self) -> float:
        """The share of the shape, from its lowest point up, in whose place the camera sees nothing."""
        (length, width), (x, y, top) = self.half_sides, self.values[:3]
        along, across, down = (_GRID * (length, width, top - self.points[:, 2].min())).T
        cosine, sine = math.cos(self.yaw), math.sin(self.yaw)
        places = np.column_stack([x + cosine * along - sine * across, y + sine * along + cosine * across, top - down])
        within = places[self.distances(places) < 0.0]
        return float(self.sensing.sees_past(within).mean()) if len(within) else 0.0

    @cached_property
    def error(self) -> float:
        """The root mean square of the points' distances. A stray one, or an absent part, counts as a bound on those."""
        squares = np.square(np.minimum(np.abs(self.distances(self.points)), _STRAY * self.noise))
        return math.sqrt(squares.mean() + self._absent * (2 * _STRAY * self.noise) ** 2)

    @property
    def is_good(self) -> bool:
        return bool(self.explains(self.points).mean() >= 1.0 - _STRAYS and self._absent <= _STRAYS)

    @property
    def half_sides(self) -> tuple[float, float]:
        """As seen from above."""
        return float(self.values[3]), float(self.values[4 if len(self.values) > 4 else 3])

    @property
    def yaw(self) -> float:
        return float(self.values[5]) if len(self.values) > 4 else 0.0

    @property
    def area(self) -> float:
        return math.prod(self.half_sides) * (4.0 if len(self.values) > 4 else math.pi)


def _first_guesses(points: Array) -> list[tuple[Kind, list[float]]]:
    rotation, lower, upper = bounds_of(points)
    (x, y, _), (length, width, height) = rotation @ (lower + upper) / 2, np.maximum(upper - lower, _THINNEST) / 2
    yaw, top, radius = math.atan2(rotation[1, 0], rotation[0, 0]), upper[2], max(length, width)
    return [
        ("box", [x, y, top, length, width, yaw]),
        ("box", [x, y, top, (length + width) / 2, (length + width) / 2, yaw + math.pi / 4]),
        ("upright", [x, y, top, radius]),
        ("lying", [x, y, top, length, max(width, height), yaw]),
        ("lying", [x, y, top, width, max(length, height), yaw + math.pi / 2]),
        ("sphere", [x, y, top, radius]),
    ]


def _snug(fit: Fit) -> Fit:
    """Puts each end that faces away from the camera where the points end, as none lie on it."""
    if len(values := fit.values.copy()) > 4:
        offsets = _turned(np.vstack([fit.sensing.eye, fit.points]), values[0], values[1], values[5])
        for axis in range(2 if fit.kind == "box" else 1):
            ends, eye = np.percentile(offsets[axis][1:], [1.0, 99.0]), offsets[axis][0]
            is_seen = np.array([-eye, eye]) > _GLANCING * math.hypot(offsets[0][0], offsets[1][0])
            low, high = np.where(is_seen, np.clip(ends, -values[3 + axis], values[3 + axis]), ends)
            heading = values[5] + axis * math.pi / 2
            values[:2] += (low + high) / 2 * np.array([math.cos(heading), math.sin(heading)])
            values[3 + axis] = max(high - low, _THINNEST) / 2
    return Fit(fit.kind, values, fit.points, fit.sensing)


def best_fit(points: Array, sensing: Sensing) -> Fit:
    """Returns the shape that the points lie on most nearly. It need not be good."""
    some, fits = points[:: len(points) // _MOST_POINTS + 1], []
    noise, widest = sensing.noise, float(np.linalg.norm(np.ptp(points, axis=0)))
    for kind, guess in _first_guesses(points):
        scales = np.array([noise] * 5 + [0.1])[: len(guess)]
        found = least_squares(
            _DISTANCES[kind],
            guess,
            loss="soft_l1",
            f_scale=noise,
            x_scale=scales,
            max_nfev=_MOST_STEPS,
            args=(some,),
            ftol=1e-3,
        )
        fit = Fit(kind, found.x, points, sensing)
        if min(fit.half_sides) > 0.0 and max((fit := _snug(fit)).half_sides) < widest:
            fits.append(fit)
    fits = fits or [Fit("box", np.array(_first_guesses(points)[0][1]), points, sensing)]
    least = min(fit.error for fit in fits)
    return min((fit for fit in fits if fit.error <= _AS_GOOD * least), key=lambda fit: fit.area)
