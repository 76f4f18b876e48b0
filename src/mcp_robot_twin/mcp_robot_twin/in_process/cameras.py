"""Draws a camera's frames when they are asked for."""

import threading
from types import SimpleNamespace
from typing import Any

from mcp_robot.model.geometry.transforms import Array
from mcp_robot.model.parts.cameras import Camera
from mcp_robot.stack.settings import Settings
from mcp_robot.stack.world.frames import Stream, topics_of, unavailable
from mcp_robot_twin.image_fields import image_fields
from mcp_robot_twin.in_process.sensors import TwinSensors
from mcp_robot_twin.render_process import NO_OPENGL, RenderProcess, back_ends


class TwinCameras:
    """It gives no CameraInfo, since the twin's lenses are those of the profile."""

    def __init__(self, settings: Settings, sensors: TwinSensors) -> None:
        self._settings, self._sensors, self._back_ends = settings, sensors, back_ends()
        self._drawer: RenderProcess | None = None
        self._drawn: dict[tuple[str, Stream], tuple[bytes, Any]] = {}
        self._lock = threading.Lock()

    def is_published(self, topic: str) -> bool:
        return True

    def frames(self, camera: Camera, streams: tuple[Stream, ...], not_before_ns: int) -> dict[Stream, Any]:
        sensed = self._sensors.latest
        seconds, nanoseconds = divmod(sensed.stamp_ns, 1_000_000_000)
        header = SimpleNamespace(stamp=SimpleNamespace(sec=seconds, nanosec=nanoseconds))
        with self._lock:
            pictures = {
                s: self._picture(camera, s, sensed.qpos) for s in topics_of(camera) if s in streams and s != "info"
            }
        return {stream: SimpleNamespace(header=header, **fields) for stream, fields in pictures.items()}

    def _picture(self, camera: Camera, stream: Stream, qpos: Array) -> Any:
        key = camera.name, stream
        if key not in self._drawn or self._drawn[key][0] != qpos.tobytes():
            self._drawn[key] = qpos.tobytes(), image_fields(camera, stream, self._draw(camera, stream, qpos))
        return self._drawn[key][1]

    def _draw(self, camera: Camera, stream: Stream, qpos: Array) -> Any:
        settings = self._settings
        while self._back_ends:
            self._drawer = self._drawer or RenderProcess(settings.robot, settings.scene, "camera", self._back_ends[0])
            if (pixels := self._drawer.draw(camera.name, stream, qpos)) is not None:
                return pixels
            self._drawer, self._back_ends = None, self._back_ends[1:]
        raise unavailable(camera, NO_OPENGL.format(", ".join(back_ends())))

    def close(self) -> None:
        if self._drawer:
            self._drawer.close()
