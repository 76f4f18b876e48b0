"""The checks of a base or a drone."""
