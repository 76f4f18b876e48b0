"""Tier 5: judges a planned command before it is sent."""
