"""The robot and its scene: files, kinematics, geometry and the curves that controllers follow."""
