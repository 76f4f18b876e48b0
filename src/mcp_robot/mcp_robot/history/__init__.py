"""The journal of plans and runs, and the replays and reports that are made from it."""
