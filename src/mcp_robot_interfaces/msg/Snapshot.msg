# Everything that the tiers may know of the world.
string id  # hash of robot and objects
int64 stamp_ns
RobotState robot
SceneObject[] objects
