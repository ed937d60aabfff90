"""One offline HTML page about a graph, fit to attach to a bug report."""

from .page import render_report

__all__ = ["render_report"]
