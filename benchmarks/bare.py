"""The peers of the stack's latency: an MCP server and a ROS action server that do nothing."""

import sys


def serve_mcp():
    from mcp.server import MCPServer

    server = MCPServer("bare", log_level="ERROR")

    @server.tool()
    async def nothing() -> str:
        return ""

    server.run()


def serve_action():
    import rclpy
    from rclpy.action import ActionServer

    from control_msgs.action import GripperCommand

    def execute(goal):
        goal.succeed()
        return GripperCommand.Result()

    rclpy.init()
    node = rclpy.create_node("bare")
    ActionServer(node, GripperCommand, "/bare", execute)
    rclpy.spin(node)


if __name__ == "__main__":
    {"mcp": serve_mcp, "action": serve_action}[sys.argv[1]]()
