"""Tier 6 owns the robot, and carries out what the verifier has certified."""
