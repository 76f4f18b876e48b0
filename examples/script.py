"""Drives the simulated Panda from Python, through the same tools that an agent has."""

import mcp_robot

with mcp_robot.connect(pace=0) as robot:
    print("The scene has:", ", ".join(item.name for item in robot.get_scene().objects))

    refused = robot.move_to_pose(x=0.5, y=0.0, z=-0.1)
    print(refused.status, refused.violations[0].code)

    result = robot.submit_task(instruction="put the egg in the bin", execute=True)
    print(result.status)
