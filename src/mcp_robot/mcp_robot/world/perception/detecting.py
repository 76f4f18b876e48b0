"""Detects what stands on the operator's fixed objects, and describes each thing by a simple shape or by its hull."""

import colorsys
import itertools
import math
from collections.abc import Iterator, Sequence

import numpy as np

from mcp_robot.contracts.meshes import Mesh
from mcp_robot.contracts.perception import Detection
from mcp_robot.contracts.world import SceneObject
from mcp_robot.description.decomposition.polytope_fitting import around, hull_as_text
from mcp_robot.model.geometry.shapes import inertia, piece, placed_solids, support_below
from mcp_robot.model.geometry.transforms import UP, Array, Indices, Mask, rotation_about, to_pose, transform
from mcp_robot.world.perception.clusters import FEWEST_POINTS, bounds_of, groups_of, with_its_back
from mcp_robot.world.perception.fitting import Sensing
from mcp_robot.world.perception.images import Picture
from mcp_robot.world.perception.scan import Scan, fixed_objects
from mcp_robot.world.perception.segmenting import Cluster, Thing

_MOST_OBJECTS, _FACES_OF_A_HULL = 50, 32
_SMALLEST_SIDE = 0.004
# A support may seem this many metres above a thing's lowest point. One that is the second below must be hidden.
_SUNK, _HANGING = 0.004, 0.03
# A thing may reach the first of these metres beyond its support. No board of a shelf is thinner than the second.
_OVERHANG, _THINNEST_BOARD = 0.15, 0.01
# Whatever the depth's noise, a surface is not known better than to these metres.
_LEAST_NOISE = 0.0008
_UNDER_ITS_MIDDLE = np.array([(0.0, 0.0), (0.5, 0.0), (-0.5, 0.0), (0.0, 0.5), (0.0, -0.5)])
# Each name is for the hues below that many degrees.
_HUES = {15: "red", 42: "orange", 70: "yellow", 165: "green", 200: "cyan", 260: "blue", 300: "purple", 345: "pink"}


def color_name(rgb: tuple[int, ...]) -> str:
    hue, saturation, value = colorsys.rgb_to_hsv(*(channel / 255 for channel in rgb))
    if value < 0.15 or saturation < 0.25:
        return "black" if value < 0.2 else "grey" if value < 0.65 else "white"
    return next((name for below, name in _HUES.items() if hue * 360 < below), "red")


def _floor(scan: Scan, standing: Sequence[SceneObject], middle: Array, half_axes: Array, lowest: float) -> float | None:
    """Returns the height at which a thing rests, or None if nothing is under it or it is seen to hang."""
    places = (np.append(middle[:2] + offset @ half_axes, lowest + _SUNK) for offset in _UNDER_ITS_MIDDLE)
    heights = sorted(support[0] for place in places if (support := support_below(standing, place)))
    if not heights:
        return None
    floor = heights[-1 if lowest - heights[-1] < 2 * _SUNK else len(heights) // 2]
    is_hanging = lowest - floor > _HANGING and scan.sees_through(np.array([[*middle[:2], (lowest + floor) / 2]]))[0]
    return None if is_hanging else floor


def _solid(shape: str, size: Sequence[float], centre: Sequence[float], rotation: Array) -> SceneObject:
    size = np.round(np.maximum(size, _SMALLEST_SIDE), 4).tolist()
    pose = to_pose(transform(np.round(centre, 5), rotation))
    return SceneObject.model_validate({"name": shape, "shape": shape, "size": tuple(size), "pose": pose})


def _hull(scan: Scan, points: Array, standing: Sequence[SceneObject]) -> SceneObject | None:
    """Returns the hull of the points, of their mirrored back, and of all that is hidden beneath those."""
    rotation, lower, upper = bounds_of(points := with_its_back(scan, points))
    middle, half = rotation @ (lower + upper) / 2, (upper - lower) / 2
    if (floor := _floor(scan, standing, middle, half[:2, None] * rotation.T[:2, :2], lower[2])) is None:
        return None
    box = _solid("box", [*2 * half[:2], upper[2] - floor], [*middle[:2], (upper[2] + floor) / 2], rotation)
    half = np.array(box.size) / 2
    corners = np.clip((points - box.pose.position) @ rotation, -half, half)
    corners = np.vstack([corners, corners * (1.0, 1.0, 0.0) - (0.0, 0.0, half[2])])
    if np.linalg.matrix_rank(corners - corners[0], _SMALLEST_SIDE) < 3:
        return box
    text = hull_as_text(around(corners, _FACES_OF_A_HULL))
    mesh = Mesh(pieces=(text,), hull=text, inertia=tuple((inertia(box) / box.mass).round(9).ravel().tolist()))
    return box.but(shape="mesh", mesh=mesh, size=piece(text).size)


def _object_of(scan: Scan, thing: Thing, standing: Sequence[SceneObject]) -> SceneObject | None:
    fit = thing.fit
    if thing.is_irregular:
        return _hull(scan, fit.points, standing)
    (x, y, top), (length, width) = fit.values[:3], fit.half_sides
    turns = round(fit.yaw / (math.pi / 2)) if fit.kind == "box" else 2 * round(fit.yaw / math.pi)
    length, width = (width, length) if turns % 2 else (length, width)
    rotation, lowest = rotation_about(UP, fit.yaw - turns * math.pi / 2), float(np.percentile(fit.points[:, 2], 2.0))
    if is_round := fit.kind in ("lying", "sphere"):
        lowest = min(lowest, top - width)
    if (
        floor := _floor(scan, standing, fit.values, np.array([[length], [width]]) * rotation.T[:2, :2], lowest)
    ) is None:
        return None
    if is_round and abs(top - 2 * width - floor) > 2 * _SUNK:
        return _hull(scan, fit.points, standing)
    height = max(top - floor, _SMALLEST_SIDE)
    centre = x, y, floor + round(height / 2, 4)
    match fit.kind:
        case "box":
            return _solid("box", [2 * length, 2 * width, 2 * round(height / 2, 4)], centre, rotation)
        case "upright":
            return _solid("cylinder", [2 * round(height / 2, 4), width], centre, rotation)
        case "lying":
            lying = rotation @ rotation_about(np.array([0.0, 1.0, 0.0]), math.pi / 2)
            return _solid("cylinder", [2 * length, height / 2], centre, lying)
    return _solid("sphere", [height / 2], centre, rotation)


def _over_a_surface(points: Array, fixed: Sequence[SceneObject]) -> Mask:
    """Returns which points (N, 3) could be of a thing that stands on a fixed object. An undeclared floor is not."""
    is_over = np.zeros(len(points), bool)
    for solid, frame in (placed for item in fixed for placed in placed_solids(item)):
        offsets, half = points - frame[:3, 3], np.abs(frame[:3, :3]) @ solid.half_extents
        is_over |= (np.abs(offsets[:, :2]) < half[:2] + _OVERHANG).all(axis=1) & (offsets[:, 2] > half[2] - _SUNK)
    return is_over


def _clusters(points: Array, fixed: Sequence[SceneObject]) -> Iterator[Indices]:
    """Yields the rows of each cluster. What is under a fixed surface is apart from what is on it, as in a shelf."""
    for group in groups_of(points) if len(points) >= FEWEST_POINTS else ():
        rows = group[np.argsort(points[group, 2], kind="stable")]
        for gap in np.flatnonzero(np.diff(points[rows, 2]) > _THINNEST_BOARD).tolist():
            support = support_below(fixed, points[rows[gap + 1]] + UP * _SUNK)
            if support and support[0] > points[rows[gap], 2]:
                for part in map(np.sort, np.split(rows, [gap + 1])):
                    yield from (part[own] for own in _clusters(points[part], fixed))
                break
        else:
            yield group


def _things(scan: Scan, picture: Picture, within: Mask | None) -> Iterator[tuple[Indices, Thing]]:
    """Yields each thing with its rows and columns (N, 2) in the picture."""
    mask = scan.loose if within is None else scan.loose & within
    pixels, points = np.argwhere(mask), scan.view.cloud(mask)[:, :3]
    is_over = _over_a_surface(points, fixed := fixed_objects(scan.snapshot))
    pixels, points = pixels[is_over], points[is_over]
    for group in _clusters(points, fixed):
        own = pixels[group]
        noise = math.hypot(scan.view.noise(float(np.median(scan.view.depth[tuple(own.T)]))), _LEAST_NOISE)
        cluster = Cluster(points[group], picture[tuple(own.T)], Sensing(scan.view.pose[:3, 3], noise, scan.sees_past))
        if within is not None:
            yield own, cluster.thing(np.arange(len(group)))
            return
        yield from ((own[thing.rows], thing) for thing in cluster.things(own))


def detect(scan: Scan, picture: Picture, within: Mask | None = None) -> list[tuple[Detection, Indices]]:
    """Returns what is seen, the largest first and still without names, each with its rows and columns in the picture.

    With a mask of pixels, the largest cluster `within` that is taken for one thing.
    """
    things = list(itertools.islice(_things(scan, picture, within), _MOST_OBJECTS))
    standing, found = fixed_objects(scan.snapshot), []
    if within is not None:
        standing += [seen.object for seen, own in detect(scan, picture) if within[tuple(own.T)].mean() < 0.5]
    for own, thing in sorted(things, key=lambda entry: entry[1].fit.values[2]):
        if item := _object_of(scan, thing, standing):
            standing.append(item)
            rgb = tuple(np.median(picture[tuple(own.T)], axis=0).astype(int).tolist())
            row, column = own[np.square(own - own.mean(axis=0)).sum(axis=1).argmin()].tolist()
            found.append(
                (Detection(object=item, known=False, color=color_name(rgb), rgb=rgb, pixel=(column, row)), own)
            )
    return sorted(found, key=lambda entry: -len(entry[1]))
