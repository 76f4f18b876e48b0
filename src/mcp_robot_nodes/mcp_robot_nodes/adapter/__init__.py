"""Tier 6: the only node that starts motion. It watches it, stops it and reports what was measured."""
