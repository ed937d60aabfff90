"""The pad-dynamic pass."""

from ..graph import Graph
from .base import Kind, NoOptions, Pass, PassResult


def pad_dynamic(graph: Graph, options: NoOptions) -> PassResult:
    return PassResult(graph)


PASS = Pass("pad-dynamic", Kind.COMPILE_TIME, "Handles bounded dimensions.", pad_dynamic)
