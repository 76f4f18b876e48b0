"""Gaps between pairs of moving bodies, across planes that are fixed to the second of each pair.

Whatever the plane, its gap is a lower bound on the pair's distance.
"""

import numpy as np

from mcp_robot.model.proximity import Proximity
from mcp_robot.model.transforms import Array, Indices


def relative_boxes(proximity: Proximity, frames: Array, first: Indices, second: Indices) -> Array:
    """[end, pair]: the first body's three half axes and its centre, as columns, in the second's frame."""
    ours, theirs = frames[:, first, :3], frames[:, second, :3]
    ours[..., :3] *= proximity.half_extents[first, None]
    ours[..., 3] -= theirs[..., 3]
    return np.asarray(theirs[..., :3].swapaxes(-1, -2) @ ours)


def box_gaps(proximity: Proximity, boxes: Array, first: Indices, second: Indices) -> Array:
    """[first or last end, segment, pair]: between bounding boxes, across a plane that faces the first's centre.

    With that centre inside the second's box there is no such plane, and the gap is zero.
    """
    half = proximity.half_extents[second]
    middle = (boxes[:-1, :, :, 3] + boxes[1:, :, :, 3]) / 2
    outside = middle - np.minimum(np.maximum(middle, -half), half)
    normal = outside / np.maximum(np.sqrt((outside * outside).sum(axis=-1, keepdims=True)), 1e-12)
    along = np.einsum("spi,espij->espj", normal, np.array([boxes[:-1], boxes[1:]]))
    thickness = np.minimum(np.abs(along[..., :3]).sum(axis=-1), proximity.radii[first])
    return np.asarray(along[..., 3] - thickness - (np.abs(normal) * half).sum(axis=-1))


def exact_gaps(proximity: Proximity, frames: Array, boxes: Array, pair: int, end: int) -> list[float]:
    """Of one pair at every end, across the plane that best separates it at one of them."""
    distance, normal = proximity.separation(frames[end], pair)
    moved = (normal @ frames[end, proximity.second[pair], :3, :3]) @ (boxes - boxes[end])
    return [distance - centre - abs(x) - abs(y) - abs(z) for x, y, z, centre in moved.tolist()]
