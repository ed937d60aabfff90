"""Lays a graph out as the cycle graph that TensorFlow would build for it.

The order in which TensorFlow made the nodes and edges decides between maximal partitions. It
differs between a graph that was only imported and one that a session has prepared for a call.
"""

from collections.abc import Iterator, Mapping, Sequence

from ....analysis.frames import infer_frames
from ....graph import Graph, Node
from ....graph.facts import ENTER_OPS, EXIT_OPS, NEXT_ITERATION_OPS
from ..clone_constants import is_clone
from .cycles import CycleGraph

_SOURCE, _SINK = "^source", "^sink"
"""TensorFlow's two extra nodes, under names that no node can have."""


def cycle_graph(graph: Graph, as_session: bool) -> tuple[CycleGraph, Mapping[str, int]] | None:
    """The cycle graph and each node's vertex, or None if a loop feeds itself from outside.

    Seen from outside, a whole loop is one extra vertex, so that no cluster can wrap around it.
    """
    batches = _session_batches(graph) if as_session else [graph.order]
    names = (_SOURCE, _SINK, *(node.name for batch in batches for node in batch))
    vertices = {name: vertex for vertex, name in enumerate(names)}
    enters = {node.name for node in graph.nodes_with_op(*ENTER_OPS)}
    exits = {node.name for node in graph.nodes_with_op(*EXIT_OPS)}
    back = {node.name for node in graph.nodes_with_op(*NEXT_ITERATION_OPS)}
    view = infer_frames(graph)
    loops: dict[str, int] = {}

    def loop_vertex(name: str) -> int:
        return loops.setdefault(view.frames(name)[-1], len(vertices) + len(loops))

    cycles = CycleGraph(len(vertices) + view.num_frames)
    for source, target in _edges(graph, batches):
        if source not in back or target in enters:
            head = loop_vertex(target) if target in enters else vertices[target]
            tail = loop_vertex(source) if source in exits else vertices[source]
            if not cycles.insert(tail, head):
                return None
    return cycles, vertices


def _session_batches(graph: Graph) -> list[Sequence[Node]]:
    """A session puts new nodes in the place of the feeds, adds the fetches, and then clones."""
    feeds = sorted(graph.nodes_with_op("Placeholder", "PlaceholderV2"), key=lambda n: f"{n.name}:0")
    fetches = [
        Node(f"^fetch {ref}", "_Retval", (ref,)) for ref in sorted({*graph.outputs}, key=str)
    ]
    clones = [node for node in graph if is_clone(node)]
    late = {node.name for node in (*feeds, *clones)}
    first = [node for node in graph if node.name not in late]
    return [first, *([node] for node in (*feeds, *fetches, *clones))]


def _edges(graph: Graph, batches: Sequence[Sequence[Node]]) -> Iterator[tuple[str, str]]:
    """An edge is made with the later of its ends. Each batch is then tied to SOURCE and SINK."""
    yield _SOURCE, _SINK
    consumed = {source for node in graph for source in node.sources}
    made: set[str] = set()
    waiting: dict[str, list[str]] = {}
    for batch in batches:
        for node in batch:
            made.add(node.name)
            for source in node.sources:
                if source in made:
                    yield source, node.name
                else:
                    waiting.setdefault(source, []).append(node.name)
            for target in waiting.pop(node.name, ()):
                yield node.name, target
        for node in batch:
            if not node.inputs and not node.controls:
                yield _SOURCE, node.name
            if node.name not in consumed:
                yield node.name, _SINK
