string name
Pose pose
float64 peak_force  # largest force from any one body since the last reset, N
float64 robot_force  # normal force with which the robot presses on it now, N
