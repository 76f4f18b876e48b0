"""Tier 0: takes each request through the tiers, one motion at a time, and owns the journal."""
