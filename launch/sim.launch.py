"""The simulated stack. Join it with `mcp-robot mcp --attach`."""

from launch import LaunchDescription

from mcp_robot_bringup.launching import simulation


def generate_launch_description() -> LaunchDescription:
    return simulation()
