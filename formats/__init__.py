"""Readers and writers."""

from .loading import load, load_any
from .model import Model, Signature
from .tensorflow.graphdef import from_graphdef
from .tensorflow.serializing import to_graphdef
from .workloads.feeds import read_feeds
from .workloads.programs import (
    Selection,
    make_program,
    needed_inputs,
    opening_graph,
    require_workload,
)

__all__ = [
    "Model",
    "Selection",
    "Signature",
    "from_graphdef",
    "load",
    "load_any",
    "make_program",
    "needed_inputs",
    "opening_graph",
    "read_feeds",
    "require_workload",
    "to_graphdef",
]
