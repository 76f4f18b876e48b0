"""Turns a mesh file into convex pieces. The work is done by a worker process, and its result is cached."""
