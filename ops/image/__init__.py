"""Ops on images and detection boxes."""
