"""Readers and writers."""

from .graphdef import from_graphdef, to_graphdef
from .loading import load
from .model import Model, Signature
from .programs import Selection, make_program, read_feeds

__all__ = [
    "Model",
    "Selection",
    "Signature",
    "from_graphdef",
    "load",
    "make_program",
    "read_feeds",
    "to_graphdef",
]
