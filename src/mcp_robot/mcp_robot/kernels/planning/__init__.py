"""Kernels of the planner. They prove nothing, as the verifier checks all that they find."""
