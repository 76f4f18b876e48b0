# In the robot's base frame.
float64[3] position
float64[4] orientation  # x, y, z, w
