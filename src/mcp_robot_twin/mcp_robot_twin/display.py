"""The process that draws the twin: camera frames on request, or MuJoCo's viewer.

OpenGL drivers can hang or crash, and need much memory, so the twin keeps them out of its own process.
"""

import sys
from pathlib import Path
from typing import Any

import mujoco

from mcp_robot.description.robot_loader import LoadedRobot
from mcp_robot.description.scene_file import load_scene
from mcp_robot.model.geometry.transforms import Array
from mcp_robot.runtime.worker_process import serve
from mcp_robot_twin.appearance import dress
from mcp_robot_twin.model import build_spec
from mcp_robot_twin.optics import Optics


class _Cameras:
    def __init__(self, robot: LoadedRobot, model: Any) -> None:
        self._model, self._data = model, mujoco.MjData(model)
        self._optics = {camera.name: Optics(camera) for camera in robot.cameras}
        self._renderers = {name: mujoco.Renderer(model, *optics.size[::-1]) for name, optics in self._optics.items()}

    def draw(self, camera: str, stream: str, positions: Array) -> Any:
        self._data.qpos[:] = positions
        mujoco.mj_fwdPosition(self._model, self._data)
        renderer, optics = self._renderers[camera], self._optics[camera]
        renderer.enable_depth_rendering() if stream == "depth" else renderer.disable_depth_rendering()
        renderer.update_scene(self._data, camera)
        # Shadows take most of the time.
        renderer.scene.flags[mujoco.mjtRndFlag.mjRND_SHADOW] = stream == "color"
        ideal = renderer.render()
        return optics.millimetres(ideal, self._data.qpos) if stream == "depth" else optics.color(ideal)


class _Viewer:
    def __init__(self, model: Any) -> None:
        from mujoco import viewer  # This imports GLFW, which the cameras must not depend on.

        self._model, self._data = model, mujoco.MjData(model)
        self._window = viewer.launch_passive(model, self._data, show_left_ui=False, show_right_ui=False)

    def draw(self, _camera: str, _stream: str, positions: Array) -> bool | None:
        if not self._window.is_running():
            return None
        with self._window.lock():
            self._data.qpos[:] = positions
            mujoco.mj_fwdPosition(self._model, self._data)
        self._window.sync()
        return True


def _open(purpose: str, profile: str, scene: str) -> _Cameras | _Viewer:
    robot = LoadedRobot(Path(profile))
    model = dress(build_spec(robot, load_scene(Path(scene), robot, with_unknown=True)), robot).compile()
    return _Cameras(robot, model) if purpose == "camera" else _Viewer(model)


if __name__ == "__main__":
    serve(lambda: _open(*sys.argv[1:]))
