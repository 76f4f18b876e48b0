# An action with the exact command that carries it out.
string chunk_id
ActionChunk action
Trajectory[<=1] trajectory
float64 duration
