# One motion, grip or pause, still without joint angles.
string kind  # move, grip, travel or wait
string summary
string option  # the planner's choice that it stems from; empty where there was none
int64 step  # the index of its subgoal
Pose[<=1] pose
bool pose_of_held  # the pose is that of the held object, not of the tool
float64[] joint_positions  # with a pose, those from which IK starts
Trajectory[<=1] trajectory  # from another planner, to be used as it is
bool linear
Pose[] via  # that a linear move passes on its way
float64 orientation_tolerance  # along a linear move
float64 speed
float64 slow_by 1.0  # on the duration that the limits allow, where the verifier has asked for that
float64[<=1] tool_speed
float64[<=1] tool_acceleration
float64[<=1] width
float64[<=1] force
float64 seconds
string[<=1] effect  # grasp, regrip, release, push, touch_down or pour
string[<=1] object
string[<=1] target  # of a pour
Placement[<=1] placement
string[] contacts  # objects that it expects to touch; the verifier derives its own
float64[] load_offset  # of a grasp: the object's centre from the line between the pads, along the base's axes
Travel[<=1] travel
string[<=1] group  # the group that is commanded; the first one if empty
