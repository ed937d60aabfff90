"""Inlines a cluster's calls, so that buckets reach the ops inside and checks reach the host."""

from collections.abc import Collection

from ...graph import Graph, Node
from ..analysis.frames import infer_frames
from ..base import Decision
from ..inlining import inline, plain_calls


def inline_calls(graph: Graph, clusters: Collection[str]) -> tuple[Graph, list[Decision]]:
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
            members += (_member(flat[item], node, anchors) for item in (name, *added[name]))
            reason = f"its function '{call.function}' is inlined, to be bounded with the cluster"
            decisions.append(Decision(name, reason, True, (name,), added=added[name]))
        graph = flat.edited(members)
    return graph, decisions


def _member(node: Node, call: Node, anchors: tuple[str, ...]) -> Node:
    anchored = node if node.sources else node.replace(controls=anchors)
    return anchored.with_cluster(call.cluster)
