"""A camera of the twin as a pipe of JPEGs, which OpenCV reads as it would a webcam."""

import io
import os
import select
import threading
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path

from PIL import Image

from mcp_robot.model.geometry.transforms import Array
from mcp_robot_twin.render_process import RenderProcess

_PERIOD = 1 / 15
# A posture that has changed by less than this looks the same, and is not drawn again.
_VISIBLE = 1e-4


class Webcam:
    """It draws only while someone has the pipe open."""

    def __init__(
        self, pipe: Path, name: str, make_drawer: Callable[[], RenderProcess], posture: Callable[[], Array]
    ) -> None:
        self._pipe, self._name, self._make_drawer, self._posture = pipe, name, make_drawer, posture
        self._drawer: RenderProcess | None = None
        self._closed = threading.Event()
        pipe.unlink(missing_ok=True)
        os.mkfifo(pipe)
        self._thread = threading.Thread(target=self._run, daemon=True)
        self._thread.start()

    def close(self) -> None:
        self._closed.set()
        self._thread.join()
        if self._drawer:
            self._drawer.close()

    def _run(self) -> None:
        while not self._closed.wait(_PERIOD):
            with suppress(OSError), open(os.open(self._pipe, os.O_WRONLY | os.O_NONBLOCK), "wb", buffering=0) as pipe:  # noqa: PTH123
                self._film(pipe)

    def _film(self, pipe: io.FileIO) -> None:
        self._drawer = drawer = self._drawer or self._make_drawer()
        drawn, picture = None, io.BytesIO()
        while not self._closed.wait(_PERIOD):
            if drawn is None or abs(self._posture() - drawn).max() > _VISIBLE:
                if (pixels := drawer.draw(self._name, "color", drawn := self._posture())) is None:
                    return
                Image.fromarray(pixels).save(picture := io.BytesIO(), "JPEG", quality=90)
            left = picture.getvalue()
            while left and not self._closed.is_set():
                left = left[pipe.write(left) or 0 :] if select.select([], [pipe], [], _PERIOD)[1] else left
