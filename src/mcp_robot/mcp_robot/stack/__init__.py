"""What each node does, with no ROS. A host runs each of these components as a lifecycle node, or all in one process."""
