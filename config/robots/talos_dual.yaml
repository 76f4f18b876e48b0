# yaml-language-server: $schema=../schemas/robot.json
# PAL Robotics TALOS, standing with bent knees. The group `left` is its torso and left arm, and `right` its right arm.
# The base frame is at its hips. Units are SI. docs/reference/files.md explains every key.
format: 1
name: talos_dual
urdf: package://example-robot-data/robots/talos_data/robots/talos_reduced.urdf
srdf: package://example-robot-data/robots/talos_data/srdf/talos.srdf
base_frame: base_link
default_scene: empty

# Held by their own servos. Joints that are not listed are held at zero.
posture:
  leg_left_3_joint: -0.411354
  leg_left_4_joint: 0.859395
  leg_left_5_joint: -0.448041
  leg_right_3_joint: -0.411354
  leg_right_4_joint: 0.859395
  leg_right_5_joint: -0.448041

parts:
  - kind: arm
    name: left
    controller: arm_controller/follow_joint_trajectory
    streaming: {controller: forward_position_controller}
    wrench_topic: force_torque_sensor_broadcaster/wrench
    tool_frame: gripper_left_base_link
    # The URDF has no acceleration limits; these are our own cautious choice.
    joints:
      - {name: torso_1_joint, acceleration: 10.0}
      - {name: torso_2_joint, acceleration: 10.0}
      - {name: arm_left_1_joint, acceleration: 10.0}
      - {name: arm_left_2_joint, acceleration: 10.0}
      - {name: arm_left_3_joint, acceleration: 10.0}
      - {name: arm_left_4_joint, acceleration: 10.0}
      - {name: arm_left_5_joint, acceleration: 5.0}
      - {name: arm_left_6_joint, acceleration: 5.0}
      - {name: arm_left_7_joint, acceleration: 5.0}
    tracking: {at_rest: 0.001, per_speed: 0.002}
    tool_speed: 2.0
    workspace: {lower: [-1.2, -1.2, -1.0], upper: [1.4, 1.4, 1.4]}
    named_targets:
      ready: [0.0, 0.0, 0.25847, 0.173046, 0.0, -0.525366, 0.0, 0.0, 0.1]
      home: [0.0, 0.0, 0.25847, 0.173046, 0.0, -0.525366, 0.0, 0.0, 0.1]
    start_target: ready
    safe_target: ready

  - kind: arm
    name: right
    controller: right_arm_controller/follow_joint_trajectory
    streaming: {controller: right_forward_position_controller}
    wrench_topic: right_force_torque_sensor_broadcaster/wrench
    tool_frame: gripper_right_base_link
    joints:
      - {name: arm_right_1_joint, acceleration: 10.0}
      - {name: arm_right_2_joint, acceleration: 10.0}
      - {name: arm_right_3_joint, acceleration: 10.0}
      - {name: arm_right_4_joint, acceleration: 10.0}
      - {name: arm_right_5_joint, acceleration: 5.0}
      - {name: arm_right_6_joint, acceleration: 5.0}
      - {name: arm_right_7_joint, acceleration: 5.0}
    tracking: {at_rest: 0.001, per_speed: 0.002}
    tool_speed: 2.0
    workspace: {lower: [-1.2, -1.4, -1.0], upper: [1.4, 1.2, 1.4]}
    named_targets:
      ready: [-0.25847, -0.173046, 0.0, -0.525366, 0.0, 0.0, 0.1]
      home: [-0.25847, -0.173046, 0.0, -0.525366, 0.0, 0.0, 0.1]
    start_target: ready
    safe_target: ready

  - kind: stance
    ground_height: -1.0193
    # Around both soles, anticlockwise.
    support_polygon: [[-0.11, -0.145], [0.083, -0.145], [0.083, 0.145], [-0.11, 0.145]]

  - kind: camera
    name: front
    topic: front_camera/image_raw/compressed
    position: [2.4, 1.8, 0.4]
    look_at: [0.0, 0.0, -0.15]
    field_of_view: 0.8
    resolution: [640, 480]
