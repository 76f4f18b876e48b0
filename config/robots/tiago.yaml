# yaml-language-server: $schema=../schemas/robot.json
# PAL Robotics TIAGo with a four-bar gripper, on its two-wheeled base.
# Units are SI. docs/reference/files.md explains every key.
format: 1
name: tiago
urdf: tiago.urdf.xacro
base_frame: base_footprint
default_scene: room
# The head looks down at what the arm can reach.
posture: {head_2_joint: -0.6}

# Links that are joined, or nested in each other.
ignore_collisions:
  - [torso_lift_link, torso_fixed_column_link]
  - [torso_lift_link, arm_1_link]
  - [arm_1_link, arm_2_link]
  - [arm_2_link, arm_3_link]
  - [arm_3_link, arm_4_link]
  - [arm_4_link, arm_5_link]
  - [arm_5_link, arm_6_link]
  - [arm_5_link, arm_tool_link]
  - [arm_5_link, wrist_ft_link]
  - [arm_6_link, arm_tool_link]
  - [arm_6_link, wrist_ft_link]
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
    tool_origin: {link: palm, position: [0.0, 0.0, 0.1658]}
    # The URDF has no acceleration limits; these are our own cautious choice.
    joints:
      - {name: torso_lift_joint, acceleration: 0.3}
      - {name: arm_1_joint, acceleration: 3.0}
      - {name: arm_2_joint, acceleration: 3.0}
      - {name: arm_3_joint, acceleration: 3.0}
      - {name: arm_4_joint, acceleration: 3.0}
      - {name: arm_5_joint, acceleration: 5.0}
      - {name: arm_6_joint, acceleration: 5.0}
      - {name: arm_7_joint, acceleration: 5.0}
    tracking: {at_rest: 0.001, per_speed: 0.002}
    tool_speed: 1.0
    workspace: {lower: [-1.0, -1.2, 0.05], upper: [1.2, 1.2, 2.0]}
    named_targets:
      tucked: [0.15, 0.2, -1.34, -0.2, 1.94, -1.57, 1.37, 0.0]
      extended: [0.15, 1.571, 0.0, 0.0, 0.2, 0.0, 0.0, 0.0]
    start_target: tucked
    safe_target: tucked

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

  - kind: stance
    ground_height: 0.0
    # The casters and the wheels, anticlockwise.
    support_polygon: [[0.1535, 0.102], [0.0, 0.2022], [-0.1895, 0.102], [-0.1895, -0.102], [0.0, -0.2022], [0.1535, -0.102]]

  - kind: base
    wheels: [wheel_left_joint, wheel_right_joint]
    fence: {lower: [-5.0, -5.0], upper: [5.0, 5.0]}
    speed: 0.8
    acceleration: 0.8
    turn_rate: 1.0
    turn_acceleration: 1.5
    command_timeout: 0.25

  # The twin's view of the room.
  - kind: camera
    name: overview
    topic: overview_camera/image_raw/compressed
    position: [1.0, -4.6, 3.6]
    look_at: [1.4, 0.2, 0.3]
    field_of_view: 0.8
    resolution: [640, 480]

  - kind: camera
    name: head
    topic: head_front_camera/rgb/image_raw/compressed
    depth_topic: head_front_camera/depth_registered/image_raw
    info_topic: head_front_camera/rgb/camera_info
    link: xtion_rgb_optical_frame
    position: [0.0, 0.0, 0.0]
    orientation: [0.0, 0.0, 0.0, 1.0]
    field_of_view: 0.86
    resolution: [640, 480]
    # The twin's camera is exactly where this says.
    accuracy: 0.002
