"""Safety filters, which let a streamed command pass only if the robot can still stop after it."""
