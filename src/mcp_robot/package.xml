<?xml version="1.0"?>
<package format="3">
  <name>mcp_robot</name>
  <version>0.2.0</version>
  <description>The core of MCP-Robot: contracts, robot model, planning and safety, with no ROS.</description>
  <maintainer email="maintainers@mcp-robot.example">MCP-Robot maintainers</maintainer>
  <license>Apache-2.0</license>

  <exec_depend>python3-numba</exec_depend>
  <exec_depend>python3-numpy</exec_depend>
  <exec_depend>python3-opencv</exec_depend>
  <exec_depend>python3-pydantic</exec_depend>
  <exec_depend>python3-ruamel.yaml</exec_depend>
  <exec_depend>python3-scipy</exec_depend>
  <exec_depend>xacro</exec_depend>

  <export>
    <build_type>ament_python</build_type>
  </export>
</package>
