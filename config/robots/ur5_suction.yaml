# yaml-language-server: $schema=../schemas/robot.json
# Universal Robots UR5 with a suction cup. Units are SI. docs/reference/files.md explains every key.
format: 1
name: ur5_suction
urdf: ur5_suction.urdf.xacro
srdf: package://example-robot-data/robots/ur_description/srdf/ur5.srdf
base_frame: world
default_scene: pallet

parts:
  - kind: arm
    controller: arm_controller/follow_joint_trajectory
    streaming: {controller: forward_position_controller}
    wrench_topic: force_torque_sensor_broadcaster/wrench
    tool_frame: tcp
    tool_origin: {link: tool0, position: [0.0, 0.0, 0.18]}
    # Position, velocity and torque limits come from the URDF. The accelerations are our own cautious choice.
    joints:
      - {name: shoulder_pan_joint, acceleration: 5.0}
      - {name: shoulder_lift_joint, acceleration: 5.0}
      - {name: elbow_joint, acceleration: 5.0}
      - {name: wrist_1_joint, acceleration: 8.0}
      - {name: wrist_2_joint, acceleration: 8.0}
      - {name: wrist_3_joint, acceleration: 8.0}
    # How far a joint may be from its command. These fit the twin; measure a real arm's.
    tracking: {at_rest: 0.001, per_speed: 0.002}
    tool_speed: 1.0
    workspace: {lower: [-1.2, -1.2, -0.9], upper: [1.2, 1.2, 1.3]}
    named_targets:
      ready: [0.0, -1.5708, 1.5708, -1.5708, -1.5708, 0.0]
      home: [0.0, -1.5708, 1.5708, -1.5708, -1.5708, 0.0]
    start_target: ready
    safe_target: ready

  - kind: suction
    link: suction_cup
    radius: 0.025
    stroke: 0.006
    # A cup of this size holds 118 N at -60 kPa.
    max_force: 100.0
    friction: 0.6
    seal_time: 0.3
    controller: gpio_command_controller
    gpio: vacuum
    valve: valve
    sensor: sealed

  - kind: camera
    name: front
    topic: front_camera/image_raw/compressed
    position: [1.55, -0.85, 0.9]
    look_at: [0.33, 0.03, 0.24]
    field_of_view: 0.72
    resolution: [640, 480]
