"""The checks on handling objects. The proofs about the robot's own motion use none of them."""
