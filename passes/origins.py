"""Gives the nodes that a pass has made their origin, so that no pass has to."""

from collections.abc import Iterator, Mapping

from ..graph import Graph, Node
from ..graph.node import Origin
from .base import PassResult


def with_origins(before: Graph, result: PassResult) -> Graph:
    """The pass's graph, with an origin on each node that is new or has taken another's name."""
    subjects = {
        (decision.function, name): decision.subject
        for decision in result.decisions
        for name in decision.added
    }
    graph = _traced(before, result.graph, subjects, None)
    changed = (f for name, f in graph.functions.items() if f is not before.functions.get(name))
    functions = [
        f.replace(body=_traced(before.functions[f.name].body, f.body, subjects, f.name))
        for f in changed
        if f.name in before.functions
    ]
    return graph.with_functions(functions) if functions else graph


def _traced(
    before: Graph,
    after: Graph,
    subjects: Mapping[tuple[str | None, str], str],
    function: str | None,
) -> Graph:
    edits = []
    for node in (node for node in after if node is not before.nodes.get(node.name)):
        if node.name in before:
            origin = before[node.name].origin
        else:
            parents = _parents(before, node, subjects.get((function, node.name), ""))
            origin = Origin.of([parent] if (parent := next(parents, None)) else [])
        if origin != node.origin and any(origin) and not node.origin.nodes:
            edits.append(node.replace(origin=origin))
    return after.edited(edits) if edits else after


def _parents(before: Graph, node: Node, subject: str) -> Iterator[Node]:
    """The candidates, best first: its decision's subject, its name scopes, then its inputs."""
    parts = node.name.split("/")
    scopes = ("/".join(parts[:count]) for count in range(len(parts) - 1, 0, -1))
    return (before[name] for name in (subject, *scopes, *node.sources) if name in before)
