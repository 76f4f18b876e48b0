<?xml version="1.0"?>
<package format="3">
  <name>mcp_robot_ros</name>
  <version>0.2.0</version>
  <description>What every node shares: the lifecycle, endpoints, conversion of messages, and executors.</description>
  <maintainer email="maintainers@mcp-robot.example">MCP-Robot maintainers</maintainer>
  <license>Apache-2.0</license>

  <exec_depend>builtin_interfaces</exec_depend>
  <exec_depend>control_msgs</exec_depend>
  <exec_depend>geometry_msgs</exec_depend>
  <exec_depend>lifecycle_msgs</exec_depend>
  <exec_depend>mcp_robot</exec_depend>
  <exec_depend>mcp_robot_interfaces</exec_depend>
  <exec_depend>python3-numpy</exec_depend>
  <exec_depend>python3-pydantic</exec_depend>
  <exec_depend>rcl_interfaces</exec_depend>
  <exec_depend>rclpy</exec_depend>
  <exec_depend>std_msgs</exec_depend>
  <exec_depend>trajectory_msgs</exec_depend>
  <exec_depend>unique_identifier_msgs</exec_depend>

  <export>
    <build_type>ament_python</build_type>
  </export>
</package>
