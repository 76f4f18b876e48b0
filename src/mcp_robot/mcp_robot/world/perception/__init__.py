"""Turns images into points, objects and obstacles. The results enter a snapshot, so need not repeat bit for bit."""

import cv2

# OpenCV's thread pool would take the other core from the control loop.
cv2.setNumThreads(1)
