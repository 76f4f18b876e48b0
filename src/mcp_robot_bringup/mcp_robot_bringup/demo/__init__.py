"""What the demo shows. It checks everything that it narrates."""
