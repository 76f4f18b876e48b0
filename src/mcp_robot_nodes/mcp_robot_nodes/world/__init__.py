"""The world node: sensors to snapshots."""
