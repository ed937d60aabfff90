"""Replaces a hub's edges by chips on its neighbours.

Its long edges would cost more to lay out than all the rest, and hide the rest too.
"""

from collections import Counter

from ..graph import Graph
from .outline import Item, Link, Outline

_MOST_LINES = {"node": 14, "group": 5, "control": 3, "weights": 1}
"""How many links of each sort may meet at one side of an item before they become chips."""
_VARIABLE_OPS = frozenset({"Variable", "VariableV2", "VarHandleOp"})


def turn_hubs_into_chips(outline: Outline) -> None:
    """A hub keeps the line to its nearest neighbour, and any card its only line in or out."""
    hierarchy = outline.hierarchy
    graph = hierarchy.excerpt.union.graph
    links = [link for link in outline.links if link.kind != "back"]
    leaving = Counter(link.source for link in links)
    entering = Counter(link.target for link in links)
    sorts = {link: _sort(link, graph) for link in links}
    leaving_by_sort = Counter((link.source, sort) for link, sort in sorts.items())
    entering_by_sort = Counter((link.target, sort) for link, sort in sorts.items())

    def is_crowded(hub: Item, total: int, alike: int, sort: str | None) -> bool:
        most = _MOST_LINES["group" if hub.group else "node"]
        return total > most or (sort is not None and alike > _MOST_LINES[sort])

    from_hubs = [
        link
        for link, sort in sorts.items()
        if is_crowded(link.source, leaving[link.source], leaving_by_sort[link.source, sort], sort)
    ]
    to_hubs = [
        link
        for link, sort in sorts.items()
        if sort != "weights"
        and is_crowded(
            link.target, entering[link.target], entering_by_sort[link.target, sort], sort
        )
    ]

    from_hubs.sort(key=lambda link: -hierarchy.place(link.target.content))
    to_hubs.sort(key=lambda link: hierarchy.place(link.source.content))
    nearest = {
        *{link.source: link for link in from_hubs}.values(),
        *{link.target: link for link in to_hubs}.values(),
    }
    bearers = [(link, link.target) for link in from_hubs] + [(k, k.source) for k in to_hubs]
    for link, bearer in bearers:
        is_needed = link in nearest or entering[link.target] == 1 or leaving[link.source] == 1
        if not (is_needed or link.is_chip):
            link.is_chip = True
            bearer.chips.append(link)
            leaving[link.source] -= 1
            entering[link.target] -= 1


def _sort(link: Link, graph: Graph) -> str | None:
    if link.kind == "control":
        return "control"
    is_shared_weights = link.source.group and all(_is_weight(w.source, graph) for w in link.wires)
    return "weights" if is_shared_weights else None


def _is_weight(name: str, graph: Graph) -> bool:
    node = graph[name]
    if node.op in ("Identity", "ReadVariableOp") and node.inputs:
        node = graph.nodes.get(node.inputs[0].node, node)
    return node.op in _VARIABLE_OPS
