"""Runs controllers that an agent wrote: their sandbox, the control loop behind it, and their rehearsal."""
