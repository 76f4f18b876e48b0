"""What makes runs repeatable: hashes, ids, clock, random numbers and the journal."""
