# What was measured while one chunk ran.
string chunk_id
string status  # succeeded, stopped or failed
Violation[] violations
int64 stamp_ns
RobotState[<=1] state
float64 tracking_error  # largest, rad
int64[<=1] stop_tick  # control period of the chunk in which a stop began
string[<=1] stop_method  # braked or held
bool replanned
string[] unverified  # its effects that no sensor could confirm
