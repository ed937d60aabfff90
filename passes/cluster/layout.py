"""Lays a graph out as the cycle graph that TensorFlow would build for it."""

from collections.abc import Iterator, Mapping

from ...graph import Graph
from ...graph.facts import ENTER_OPS, EXIT_OPS, NEXT_ITERATION_OPS
from ..analysis.frames import infer_frames
from .cycles import CycleGraph

_SOURCE, _SINK = "^source", "^sink"
"""TensorFlow's two extra nodes, under names that no node can have."""


def cycle_graph(graph: Graph) -> tuple[CycleGraph, Mapping[str, int]] | None:
    """The cycle graph and each node's vertex, or None if a loop feeds itself from outside.

    Seen from outside, a whole loop is one extra vertex, so that no cluster can wrap around it.
    """
    view = infer_frames(graph)
    names = (_SOURCE, _SINK, *(node.name for node in graph.order))
    vertices = {name: vertex for vertex, name in enumerate(names)}
    enters = {node.name for node in graph.nodes_with_op(*ENTER_OPS)}
    exits = {node.name for node in graph.nodes_with_op(*EXIT_OPS)}
    back = {node.name for node in graph.nodes_with_op(*NEXT_ITERATION_OPS)}
    loops: dict[str, int] = {}

    def loop_vertex(name: str) -> int:
        return loops.setdefault(view.frames(name)[-1], len(vertices) + len(loops))

    cycles = CycleGraph(len(vertices) + view.num_frames)
    for source, target in _edges(graph):
        if source in vertices and (source not in back or target in enters):
            head = loop_vertex(target) if target in enters else vertices[target]
            tail = loop_vertex(source) if source in exits else vertices[source]
            if not cycles.insert(tail, head):
                return None
    return cycles, vertices


def _edges(graph: Graph) -> Iterator[tuple[str, str]]:
    """In the order in which importing the graph creates them."""
    yield _SOURCE, _SINK
    consumed = set()
    for node in graph.order:
        for source in node.sources:
            consumed.add(source)
            yield source, node.name
    for node in graph.order:
        if not node.inputs and not node.controls:
            yield _SOURCE, node.name
        if node.name not in consumed:
            yield node.name, _SINK
