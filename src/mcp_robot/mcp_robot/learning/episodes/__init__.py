"""Records one MCAP file for each run. docs/learning.md describes the format."""
