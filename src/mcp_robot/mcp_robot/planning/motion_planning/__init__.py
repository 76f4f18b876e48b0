"""The parts of the built-in mapper: IK, paths and timing."""
