# An object's convex pieces, in the frame of its centre of mass. Each polytope is Base64 of, in little-endian order:
# a uint16 count of corners, three int32 micrometres for each, and three uint16 indices for each triangle.
string[] pieces
string hull  # around all the pieces
float64[] inertia  # 3 by 3, for one kilogram
float64[3] origin  # of its file
string[<=1] cavity  # what it holds of water
float64[3] up  # the direction in which that opens
