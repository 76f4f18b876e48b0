string state  # disarmed, idle, moving, controller or estopped
string[<=1] reason  # why it is disarmed or estopped
string[<=1] owner  # who asked for the running motion
string[<=1] run_id
int64 stamp_ns  # of the robot's newest state
RunResult[<=1] last_result
Question[<=1] question  # nothing more moves until a person has answered it
string[] warnings  # about the journal
