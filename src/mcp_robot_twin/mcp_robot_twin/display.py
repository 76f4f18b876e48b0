"""The process that draws the twin: camera frames on request, or MuJoCo's viewer.

OpenGL drivers can hang or crash, and need much memory, so the twin keeps them out of its own process.
"""

import io
import sys
from multiprocessing.connection import Connection
from pathlib import Path
from typing import Any

import mujoco
from PIL import Image

from mcp_robot.model.robot import Robot
from mcp_robot.model.scene_file import load_scene
from mcp_robot_twin.appearance import dress
from mcp_robot_twin.model import build_spec

_VIEWER_PERIOD = 0.1


def _render(connection: Connection, robot: Robot, model: Any, data: Any) -> None:
    renderers = {
        camera.name: mujoco.Renderer(model, camera.resolution[1], camera.resolution[0]) for camera in robot.cameras
    }
    while True:
        name, data.qpos[:] = connection.recv()
        mujoco.mj_fwdPosition(model, data)
        renderers[name].update_scene(data, name)
        picture = io.BytesIO()
        Image.fromarray(renderers[name].render()).save(picture, "PNG", compress_level=3)
        connection.send(picture.getvalue())


def _view(connection: Connection, model: Any, data: Any) -> None:
    from mujoco import viewer  # Imports GLFW, which the camera must not depend on.

    with viewer.launch_passive(model, data, show_left_ui=False, show_right_ui=False) as window:
        while window.is_running():
            if connection.poll(_VIEWER_PERIOD):
                with window.lock():
                    data.qpos[:] = connection.recv()[1]
                    mujoco.mj_fwdPosition(model, data)
                window.sync()
                connection.send(b"")


def main() -> None:
    purpose, descriptor, profile, scene = sys.argv[1:]
    connection, robot = Connection(int(descriptor)), Robot(Path(profile))
    model = dress(build_spec(robot, load_scene(Path(scene), robot)), robot).compile()
    try:
        if purpose == "camera":
            _render(connection, robot, model, mujoco.MjData(model))
        else:
            _view(connection, model, mujoco.MjData(model))
    except (EOFError, ConnectionError):
        pass


if __name__ == "__main__":
    main()
