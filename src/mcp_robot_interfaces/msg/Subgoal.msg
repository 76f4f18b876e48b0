# One skill with its arguments. Which of them count depends on the skill.
string skill
string[<=1] object
string[<=1] relation
string[<=1] target
float64[] position
float64[] orientation
float64[] direction
float64[<=1] distance
string[] joint_names
float64[] joint_positions
float64[<=1] width
float64[<=1] force
float64[<=1] seconds
Trajectory[<=1] trajectory
bool linear
bool gently
Policy[<=1] policy
float64[<=1] yaw
float64[<=1] altitude
float64[] approach
Pose[<=1] grasp
float64[<=1] lift
bool upright
float64 orientation_tolerance
# A JSON object with those arguments of a plug-in's skill that have no field above.
string arguments
string[<=1] group  # the arm that does it; needed only where several could
