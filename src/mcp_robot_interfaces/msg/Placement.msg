# Where the sensors must show an object for a task to have succeeded.
string object
string relation  # in, on, at, or poured into
string[<=1] target
float64[3] position  # of its centre
bool is_exact  # the request gave that position
float64[] orientation  # if the request gave one
bool any_yaw  # only its tilt counts
string[] contents  # what was to be poured out of it
