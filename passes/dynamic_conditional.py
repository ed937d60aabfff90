"""The dynamic-conditional pass."""

from ..graph import Graph
from .base import Kind, NoOptions, Pass, PassResult


def dynamic_conditional(graph: Graph, options: NoOptions) -> PassResult:
    return PassResult(graph)


PASS = Pass("dynamic-conditional", Kind.COMPILE_TIME, "Handles bounded dimensions.", dynamic_conditional)
