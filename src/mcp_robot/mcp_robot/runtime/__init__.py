"""What makes runs repeatable (hashes, ids, the clock and random numbers), and the helper for worker processes."""
