int64 tick
Pose tool_pose
float64[] force  # on the tool, along the base's axes; empty without a sensor
float64[] metrics  # the finite ones that the controller emitted in this tick
