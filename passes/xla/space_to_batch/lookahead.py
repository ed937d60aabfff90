"""What lies ahead of a convolution, which decides whether and how it starts a chain."""

from collections.abc import Iterator, Mapping
from typing import NamedTuple

from ....analysis.caching import per_graph
from ....graph import Graph, Node
from ....ops import Trait, ops_with

SMALL_CHAIN = 2
"""The most convolutions and matmuls before an opaque op for which a split does not pay."""
_POOL_DISTANCE = 10

_HEAVY_OPS = ops_with(Trait.CONTRACTS)
_RESHAPE_OPS = frozenset({"Reshape", "ExpandDims", "Squeeze"})
_HIDING_POOLS = _HEAVY_OPS | {"Pad", "PadV2", "MirrorPad", "Transpose"}
_OPAQUE_PREFIXES = ("ResizeNearestNeighbor", "ResizeBilinear", "XlaCustomCall")


class Barrier(NamedTuple):
    between: int
    """The convolutions and matmuls on the way to it."""
    name: str


@per_graph
def nearest_opaque_ops(graph: Graph) -> Mapping[str, Barrier]:
    """For each node that leads to an opaque op without passing a reshape."""
    nearest: dict[str, Barrier] = {}
    for node in reversed(graph.order):
        found = []
        for reader in _readers(graph, node):
            if _is_opaque(graph, reader):
                found.append(Barrier(0, reader.name))
            elif reader.name in nearest and reader.op not in _RESHAPE_OPS:
                between, name = nearest[reader.name]
                found.append(Barrier(between + (reader.op in _HEAVY_OPS), name))
        if found:
            nearest[node.name] = min(found)
    return nearest


def next_pool(graph: Graph, start: Node) -> Node | None:
    """The first pool or pool gradient that a depth-first search finds nearby."""
    distances: dict[str, int] = {}
    stack = [(start, 0)]
    while stack:
        node, distance = stack.pop()
        if node.op.startswith(("MaxPool", "AvgPool")):
            return node
        is_open = node is start or node.op not in _HIDING_POOLS
        if is_open and distance < distances.get(node.name, _POOL_DISTANCE):
            distances[node.name] = distance
            stack += ((reader, distance + 1) for reader in reversed(list(_readers(graph, node))))
    return None


def _readers(graph: Graph, node: Node) -> Iterator[Node]:
    """XLA sees one cluster at a time."""
    readers = (graph[edge.target] for edge in graph.consumers(node.name) if not edge.is_control)
    return (reader for reader in readers if reader.cluster == node.cluster)


def _is_opaque(graph: Graph, node: Node) -> bool:
    """Whether XLA would see a custom call."""
    is_unknown = node.facts is None and node.op not in graph.functions
    return is_unknown or node.op.startswith(_OPAQUE_PREFIXES) or "PyFunc" in node.op
