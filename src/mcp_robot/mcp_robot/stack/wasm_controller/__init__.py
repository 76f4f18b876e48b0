"""Runs agent-written controllers at 100 Hz, and streams what the filter lets through."""
