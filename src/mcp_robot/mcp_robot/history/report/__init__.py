"""What was asked and what happened, for people to read."""
