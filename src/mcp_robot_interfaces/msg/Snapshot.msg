# Everything that the tiers may know of the world.
string id  # hash of robot, objects and clutter
int64 stamp_ns
RobotState robot
SceneObject[] objects
Clutter[] clutter
RobotState[] others  # the states of the other groups
Attachment[] attachments  # what those hold, once that has been taken out of `objects`
