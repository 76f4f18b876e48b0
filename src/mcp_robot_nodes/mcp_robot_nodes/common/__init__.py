"""What all nodes share: the lifecycle base, typed endpoints and the converter between contracts and messages."""
