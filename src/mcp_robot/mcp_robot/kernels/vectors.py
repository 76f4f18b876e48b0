"""Vectors in space as tuples, which stay in registers, and frames as rows of an array of 4 x 4 matrices."""

import math

from mcp_robot.kernels.native import Block, OutBlock, Table, inner

type V = tuple[float, float, float]

ZERO = 0.0, 0.0, 0.0


@inner
def add(a: V, b: V) -> V:
    return a[0] + b[0], a[1] + b[1], a[2] + b[2]


@inner
def sub(a: V, b: V) -> V:
    return a[0] - b[0], a[1] - b[1], a[2] - b[2]


@inner
def scale(a: V, factor: float) -> V:
    return a[0] * factor, a[1] * factor, a[2] * factor


@inner
def dot(a: V, b: V) -> float:
    return a[0] * b[0] + a[1] * b[1] + a[2] * b[2]


@inner
def cross(a: V, b: V) -> V:
    return a[1] * b[2] - a[2] * b[1], a[2] * b[0] - a[0] * b[2], a[0] * b[1] - a[1] * b[0]


@inner
def norm(a: V) -> float:
    return math.sqrt(dot(a, a))


@inner
def read(table: Table, row: int, first: int) -> V:
    return table[row, first], table[row, first + 1], table[row, first + 2]


@inner
def write(table: Table, row: int, first: int, a: V) -> None:
    table[row, first], table[row, first + 1], table[row, first + 2] = a


@inner
def column(frames: Block, index: int, which: int) -> V:
    """Returns a frame's x, y or z axis if `which` is 0, 1 or 2, and its origin if it is 3."""
    return frames[index, 0, which], frames[index, 1, which], frames[index, 2, which]


@inner
def rotated(frames: Block, index: int, a: V) -> V:
    x, y, z = column(frames, index, 0), column(frames, index, 1), column(frames, index, 2)
    return add(add(scale(x, a[0]), scale(y, a[1])), scale(z, a[2]))


@inner
def unrotated(frames: Block, index: int, a: V) -> V:
    return dot(column(frames, index, 0), a), dot(column(frames, index, 1), a), dot(column(frames, index, 2), a)


@inner
def set_column(frames: OutBlock, index: int, which: int, a: V) -> None:
    frames[index, 0, which], frames[index, 1, which], frames[index, 2, which] = a
    frames[index, 3, which] = 1.0 if which == 3 else 0.0
