"""A line of the user's code, with the lines around it."""

from dash import html

from ...formats import Model
from ...formats.source_code import code_around
from ...graph.node import SourceLine
from ..documents.access import opens_paths
from .elements import Child


def source_view(source: SourceLine | None, model: Model) -> Child:
    """A shared server shows only the lines that came with the model."""
    if source is None:
        return None
    lines = [
        (html.Mark if number == source.line else html.Span)(f"{number:>4}  {text}\n")
        for number, text in code_around(source, model.code, opens_paths()).items()
    ]
    caption = f"{source}, in {source.function}" if source.function else str(source)
    parts = [html.Figcaption(caption), html.Pre(lines) if lines else None]
    return html.Figure(parts, className="source")
