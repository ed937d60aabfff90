"""Cluster calls: their signatures, the compile cache, and what a miss leads to."""
