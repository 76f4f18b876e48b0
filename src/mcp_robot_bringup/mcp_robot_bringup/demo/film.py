"""The demo's record of a run: an animation from the camera or, without one, a drawing from above."""

import io
import itertools
import math
import time
from pathlib import Path
from typing import Any

from PIL import Image, ImageDraw

_LAST_FRAME_MS = 1500
_LONGEST_FRAME_MS = 400
_DRAWING_PIXELS = 600
# The drawing is at least 1.5 m wide, and at least twice as wide as the path's greatest distance from the origin.
_LEAST_WIDTH, _WIDTH_PER_METRE = 1.5, 2.0


class Film:
    def __init__(self) -> None:
        self.objects: list[dict[str, Any]] = []
        self._frames: list[tuple[float, bytes]] = []
        self._track: list[list[float]] = []

    def add_frame(self, picture: bytes) -> None:
        self._frames.append((time.monotonic(), picture))

    def add_position(self, position: list[float]) -> None:
        self._track.append(position)

    def save(self, path: Path) -> None:
        if not self._frames:
            self._drawing().save(path, "GIF")
            return
        pictures = [Image.open(io.BytesIO(picture)).convert("RGB") for _, picture in self._frames]
        # With one palette for all frames, the file holds only what changes between them.
        palette = pictures[-1].quantize(255, Image.Quantize.MAXCOVERAGE, kmeans=2)
        frames = [picture.quantize(palette=palette, dither=Image.Dither.NONE) for picture in pictures]
        gaps = (round(1000 * (later - earlier)) for (earlier, _), (later, _) in itertools.pairwise(self._frames))
        durations = [*(min(max(gap, 20), _LONGEST_FRAME_MS) for gap in gaps), _LAST_FRAME_MS]
        frames[0].save(path, "GIF", save_all=True, append_images=frames[1:], duration=durations, loop=0)

    def _drawing(self) -> Image.Image:
        furthest = max((math.hypot(x, y) for x, y, _ in self._track), default=0.0)
        scale = _DRAWING_PIXELS / max(_LEAST_WIDTH, _WIDTH_PER_METRE * furthest)

        def pixel(x: float, y: float) -> tuple[float, float]:
            return _DRAWING_PIXELS / 2 - y * scale, _DRAWING_PIXELS * 0.75 - x * scale

        drawing = Image.new("RGB", (_DRAWING_PIXELS, _DRAWING_PIXELS), "white")
        pen = ImageDraw.Draw(drawing)
        pen.text((8, 4), "The path from above, and where the objects ended", "black")
        for item in self.objects:
            (x, y, _), size = item["position"], item["size"]
            depth, width = (size[0] / 2, size[1] / 2) if item["shape"] == "box" else (size[-1], size[-1])
            corners = (*pixel(x + depth, y + width), *pixel(x - depth, y - width))
            (pen.rectangle if item["shape"] == "box" else pen.ellipse)(corners, outline="black")
            pen.text((corners[0], corners[3] + 2), item["name"], "black")
        pen.line([pixel(x, y) for x, y, _ in self._track], "red", 2)
        return drawing
