"""What every node shares: the lifecycle, endpoints, conversion of messages, and executors."""
