# What a certificate stood for, and the state in which it was redeemed.
TrajectoryChunk chunk
Snapshot snapshot
