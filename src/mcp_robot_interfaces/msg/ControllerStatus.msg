string controller_id  # the hash of its code and interface; empty if none has run
bool running
int64 tick  # ticks that it has completed
int64 clamped_ticks
Clamp[] clamps
int64 peak_fuel
Timing[<=1] timing
TracePoint[] trace
string command_digest  # SHA-256 of the exact positions that were sent
string[<=1] stop_reason
string[<=1] stop_method  # braked or held; empty if it was replaced
Violation[] violations
int64 stamp_ns
