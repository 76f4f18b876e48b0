string plan_id
Request request
Snapshot snapshot
Subgoal[] subgoals
TrajectoryChunk[] chunks
string command_digest
Margin[] margins
