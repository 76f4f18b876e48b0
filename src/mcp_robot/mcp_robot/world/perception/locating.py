"""Finds the point in the base frame that a pixel shows."""

import math
from collections.abc import Sequence

import numpy as np

from mcp_robot.contracts.perception import Location
from mcp_robot.contracts.violations import refusal
from mcp_robot.contracts.world import SceneObject
from mcp_robot.model.geometry.shapes import placed_solids, surface_heights
from mcp_robot.model.geometry.support_polygon import level_face
from mcp_robot.model.geometry.transforms import Array, Mask, vector
from mcp_robot.world.perception.lens import rays
from mcp_robot.world.perception.shown_size import rescaled, shown_size
from mcp_robot.world.perception.view import View

_WINDOW = 2


def camera_pixel(view: View, u: float, v: float) -> tuple[float, float]:
    """Converts a pixel of the image that the agent is shown to the camera's resolution. Refuses one outside it."""
    width, height = shown_size((view.width, view.height))
    for name, value, size in (("u", u, width), ("v", v, height)):
        if not -0.5 <= value < size - 0.5:
            message = f"{name} = {value:g} is outside the picture, which is {width} by {height} pixels."
            raise refusal("malformed", message, value=value, limit=float(size - 1), unit="px")
    return rescaled(u, v, (width, height), (view.width, view.height))


def _slope(window: Array, alike: Mask) -> Array:
    """Returns the gradient of the depth in the window, in metres per row and per column."""
    offsets = np.argwhere(alike) - len(window) // 2
    return np.asarray(np.linalg.lstsq(offsets, (window - window[::-1, ::-1])[alike] / 2)[0])


def by_depth(view: View, frame: int, u: float, v: float) -> Location:
    """Locates a pixel from the depth image, averaging the pixels around it that lie on the same surface."""
    assert view.raw_depth is not None
    row, column = round(v), round(u)
    if np.isnan(centre := view.depth[row, column]):
        message = f"Camera {view.camera.name} has no depth at ({u:g}, {v:g}). Try a pixel beside it, or give `height`."
        raise refusal("unavailable", message)
    reach = min(_WINDOW, row, column, view.height - 1 - row, view.width - 1 - column)
    window = view.raw_depth[row - reach : row + reach + 1, column - reach : column + reach + 1]
    noise, pixel = view.camera.depth_noise * centre**2, centre / view.lens.fy
    # Opposite pixels count only in pairs, whose mean is the middle's depth on any slope.
    pairs = (window + window[::-1, ::-1]) / 2
    alike = np.abs(pairs - centre) <= 3 * noise + pixel / 2
    depth, count = (float(pairs[alike].mean()), int(alike.sum())) if alike.any() else (centre, 1)
    slope = _slope(window, alike)
    depth += float(slope @ (v - row, u - column))
    point = view.pose @ np.append(rays(view.lens, np.array([u, v]))[0] * depth, 1.0)
    # Half a pixel is a long way on a surface that is seen edge-on.
    uncertainty = view.camera.accuracy + math.hypot(2 * noise / math.sqrt(count), pixel / 2, *slope / 2)
    return Location(
        camera=view.camera.name, frame=frame, position=vector(point[:3]), uncertainty=uncertainty, source="depth"
    )


def _level_tops(item: SceneObject) -> set[float]:
    level = ((solid, frame) for solid, frame in placed_solids(item) if level_face(solid, frame))
    return {float(frame[2, 3]) + solid.extent(frame[2, :3]) for solid, frame in level}


def on_support(view: View, frame: int, u: float, v: float, height: float, supports: Sequence[SceneObject]) -> Location:
    """Locates a pixel without depth: the point where its ray is `height` (m) above the first level top it meets."""
    origin, ray = view.pose[:3, 3], view.pose[:3, :3] @ rays(view.lens, np.array([u, v]))[0]
    hits: list[tuple[float, str, Array]] = []
    for item in supports if ray[2] < 0.0 else ():
        for top in _level_tops(item):
            point = origin + (depth := (top + height - origin[2]) / ray[2]) * ray
            if depth > 0.0 and any(abs(other - top) < 1e-6 for other in surface_heights(item, point)):
                hits.append((depth, item.name, point))
    if not hits:
        names = ", ".join(item.name for item in supports) or "none"
        message = f"The pixel ({u:g}, {v:g}) shows no level top of the operator's fixed objects, which are: {names}."
        raise refusal("unreachable", message)
    depth, name, point = min(hits, key=lambda hit: hit[0])
    # At a shallow angle, a small error across the ray is a large one along the plane.
    uncertainty = (view.camera.accuracy + depth / view.lens.fy) * float(np.linalg.norm(ray)) / -ray[2]
    return Location(
        camera=view.camera.name,
        frame=frame,
        position=vector(point),
        uncertainty=float(uncertainty),
        source="support_plane",
        support=name,
    )
