"""Starts and talks to the process that draws the twin, which is display.py."""

import os
import sys
from typing import Any

from mcp_robot.model.geometry.transforms import Array
from mcp_robot.runtime.worker_process import WorkerError, WorkerProcess

NO_OPENGL = (
    "no OpenGL back end works (tried {}). "
    "On Debian or Ubuntu: sudo apt-get install libegl1 libgl1 libopengl0 libgl1-mesa-dri"
)


def back_ends() -> list[str]:
    """Returns MuJoCo's OpenGL back ends, in the order in which to try them."""
    chosen = os.environ.get("MUJOCO_GL")
    return [chosen] if chosen else ["egl", "osmesa", *(["glfw"] if os.environ.get("DISPLAY") else [])]


class RenderProcess:
    def __init__(self, profile: str, scene: str, purpose: str, back_end: str) -> None:
        command = [sys.executable, "-m", "mcp_robot_twin.display", purpose, profile, scene]
        variables = os.environ | {"MUJOCO_GL": back_end, "MCP_ROBOT_DRAWING": "1"}
        self._worker = WorkerProcess("The render process", command, variables)

    def draw(self, camera: str, stream: str, positions: Array) -> Any:
        """Draws the twin at MuJoCo's `qpos`. Returns None if the process has failed or the viewer was closed.

        A camera gives RGB bytes (height, width, 3) or millimetres of depth (height, width). The viewer gives True.
        """
        try:
            pixels = self._worker.call("draw", camera, stream, positions)
        except WorkerError:
            pixels = None
        if pixels is None:
            self.close()
        return pixels

    def close(self) -> None:
        self._worker.close()
