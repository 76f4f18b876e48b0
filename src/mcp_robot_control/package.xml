<?xml version="1.0"?>
<package format="3">
  <name>mcp_robot_control</name>
  <version>0.2.0</version>
  <description>ros2_control's controllers and their interfaces, for the twin and the driver.</description>
  <maintainer email="maintainers@mcp-robot.example">MCP-Robot maintainers</maintainer>
  <license>Apache-2.0</license>

  <exec_depend>builtin_interfaces</exec_depend>
  <exec_depend>control_msgs</exec_depend>
  <exec_depend>controller_manager_msgs</exec_depend>
  <exec_depend>mcp_robot</exec_depend>
  <exec_depend>mcp_robot_nodes</exec_depend>
  <exec_depend>mcp_robot_ros</exec_depend>
  <exec_depend>python3-numpy</exec_depend>
  <exec_depend>rcl_interfaces</exec_depend>
  <exec_depend>rclpy</exec_depend>
  <exec_depend>sensor_msgs</exec_depend>
  <exec_depend>std_msgs</exec_depend>
  <exec_depend>trajectory_msgs</exec_depend>

  <export>
    <build_type>ament_python</build_type>
  </export>
</package>
