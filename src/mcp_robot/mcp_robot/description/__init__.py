"""Reads the files that describe a robot and its scene, and makes the model from them."""
