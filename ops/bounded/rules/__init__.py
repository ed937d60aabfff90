"""Padding rules, by family."""
