"""Tier 5 and the rules that tier 6 runs by. Nothing here imports from planning."""
