<?xml version="1.0"?>
<package format="3">
  <name>mcp_robot_lerobot</name>
  <version>0.2.0</version>
  <description>Runs LeRobot's commands, datasets and policies in LeRobot's own environment.</description>
  <maintainer email="maintainers@mcp-robot.example">MCP-Robot maintainers</maintainer>
  <license>Apache-2.0</license>

  <exec_depend>mcp_robot</exec_depend>
  <exec_depend>python3-numpy</exec_depend>
  <exec_depend>python3-yaml</exec_depend>

  <export>
    <build_type>ament_python</build_type>
  </export>
</package>
