# Where the sensors must show an object for a task to have succeeded.
string object
string relation  # in, on or at
string[<=1] target
float64[3] position
