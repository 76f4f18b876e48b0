# An instruction or structured steps, never both.
string[<=1] instruction
Subgoal[] steps
float64 speed  # fraction of the limits
string[<=1] group  # for each step that names none
int64 repeat 1  # how often all of it is done
