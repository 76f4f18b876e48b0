"""What the tools do to a simulated robot, with the whole stack in the test's own process."""
