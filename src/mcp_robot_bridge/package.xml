<?xml version="1.0"?>
<package format="3">
  <name>mcp_robot_bridge</name>
  <version>0.2.0</version>
  <description>The MCP server: turns tool calls into requests to the stack.</description>
  <maintainer email="maintainers@mcp-robot.example">MCP-Robot maintainers</maintainer>
  <license>Apache-2.0</license>

  <exec_depend>mcp_robot</exec_depend>
  <exec_depend>mcp_robot_lerobot</exec_depend>
  <exec_depend>python3-pydantic</exec_depend>
  <exec_depend>python3-uvicorn</exec_depend>

  <export>
    <build_type>ament_python</build_type>
  </export>
</package>
