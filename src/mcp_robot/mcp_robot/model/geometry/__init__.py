"""Transforms, shapes and curves, in arithmetic that gives the same bits on every CPU."""
