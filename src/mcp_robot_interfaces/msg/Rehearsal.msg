# What a controller did to a model of the robot.
int64 ticks
float64[] lowest  # of each joint
float64[] highest
float64[3] tool_lowest
float64[3] tool_highest
float64 peak_force  # N
Clamp[] clamps
int64 peak_fuel  # of one tick
int64[<=1] estop_tick  # in which it asked for the emergency stop
Violation[] violations  # not empty: it may not run
string[<=1] lease_id
