name: ROS

on:
  push:
    branches: [main]
  pull_request:

permissions:
  contents: read

jobs:
  jazzy:
    name: Against the real launch, ros2_control, MoveIt and SROS2
    runs-on: ubuntu-24.04
    timeout-minutes: 60
    env:
      # With this, a test fails where it would be skipped for a missing package.
      RUN: docker run --rm --init --ulimit rtprio=10 --env MCP_ROBOT_FULL_ROS=1 mcp-robot
    steps:
      - uses: actions/checkout@v4
        with:
          persist-credentials: false
      - run: docker build --file docker/Dockerfile --tag mcp-robot .
      - name: colcon test, with the launch files on mock hardware, MoveIt and the SROS2 schema
        run: $RUN colcon-test --event-handlers console_direct+

  nav2:
    name: The base under the real Nav2
    runs-on: ubuntu-24.04
    timeout-minutes: 60
    steps:
      - uses: actions/checkout@v4
        with:
          persist-credentials: false
      - run: docker build --file docker/Dockerfile --build-arg MORE_PACKAGES=ros-jazzy-nav2-bringup --tag mcp-robot .
      - run: >-
          docker run --rm --init --ulimit rtprio=10
          mcp-robot python -m pytest tests/system/test_nav2.py tests/ros/test_interfaces.py

  px4:
    name: The drone under the real MAVROS and PX4's simulator
    runs-on: ubuntu-24.04
    timeout-minutes: 60
    env:
      # All three containers share one loopback.
      BESIDE_PX4: >-
        docker run --init --network container:px4 --ipc container:px4
        --env ROS_DOMAIN_ID=77 --env ROS_AUTOMATIC_DISCOVERY_RANGE=LOCALHOST
    steps:
      - uses: actions/checkout@v4
        with:
          persist-credentials: false
      - run: docker build --file docker/Dockerfile --build-arg MORE_PACKAGES=ros-jazzy-mavros --tag mcp-robot .
      - name: Start PX4, with the failsafe that arming asks for and no pilot or ground station
        run: >-
          docker run --detach --interactive --tty --name px4 --ipc shareable
          --env PX4_PARAM_COM_OF_LOSS_T=0.5 --env PX4_PARAM_COM_OBL_RC_ACT=5
          --env PX4_PARAM_COM_RC_IN_MODE=4 --env PX4_PARAM_NAV_DLL_ACT=0
          px4io/px4-sitl:latest
      - name: Start MAVROS
        run: >-
          $BESIDE_PX4 --detach --name mavros --entrypoint /ros_entrypoint.sh mcp-robot bash -c
          'ros2 run mavros install_geographiclib_datasets.sh
          && ros2 launch mavros px4.launch fcu_url:=udp://:14540@127.0.0.1:14580'
      - run: $BESIDE_PX4 --rm --env MCP_ROBOT_PX4_DOMAIN=77 mcp-robot python -m pytest tests/upstream/test_px4.py
      - if: failure()
        run: docker logs px4; docker logs mavros
