# docs/real-robot.md has the commands.
name: mcp-robot

x-stack: &stack
  image: mcp-robot
  build:
    context: ..
    dockerfile: docker/Dockerfile
  # MCP listens on loopback only, and DDS must find the driver.
  network_mode: host
  # Passes signals on, and reaps what a killed node leaves.
  init: true
  stop_grace_period: 20s
  ulimits:
    rtprio: 10

services:
  sim:
    <<: *stack
    command: [python, /opt/ros/jazzy/bin/ros2, launch, mcp_robot_bringup, sim.launch.py, "rviz:=${RVIZ:-false}"]
    stop_signal: SIGINT
    environment:
      - DISPLAY
    volumes:
      - sim-state:/var/lib/mcp-robot
      - /tmp/.X11-unix:/tmp/.X11-unix:ro

  robot:
    <<: *stack
    # It starts only when it is named.
    profiles: [robot]
    command:
      - up
      - --mode=hardware
      - --robot=/config/robot.yaml
      - --scene=/config/scene.yaml
      # A bundled driver's name, or a file such as /config/driver.yaml.
      - --driver=${ROBOT_DRIVER:-}
      - --namespace=${ROBOT_NAMESPACE:-}
    environment:
      - ROS_DOMAIN_ID
      - ROS_AUTOMATIC_DISCOVERY_RANGE
      - ROS_STATIC_PEERS
    volumes:
      - robot-state:/var/lib/mcp-robot
      - ${ROBOT_CONFIG:-./config}:/config:ro

volumes:
  sim-state:
  robot-state:
