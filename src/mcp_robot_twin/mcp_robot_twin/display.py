"""The process that draws the twin: camera frames on request, or MuJoCo's viewer.

OpenGL drivers can hang or crash, and need much memory, so the twin keeps them out of its own process.
"""

import sys
from multiprocessing.connection import Connection
from pathlib import Path
from typing import Any

import mujoco

from mcp_robot.description.scene_file import load_scene
from mcp_robot.model.robot import RobotModel
from mcp_robot_twin.appearance import dress
from mcp_robot_twin.model import build_spec
from mcp_robot_twin.optics import Optics

_VIEWER_PERIOD = 0.1


def _render(connection: Connection, robot: RobotModel, model: Any, data: Any) -> None:
    optics = {camera.name: Optics(camera) for camera in robot.cameras}
    renderers = {name: mujoco.Renderer(model, *optics[name].size[::-1]) for name in optics}
    while True:
        name, stream, data.qpos[:] = connection.recv()
        mujoco.mj_fwdPosition(model, data)
        renderer = renderers[name]
        renderer.enable_depth_rendering() if stream == "depth" else renderer.disable_depth_rendering()
        renderer.update_scene(data, name)
        # Shadows take most of the time.
        renderer.scene.flags[mujoco.mjtRndFlag.mjRND_SHADOW] = stream == "color"
        ideal = renderer.render()
        connection.send(optics[name].millimetres(ideal, data.qpos) if stream == "depth" else optics[name].color(ideal))


def _view(connection: Connection, model: Any, data: Any) -> None:
    from mujoco import viewer  # Imports GLFW, which the camera must not depend on.

    with viewer.launch_passive(model, data, show_left_ui=False, show_right_ui=False) as window:
        while window.is_running():
            if connection.poll(_VIEWER_PERIOD):
                with window.lock():
                    data.qpos[:] = connection.recv()[-1]
                    mujoco.mj_fwdPosition(model, data)
                window.sync()
                connection.send(True)


def main() -> None:
    purpose, descriptor, profile, scene = sys.argv[1:]
    connection, robot = Connection(int(descriptor)), RobotModel(Path(profile))
    model = dress(build_spec(robot, load_scene(Path(scene), robot, with_unknown=True)), robot).compile()
    try:
        if purpose == "camera":
            _render(connection, robot, model, mujoco.MjData(model))
        else:
            _view(connection, model, mujoco.MjData(model))
    except (EOFError, ConnectionError):
        pass


if __name__ == "__main__":
    main()
