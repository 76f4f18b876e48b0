"""Shortens a path that a search has found, and rounds its corners."""

import itertools
from collections.abc import Callable

import numpy as np

from mcp_robot.model.geometry.deterministic_math import norms
from mcp_robot.model.geometry.transforms import Array

type IsFree = Callable[[Array, Array], bool]

_ROUNDS, _SHORTCUTS = 4, 60
_LEAST_GAIN = 0.002
_CORNER_CHORDS = 6
_SPACING = 0.02


def _lengths(points: Array) -> Array:
    """Returns the length of the path up to each of its points."""
    return np.concatenate([[0.0], np.cumsum(norms(points[1:] - points[:-1]))])


def _without_detours(path: Array, is_free: IsFree) -> Array:
    kept = [0]
    while (index := kept[-1]) < len(path) - 1:
        kept.append(
            next((far for far in range(len(path) - 1, index + 1, -1) if is_free(path[index], path[far])), index + 1)
        )
    return path[kept]


def _shortcut(path: Array, shares: Array, straightened: Array, is_free: IsFree) -> Array:
    """Tries a shortcut between two `shares` of the path's length, for the joints in the mask `straightened`.

    Returns the path unchanged if the shortcut collides or gains too little.
    """
    along = _lengths(path)
    places = shares * along[-1]
    i, j = np.minimum(along.searchsorted(places, "right"), len(path) - 1).tolist()
    if i == j:
        return path
    leave, rejoin = (
        path[k - 1] + (path[k] - path[k - 1]) * (place - along[k - 1]) / (along[k] - along[k - 1])
        for k, place in zip((i, j), places, strict=True)
    )
    straight = leave + (rejoin - leave) * ((along[i:j] - places[0]) / (places[1] - places[0]))[:, None]
    between = straight[:0] if straightened.all() else np.where(straightened, straight, path[i:j])
    piece = np.array([leave, *between, rejoin])
    if _lengths(piece)[-1] > places[1] - places[0] - _LEAST_GAIN or not all(map(is_free, piece[:-1], piece[1:])):
        return path
    return np.concatenate([path[:i], piece, path[j:]])


def shortened(corners: list[Array], is_free: IsFree, rng: np.random.Generator) -> list[Array]:
    path = _without_detours(np.array(corners), is_free)
    for _ in range(_ROUNDS):
        if len(path) == 2:
            break
        # Every second shortcut straightens all joints, and the others a random subset.
        joints = rng.uniform(size=(_SHORTCUTS, path.shape[1])) < np.resize([1.0, 0.3], _SHORTCUTS)[:, None]
        for shares, straightened in zip(np.sort(rng.uniform(size=(_SHORTCUTS, 2))), joints, strict=True):
            path = _shortcut(path, shares, straightened, is_free)
        path = _without_detours(path, is_free)
    return list(path)


def _rounded_corner(before: Array, corner: Array, after: Array, is_free: IsFree) -> list[Array]:
    u = np.linspace(0.0, 1.0, 4 * _CORNER_CHORDS + 1)[:, None]
    for share in (0.49, 0.25, 0.1):
        enter, leave = corner + share * (before - corner), corner + share * (after - corner)
        arc = (1 - u) * (1 - u) * enter + 2 * u * (1 - u) * corner + u * u * leave
        if all(is_free(a, b) for a, b in itertools.pairwise(arc[::4])):
            return list(arc)
    return [corner]


def smooth_path(corners: list[Array], is_free: IsFree) -> Array:
    """Returns (N, joints) evenly spaced points along the path, with its corners rounded as far as there is room."""
    inner = (_rounded_corner(a, b, c, is_free) for a, b, c in zip(corners, corners[1:], corners[2:], strict=False))
    points = np.array([corners[0], *itertools.chain.from_iterable(inner), corners[-1]])
    along = _lengths(points)
    even = np.linspace(0.0, along[-1], max(int(np.ceil(along[-1] / _SPACING)), 12) + 1)
    return np.column_stack([np.interp(even, along, joint) for joint in points.T])
