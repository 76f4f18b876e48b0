string name
Pose pose
float64 peak_force  # largest force from any one body since the last reset, N
