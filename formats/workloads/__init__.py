"""Workloads: reading or generating feeds, and choosing what a model is fed and fetched."""
