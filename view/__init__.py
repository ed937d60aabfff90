"""Graphs as pictures, diffs and charts. Nothing here needs Dash or a browser."""

from .picture import render_svg
from .state import ViewState
from .subject import Subject

__all__ = ["Subject", "ViewState", "render_svg"]
