<?xml version="1.0"?>
<package format="3">
  <name>mcp_robot_twin</name>
  <version>0.2.0</version>
  <description>A simulated robot in MuJoCo, behind ros2_control's interfaces.</description>
  <maintainer email="maintainers@mcp-robot.example">MCP-Robot maintainers</maintainer>
  <license>Apache-2.0</license>

  <exec_depend>control_msgs</exec_depend>
  <exec_depend>diagnostic_msgs</exec_depend>
  <exec_depend>geometry_msgs</exec_depend>
  <exec_depend>mavros_msgs</exec_depend>
  <exec_depend>mcp_robot</exec_depend>
  <exec_depend>mcp_robot_control</exec_depend>
  <exec_depend>mcp_robot_lerobot</exec_depend>
  <exec_depend>mcp_robot_nodes</exec_depend>
  <exec_depend>mcp_robot_ros</exec_depend>
  <exec_depend>nav2_msgs</exec_depend>
  <exec_depend>nav_msgs</exec_depend>
  <exec_depend>python3-numpy</exec_depend>
  <exec_depend>python3-opencv</exec_depend>
  <exec_depend>python3-pil</exec_depend>
  <exec_depend>rcl_interfaces</exec_depend>
  <exec_depend>sensor_msgs</exec_depend>
  <exec_depend>std_msgs</exec_depend>
  <exec_depend>tf2_msgs</exec_depend>

  <export>
    <build_type>ament_python</build_type>
  </export>
</package>
