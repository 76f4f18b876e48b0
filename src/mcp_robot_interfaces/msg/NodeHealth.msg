# A node's heartbeat.
string name
int64 pid
string state  # a lifecycle state, or starting, or lost
string[<=1] fault
