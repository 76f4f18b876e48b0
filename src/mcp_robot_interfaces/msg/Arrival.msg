# A request's place in the order of requests. A stop voids every motion that is not known to come after it.
string stream  # requests with the same one, unless it is empty, were sent in the order of their positions
int64 position
int64 earliest_ns  # it was not sent before this time, by this machine's CLOCK_MONOTONIC
