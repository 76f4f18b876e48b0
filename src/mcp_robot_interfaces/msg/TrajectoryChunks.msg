TrajectoryChunk[] chunks
Violation[] violations  # why the action after the last chunk could not be mapped
