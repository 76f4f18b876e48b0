"""Reads one camera through LeRobot's class for it."""

import time
from typing import Any

import cv2
from lerobot.cameras.opencv import OpenCVCamera, OpenCVCameraConfig

_FRAME_TIMEOUT_MS = 3000


class Device:
    def __init__(self) -> None:
        self._camera: Any = None

    def close(self) -> None:
        camera, self._camera = self._camera, None
        if camera and camera.is_connected:
            camera.disconnect()

    def open(self, device: int | str, width: int, height: int) -> None:
        """Opens the camera, and sets its size only if that differs. Some sources refuse any size, even their own."""
        for size in ({}, {"width": width, "height": height}):
            self.close()
            self._camera = OpenCVCamera(OpenCVCameraConfig(index_or_path=device, **size))
            self._camera.connect(warmup=False)
            if (self._camera.width, self._camera.height) == (width, height):
                return

    def frame(self) -> tuple[float, bytes]:
        """Waits for the next frame. Returns when it came, in seconds of the monotonic clock, and its JPEG."""
        pixels = self._camera.async_read(timeout_ms=_FRAME_TIMEOUT_MS)
        age = time.perf_counter() - self._camera.latest_timestamp
        return time.monotonic() - age, cv2.imencode(".jpg", pixels[..., ::-1])[1].tobytes()
