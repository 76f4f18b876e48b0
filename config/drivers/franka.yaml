# yaml-language-server: $schema=../schemas/driver.json
# For an FR3 under franka_ros2, with the controllers of franka_fr3_moveit_config. That has no streaming
# controller, so there are no agent-written controllers. docs/reference/files.md explains every key.
format: 1
arm:
  controller: fr3_arm_controller/follow_joint_trajectory
  control_period: 0.001
  # Plain joint_states is a relay at 30 Hz, which goes on when the driver has died.
  joint_states_topic: franka/joint_states
  stop_signals:
    - topic: franka_robot_state_broadcaster/robot_state
      type: franka_msgs/msg/FrankaRobotState
      field: robot_mode
      running: [2]  # ROBOT_MODE_MOVE
gripper:
  # Some releases name this node fr3_gripper.
  controller: franka_gripper/grasp
  action: FrankaGrasp
  joint_states_topic: franka_gripper/joint_states
  reports_only_position: true
  # The hand's weakest grasp is far from gentle, so the verifier is to count on its strongest.
  enforces_force: false
