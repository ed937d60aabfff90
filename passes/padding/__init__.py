"""Applies the padding rules to a graph. `pad-dynamic` and `bound-shapes` share all of this."""

from ...graph import Graph
from ..analysis.values import Values
from .scope import Scope

ON_HOST = "_jitscope_on_host"
"""On the `Slice` that gives an output its run-time size, which compiled code cannot do."""


def pad_cluster(graph: Graph) -> Scope:
    """Follows a cluster, or a function's body, whose arguments declare their shapes."""
    return Scope.outermost(graph).visit_all(graph.order)


def infer_values(graph: Graph) -> Values:
    """Value inference that knows the sizes of bounded dimensions, and looks into functions."""
    return pad_cluster(graph).values
