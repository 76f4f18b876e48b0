"""Seeded controllers, benign and hostile, run through the filter with no rehearsal and judged by the simulator."""
