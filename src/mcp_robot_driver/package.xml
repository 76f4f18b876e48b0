<?xml version="1.0"?>
<package format="3">
  <name>mcp_robot_driver</name>
  <version>0.2.0</version>
  <description>An arm and cameras that LeRobot drives, behind ros2_control's interfaces.</description>
  <maintainer email="maintainers@mcp-robot.example">MCP-Robot maintainers</maintainer>
  <license>Apache-2.0</license>

  <exec_depend>diagnostic_msgs</exec_depend>
  <exec_depend>mcp_robot</exec_depend>
  <exec_depend>mcp_robot_control</exec_depend>
  <exec_depend>mcp_robot_lerobot</exec_depend>
  <exec_depend>mcp_robot_nodes</exec_depend>
  <exec_depend>mcp_robot_ros</exec_depend>
  <exec_depend>python3-numpy</exec_depend>
  <exec_depend>sensor_msgs</exec_depend>

  <export>
    <build_type>ament_python</build_type>
  </export>
</package>
