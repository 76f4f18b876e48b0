string[] joint_names
float64[] positions
float64[] velocities
Pose tool_pose
float64 gripper_width
float64[<=1] grip_force  # N on each pad
float64[] wrench  # force then torque on the tool, along the base frame's axes; empty without a sensor
string[<=1] held
VehicleState[<=1] vehicle
string[] posture_names  # joints that are not commanded, and are not where the profile's posture has them
float64[] posture_positions
bool squeezing  # the fingers have stopped on something and press on it, whether or not it is held
bool supported  # what the fingers squeeze rests on something: it is where they closed on it, or the wrench has felt it touch down
float64[] commanded  # where a real controller holds the joints; empty if it moves them, or does not say
string[<=1] group  # whose state this is, if the robot has several groups
