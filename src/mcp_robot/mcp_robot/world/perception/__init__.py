"""From pictures to points, objects and obstacles. Its results enter a snapshot, so it need not repeat bit for bit."""

import cv2

# Its pool would take the other core from the control loop.
cv2.setNumThreads(1)
