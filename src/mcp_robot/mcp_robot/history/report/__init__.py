"""Reports for people on what was asked and what happened."""
