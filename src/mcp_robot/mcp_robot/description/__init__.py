"""Reads the files that describe a robot and its scene, and makes the model from them."""

import importlib

# Debian's older ruamel.yaml, which rosdep installs, claims the `ruamel` namespace as Python starts, and would hide
# the pinned one from `python -P`. This makes Python look along its path again.
importlib.invalidate_caches()
