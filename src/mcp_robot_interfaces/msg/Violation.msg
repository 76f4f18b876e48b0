# One failed check. Here and in every other type, T[<=1] is an optional T.
string code
string message
string[<=1] joint
string[] bodies
float64[<=1] time  # s into the motion
float64[<=1] value
float64[<=1] limit
string[<=1] unit
float64[<=1] slow_by  # taking this many times as long would cure it
