"""Tiers 1 to 4: pure functions from a request and a snapshot to trajectories."""
