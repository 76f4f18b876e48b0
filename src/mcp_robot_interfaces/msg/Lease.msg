# Leave to stream, for as long as it is renewed.
Controller[<=1] controller  # only when it is claimed
string[<=1] retunes  # the lease of the running controller whose parameters this one changes
Snapshot snapshot
float64 seconds  # for which it holds, from when it was asked for
