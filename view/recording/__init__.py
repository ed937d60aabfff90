"""A recording as one HTML page, which is both served and written as a report."""

from .page import render_recording, render_timeline

__all__ = ["render_recording", "render_timeline"]
