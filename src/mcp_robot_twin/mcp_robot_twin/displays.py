"""Publishes the twin's cameras and feeds its viewer. Each of the two has a thread that talks to a render process."""

import threading
from collections.abc import Callable, Sequence
from typing import Any

from diagnostic_msgs.msg import DiagnosticArray, DiagnosticStatus
from sensor_msgs.msg import CameraInfo

from mcp_robot.model.geometry.transforms import Array
from mcp_robot.model.parts.cameras import Camera
from mcp_robot.stack.world.frames import Stream, topics_of
from mcp_robot_nodes.drivers.cameras import DIAGNOSTICS_QOS, DIAGNOSTICS_TOPIC, image_type
from mcp_robot_ros.lifecycle import ManagedNode
from mcp_robot_ros.messages import header
from mcp_robot_twin.image_fields import image_fields
from mcp_robot_twin.render_process import NO_OPENGL, RenderProcess, back_ends

# This returns the newest stamp in nanoseconds, and MuJoCo's qpos at that time.
type Posture = Callable[[], tuple[int, Array]]
# This is given the purpose, "camera" or "viewer", and an OpenGL back end.
type StartDrawing = Callable[[str, str], RenderProcess]

_CAMERA_PERIOD = 0.05
_VIEWER_PERIOD = 1 / 30


def _info(camera: Camera) -> Any:
    lens, (width, height) = camera.lens, camera.resolution
    rows = [[lens.fx, 0.0, lens.cx], [0.0, lens.fy, lens.cy], [0.0, 0.0, 1.0]]
    info = CameraInfo(width=width, height=height, distortion_model=lens.model, d=list(lens.distortion))
    info.k, info.p = [v for row in rows for v in row], [v for row in rows for v in (*row, 0.0)]
    return info


class Displays:
    """A camera draws only while it has a subscriber."""

    def __init__(self, node: ManagedNode, cameras: Sequence[Camera], posture: Posture, start: StartDrawing) -> None:
        self._node, self._posture, self._start_drawing = node, posture, start
        self._streams = {
            (camera, stream): node.broadcast(CameraInfo if stream == "info" else image_type(topic), topic, 2)
            for camera in cameras
            for stream, topic in topics_of(camera).items()
        }
        self._diagnostics = node.broadcast(DiagnosticArray, DIAGNOSTICS_TOPIC, DIAGNOSTICS_QOS)
        self._drawers: list[RenderProcess] = []
        self._closed = threading.Event()
        self._threads = [threading.Thread(target=self._film, daemon=True)]
        if node.settings.view:
            self._threads.append(threading.Thread(target=self._view, daemon=True))
        for thread in self._threads:
            thread.start()

    def close(self) -> None:
        self._closed.set()
        for drawer in self._drawers:
            drawer.close()
        for thread in self._threads:
            thread.join()

    def _start(self, purpose: str, back_end: str) -> RenderProcess:
        self._drawers.append(drawer := self._start_drawing(purpose, back_end))
        if self._closed.is_set():
            drawer.close()
        return drawer

    def _watched(self) -> list[tuple[Camera, Stream]]:
        return [
            key for key, publisher in self._streams.items() if self._node.active and publisher.get_subscription_count()
        ]

    def _film(self) -> None:
        if not any(map(self._film_with, back_ends())):
            message, names = NO_OPENGL.format(", ".join(back_ends())), {camera.name for camera, _ in self._streams}
            statuses = [DiagnosticStatus(level=DiagnosticStatus.ERROR, name=name, message=message) for name in names]
            self._diagnostics.publish(DiagnosticArray(status=statuses))

    def _film_with(self, back_end: str) -> bool:
        """Publishes frames until the displays are closed. Returns False if the OpenGL back end fails before that."""
        drawer = None
        drawn: dict[tuple[Camera, Stream], tuple[bytes, Any]] = {}
        while not self._closed.wait(_CAMERA_PERIOD):
            if not (watched := self._watched()):
                continue
            stamp_ns, positions = self._posture()
            for key in watched:
                camera, stream = key
                if stream == "info":
                    drawn[key] = b"", _info(camera)
                elif key not in drawn or drawn[key][0] != positions.tobytes():
                    drawer = drawer or self._start("camera", back_end)
                    if (pixels := drawer.draw(camera.name, stream, positions)) is None:
                        return self._closed.is_set()
                    message = image_type(topics_of(camera)[stream])(**image_fields(camera, stream, pixels))
                    drawn[key] = positions.tobytes(), message
                drawn[key][1].header = header(stamp_ns, camera.name)
                self._streams[key].publish(drawn[key][1])
        return True

    def _view(self) -> None:
        drawer = self._start("viewer", "glfw")
        while not self._closed.wait(_VIEWER_PERIOD):
            if drawer.draw("", "", self._posture()[1]) is None and not self._closed.is_set():
                self._node.get_logger().warning("The viewer has closed, or could not open. The simulation goes on.")
                return
