"""The world node, which turns sensor readings into snapshots."""
