"""Symbolic sizes: integer expressions, their bounds, and how they are written into a graph."""
