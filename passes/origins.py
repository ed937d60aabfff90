"""Gives the nodes that a pass has made their origin, so that no pass has to."""

from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence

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
    changed = [node for node in after if node is not before.nodes.get(node.name)]
    origins, orphans = {}, {}
    for node in (node for node in changed if not node.origin.nodes):
        if node.name in before:
            origins[node.name] = before[node.name].origin
        elif parent := next(_parents(before, node, subjects.get((function, node.name), "")), None):
            origins[node.name] = Origin.of([parent])
        else:
            orphans[node.name] = node
    if orphans:
        _adopt(orphans, changed, origins)
    edits = [
        after[name].replace(origin=origin)
        for name, origin in origins.items()
        if any(origin) and origin != after[name].origin
    ]
    return after.edited(edits) if edits else after


def _parents(before: Graph, node: Node, subject: str) -> Iterator[Node]:
    """The candidates, best first: its decision's subject, its name scopes, then its inputs."""
    parts = node.name.split("/")
    scopes = ("/".join(parts[:count]) for count in range(len(parts) - 1, 0, -1))
    return (before[name] for name in (subject, *scopes, *node.sources) if name in before)


def _adopt(orphans: dict[str, Node], changed: Sequence[Node], origins: dict[str, Origin]) -> None:
    """Gives each new node that has no parent the origin of the nearest changed node with one."""
    neighbours = defaultdict(list)
    for node in changed:
        for source in node.sources:
            neighbours[node.name].append(source)
            neighbours[source].append(node.name)
    queue = [node for node in changed if node.name not in orphans]
    for node in queue:
        origin = Origin.of([node.replace(origin=origins.get(node.name, node.origin))])
        for name in filter(orphans.__contains__, neighbours[node.name]):
            origins[name] = origin
            queue.append(orphans.pop(name))
