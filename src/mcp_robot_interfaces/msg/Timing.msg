# Wall seconds, over the most recent ticks.
float64 work_median  # sandbox and filter
float64 work_p99
float64 period_error_p99
int64 overruns  # since the start
bool realtime  # whether the loop got real-time scheduling
