string cause
int64 ticks  # in which it changed the command
