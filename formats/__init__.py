"""Readers and writers."""

from .feeds import read_feeds
from .graphdef import from_graphdef
from .loading import load
from .model import Model, Signature
from .programs import Selection, make_program, needed_inputs, opening_graph, require_workload
from .serializing import to_graphdef

__all__ = [
    "Model",
    "Selection",
    "Signature",
    "from_graphdef",
    "load",
    "make_program",
    "needed_inputs",
    "opening_graph",
    "read_feeds",
    "require_workload",
    "to_graphdef",
]
