# Space in which a depth camera has seen something that is neither the robot nor one of the operator's objects.
string[<=1] under  # the agent's graspable object that it lies in
float64[] boxes  # along the base's axes; for each, the lower and then the upper corner
bool unseen  # instead, space that no camera has seen into, and in which something could stand
