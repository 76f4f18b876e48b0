"""One module per family of skills. A skill yields its options, best first."""
