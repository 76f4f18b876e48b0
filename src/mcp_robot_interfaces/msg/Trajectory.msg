# Flat, point after point, which is several times cheaper to send than trajectory_msgs.
string[] joint_names
float64[] times
float64[] positions
float64[] velocities  # may be empty only in a request
float64[] accelerations  # empty: cubic segments; else quintic
