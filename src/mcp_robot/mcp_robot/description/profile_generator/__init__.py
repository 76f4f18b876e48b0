"""Drafts a profile from a URDF."""
