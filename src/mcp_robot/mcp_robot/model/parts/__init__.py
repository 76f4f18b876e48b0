"""The parts of a robot, as its profile and its driver's file give them."""
