"""State estimation: what is believed about the objects, the grasp and the space that cameras have seen."""
