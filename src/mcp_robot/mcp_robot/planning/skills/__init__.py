"""The skills, with one module per family. A skill yields its options, best first."""
