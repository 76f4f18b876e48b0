# Space in which a depth camera has seen something that is neither the robot nor one of the operator's objects.
string[<=1] under  # the agent's object that it lies in; with `unseen`, the surface over which the hand may enter it slowly
float64[] boxes  # along the base's axes; for each, the lower and then the upper corner
bool unseen  # instead, space that no camera has seen into, and in which something could stand
