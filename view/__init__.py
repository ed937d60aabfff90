"""Graphs as pictures, diffs and charts. Nothing here needs Dash or a browser."""

from .picture import render_svg
from .scene.subject import Subject
from .state import ViewState

__all__ = ["Subject", "ViewState", "render_svg"]
