"""Small charts in inline SVG."""

import math
from collections.abc import Mapping
from xml.etree.ElementTree import Element

import numpy as np

from mcp_robot.history.report.markup import tag
from mcp_robot.model.geometry.transforms import Array

_WIDTH, _HEIGHT, _LEFT, _EDGE, _BOTTOM = 340, 130, 48, 8, 18


def chart(title: str, times: Array, lines: Mapping[str, Array], limits: tuple[Array | float, ...]) -> Element:
    """Returns a figure of values over `times` (s). `lines` are keyed by their class in the style sheet.

    A limit is one number, or an array with one for each time.
    """
    bounds = [np.broadcast_to(limit, times.shape) for limit in limits if np.isfinite(limit).all()]
    drawn = [*(("limit", bound) for bound in bounds), *lines.items()]
    low, high = min(float(values.min()) for _, values in drawn), max(float(values.max()) for _, values in drawn)
    low, high = (low - 1e-3, high + 1e-3) if math.isclose(low, high, abs_tol=1e-6) else (low, high)
    floor = _HEIGHT - _BOTTOM
    xs = np.interp(times, (times[0], times[-1]), (_LEFT, _WIDTH - _EDGE))
    parts = []
    for kind, values in drawn:
        points = np.column_stack([xs, np.interp(values, (low, high), (floor, _EDGE))]).round(1)
        # Within a level stretch, only its ends are needed.
        bends = np.convolve(np.diff(points[:, 1]) != 0.0, [1, 1]) > 0
        bends[[0, -1]] = True
        parts.append(tag("polyline", class_=kind, points=" ".join(f"{x:g},{y:g}" for x, y in points[bends])))
    labels = (
        (_LEFT - 4, _EDGE + 4, "end", f"{high:.3g}"),
        (_LEFT - 4, floor, "end", f"{low:.3g}"),
        (_LEFT, _HEIGHT - 3, "start", f"{times[0]:g}"),
        (_WIDTH - _EDGE, _HEIGHT - 3, "end", f"{times[-1]:.3g} s"),
    )
    parts += [tag("text", text, x=x, y=y, text_anchor=anchor) for x, y, anchor, text in labels]
    picture = tag("svg", *parts, viewBox=f"0 0 {_WIDTH} {_HEIGHT}", role="img", aria_label=title)
    return tag("figure", tag("figcaption", title), picture)
