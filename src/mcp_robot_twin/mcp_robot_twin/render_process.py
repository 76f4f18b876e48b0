"""The near side of a drawing process."""

import os
import socket
import subprocess
import sys
from multiprocessing.connection import Connection
from typing import Any

from mcp_robot.model.geometry.transforms import Array


def back_ends() -> list[str]:
    """Of OpenGL, in the order in which to try them."""
    chosen = os.environ.get("MUJOCO_GL")
    return [chosen] if chosen else ["egl", "osmesa", *(["glfw"] if os.environ.get("DISPLAY") else [])]


class RenderProcess:
    def __init__(self, profile: str, scene: str, purpose: str, back_end: str) -> None:
        ours, theirs = socket.socketpair()
        command = [sys.executable, "-m", "mcp_robot_twin.display", purpose, str(theirs.fileno()), profile, scene]
        with theirs:
            self._process = subprocess.Popen(
                command, pass_fds=[theirs.fileno()], env={**os.environ, "MUJOCO_GL": back_end, "MCP_ROBOT_DRAWING": "1"}
            )
        self._connection = Connection(ours.detach())

    def draw(self, camera: str, stream: str, positions: Array) -> Any:
        """The pixels: RGB, or millimetres of depth. None if the process has ended."""
        try:
            self._connection.send((camera, stream, positions))
            return self._connection.recv()
        except (EOFError, OSError):
            self.close()
            return None

    def close(self) -> None:
        self._process.kill()
        self._process.wait()
