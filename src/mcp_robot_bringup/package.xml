<?xml version="1.0"?>
<package format="3">
  <name>mcp_robot_bringup</name>
  <version>0.2.0</version>
  <description>The mcp-robot command, and the configuration that it starts the stack from.</description>
  <maintainer email="maintainers@mcp-robot.example">MCP-Robot maintainers</maintainer>
  <license>Apache-2.0</license>

  <exec_depend>ament_index_python</exec_depend>
  <exec_depend>control_msgs</exec_depend>
  <exec_depend>launch</exec_depend>
  <exec_depend>launch_ros</exec_depend>
  <exec_depend>mcp_robot</exec_depend>
  <exec_depend>mcp_robot_bridge</exec_depend>
  <exec_depend>mcp_robot_driver</exec_depend>
  <exec_depend>mcp_robot_lerobot</exec_depend>
  <exec_depend>mcp_robot_moveit</exec_depend>
  <exec_depend>mcp_robot_nodes</exec_depend>
  <exec_depend>mcp_robot_ros</exec_depend>
  <exec_depend>mcp_robot_twin</exec_depend>
  <exec_depend>python3-pil</exec_depend>
  <exec_depend>rclpy</exec_depend>
  <exec_depend>rviz2</exec_depend>
  <exec_depend>std_msgs</exec_depend>

  <export>
    <build_type>ament_python</build_type>
  </export>
</package>
