"""Monitors, which watch a moving robot for anything that its proof assumed would not happen."""
