"""The verifier (tier 5), which judges a planned command before it is sent."""
