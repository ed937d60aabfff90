"""Applies the padding rules to a graph. `pad-dynamic` and `bound-shapes` share all of this."""

from ....analysis.dependence.constant_operands import KnownBody
from ....analysis.values import ValueInference
from ....graph import Graph
from .control_flow import FunctionPadder
from .library import Library
from .scope import Padder

ON_HOST = "_jitscope_on_host"
"""On the `Slice` that gives an output its run-time size, which compiled code cannot do."""


def pad_cluster(graph: Graph) -> Padder:
    """Follows a cluster, or a function's body, whose arguments declare their shapes."""
    scope = FunctionPadder(graph, Library(graph))
    scope.sites = (KnownBody(graph, scope.is_known),)
    return scope.visit_all(graph.order)


def infer_values(graph: Graph) -> ValueInference:
    """Value inference that knows the sizes of bounded dimensions, and looks into functions."""
    return pad_cluster(graph).values
