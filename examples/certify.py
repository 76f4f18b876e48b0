"""Certifies another planner's trajectory. It needs no ROS, and starts nothing."""

import numpy as np

import mcp_robot

robot = mcp_robot.load_robot("panda")
scene = mcp_robot.load_scene("tabletop", robot)

# Your planner's points go here: one row for each time, and one column for each joint.
start = np.array(scene.robot.positions)
positions = [start, start + np.array([1.2, 0.0, 0.0, 0.5, 0.0, 0.0, 0.0])]

verdict = mcp_robot.verify(robot, scene, times=[0.0, 0.5], positions=positions)
for violation in verdict.violations:
    print(violation.code, violation.message)

slower = max(violation.slow_by or 1.0 for violation in verdict.violations)
verdict = mcp_robot.verify(robot, scene, times=[0.0, 0.5 * slower * 1.05], positions=positions)
print("refused" if verdict.violations else "certified")
