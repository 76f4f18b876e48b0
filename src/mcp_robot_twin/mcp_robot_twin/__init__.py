"""A simulated robot in MuJoCo, behind ros2_control's interfaces."""

import os

# MuJoCo picks its OpenGL back end on import, and a bad one is fatal. So only the camera's own
# process, which is told which to try, gets one; the user's choice is kept for it.
PREFERRED_GL = os.environ.get("MUJOCO_GL", "")
os.environ["MUJOCO_GL"] = os.environ.get("MCP_ROBOT_CAMERA_GL", "disable")
