"""A simulated robot in MuJoCo, behind ros2_control's interfaces."""
