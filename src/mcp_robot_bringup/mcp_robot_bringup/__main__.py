from mcp_robot_bringup.cli import main

main()
