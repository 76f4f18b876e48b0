string plan_id
Request request
Snapshot snapshot
Subgoal[] subgoals
TrajectoryChunk[] chunks
string command_digest
Margin[] margins
bool reproducible  # the same inputs would give the same bytes
Subgoal[] later  # that are planned once this plan is done
