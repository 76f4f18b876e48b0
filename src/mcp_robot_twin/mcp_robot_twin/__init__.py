"""A simulated robot in MuJoCo, behind ros2_control's interfaces."""

import importlib
import os


def _import_mujoco_without_opengl() -> None:
    """MuJoCo loads its OpenGL back end on import, and a bad MUJOCO_GL is fatal. Only the drawing process needs one."""
    chosen = os.environ.get("MUJOCO_GL")
    os.environ["MUJOCO_GL"] = "disable"
    try:
        importlib.import_module("mujoco")
    finally:
        del os.environ["MUJOCO_GL"]
        os.environ.update({} if chosen is None else {"MUJOCO_GL": chosen})


if "MCP_ROBOT_DRAWING" not in os.environ:
    _import_mujoco_without_opengl()
