"""The map in which a base or a drone moves, and what it must keep clear of."""
