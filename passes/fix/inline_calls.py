"""Inlines the calls in clusters, so that the other rewrites reach the ops inside them."""

from collections.abc import Collection

from ...analysis.frames import infer_frames
from ...graph import Graph, Node
from ...graph.attributes import COMPILE
from ..base import Decision, Kind, Pass, PassResult
from ..rewriting.inlining import inline, plain_calls, without_unused_functions
from ..tensorflow.cluster.candidates import asks_to_compile


def inline_calls(graph: Graph, clusters: Collection[str]) -> tuple[Graph, list[Decision]]:
    """The nodes of a call with `jit_compile=True` go on asking to be compiled."""
    decisions = []
    while calls := {n: c for n, c in plain_calls(graph).items() if graph[n].cluster in clusters}:
        flat, added = inline(graph, calls)
        members: list[Node] = []
        for name, call in calls.items():
            node = graph[name]
            # A body's constants would otherwise fall out of the call's loop.
            in_frame = infer_frames(graph).is_in_frame(name)
            arguments = (item for item in added[name] if set(flat[item].inputs) & set(node.inputs))
            anchors = (next(arguments),) if in_frame and node.inputs else node.controls
            marks = {COMPILE: True} if asks_to_compile(graph, node) else {}
            copies = (flat[item].with_attrs(marks) for item in (name, *added[name]))
            members += (_member(copy, node, anchors) for copy in copies)
            reason = f"its function '{call.function}' is inlined, and stays in the cluster"
            decisions.append(Decision(name, reason, True, (name,), added=added[name]))
        graph = flat.edited(members)
    return graph, decisions


def _member(node: Node, call: Node, anchors: tuple[str, ...]) -> Node:
    anchored = node if node.sources else node.replace(controls=anchors)
    return anchored.with_cluster(call.cluster)


def _run(graph: Graph) -> PassResult:
    flat, decisions = inline_calls(graph, graph.clusters)
    if not decisions:
        return PassResult(graph, (Decision("the graph", "has no call inside a cluster"),))
    return PassResult(without_unused_functions(flat), tuple(decisions))


PASS = Pass(
    "inline-calls",
    Kind.GRAPH,
    "Inlines each call inside a cluster, those with jit_compile=True too.",
    lambda graph, _: _run(graph),
)
