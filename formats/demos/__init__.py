"""Demos and their lessons."""
