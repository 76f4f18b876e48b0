"""The scripts of the demo, which check everything that they narrate."""
