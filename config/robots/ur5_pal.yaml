# yaml-language-server: $schema=../schemas/robot.json
# Universal Robots UR5 with a four-bar gripper by PAL Robotics.
# Units are SI. docs/reference/files.md explains every key.
format: 1
name: ur5_pal
urdf: ur5_pal.urdf.xacro
srdf: package://example-robot-data/robots/ur_description/srdf/ur5.srdf
base_frame: world
default_scene: tabletop

ignore_collisions:
  - [palm, left_outer_bar]
  - [palm, left_inner_bar]
  - [left_outer_bar, left_inner_bar]
  - [left_outer_bar, left_finger]
  - [left_inner_bar, left_finger]
  - [palm, right_outer_bar]
  - [palm, right_inner_bar]
  - [right_outer_bar, right_inner_bar]
  - [right_outer_bar, right_finger]
  - [right_inner_bar, right_finger]

parts:
  - kind: arm
    controller: arm_controller/follow_joint_trajectory
    streaming: {controller: forward_position_controller}
    wrench_topic: force_torque_sensor_broadcaster/wrench
    tool_frame: tcp
    tool_origin: {link: tool0, position: [0.0, 0.0, 0.1658]}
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

  - kind: gripper
    controller: gripper_controller/gripper_cmd
    joint: left_outer_bar_joint
    closed_position: 0.8028
    open_position: 0.0
    min_width: 0.0084
    fingers: [left_finger, right_finger]
    grasp_depth: 0.024
    # The speed, the forces and the friction are our own choice.
    speed: 0.08
    max_force: 50.0
    default_force: 20.0
    friction: 1.0

  - kind: camera
    name: front
    topic: front_camera/image_raw/compressed
    position: [1.55, -0.85, 0.9]
    look_at: [0.33, 0.03, 0.24]
    field_of_view: 0.72
    resolution: [640, 480]
