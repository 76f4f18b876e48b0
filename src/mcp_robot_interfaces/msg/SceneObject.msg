string name
string shape  # box, cylinder, sphere or mesh
float64[] size  # [x, y, z], [height, radius], [radius], or the box around a mesh
Pose pose  # of its centre of mass
float64[<=1] wall  # makes a box or a cylinder an open-topped container with walls this thick
bool graspable
bool pushable
bool touchable
float64 mass
float64 friction
float64[<=1] max_force
bool added_by_agent
bool keep_out  # a zone, and no solid thing
Mesh[<=1] mesh
float64[<=1] max_tilt  # while it is held
bool measured  # its pose comes from a sensor, and not from a prediction or a declaration
bool weighed  # its mass comes from the wrench
bool top_seen  # depth has shown a level top where it is believed to have one
bool missing  # depth has shown that it is not at this pose, and has not found it elsewhere
