"""Dependence analysis: what a tensor's shape or value follows from."""
