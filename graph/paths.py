"""Cycles, paths and ancestors."""

from __future__ import annotations

import weakref
from collections.abc import Iterable
from typing import TYPE_CHECKING

from .graph import Graph

if TYPE_CHECKING:
    import networkx as nx

_digraphs: weakref.WeakKeyDictionary[Graph, nx.DiGraph[str]] = weakref.WeakKeyDictionary()


def digraph(graph: Graph) -> nx.DiGraph[str]:
    """Data, control and back edges between node names. Built once a graph; do not change it."""
    import networkx as nx  # A tenth of a second that the first picture need not wait for.

    if graph not in _digraphs:
        built: nx.DiGraph[str] = nx.DiGraph()
        built.add_nodes_from(graph.nodes)
        built.add_edges_from(
            (source, node.name) for node in graph for source in node.sources if source in graph
        )
        _digraphs[graph] = built
    return _digraphs[graph]


def ancestors(graph: Graph, names: Iterable[str]) -> set[str]:
    """The nodes themselves and all that they depend on, less any that the graph lacks.

    Loading a file needs this, so it does without networkx and the time that its import takes.
    """
    seen = {name for name in names if name in graph}
    pending = list(seen)
    while pending:
        for source in graph.nodes[pending.pop()].sources:
            if source not in seen and source in graph.nodes:
                seen.add(source)
                pending.append(source)
    return seen


def descendants(graph: Graph, names: Iterable[str]) -> set[str]:
    """The nodes themselves and all that depends on them."""
    import networkx as nx

    return {name for layer in nx.bfs_layers(digraph(graph), list(names)) for name in layer}


def shortest_path(graph: Graph, source: str, target: str) -> list[str]:
    """Both ends included; empty if there is no path."""
    import networkx as nx

    try:
        return list(nx.shortest_path(digraph(graph), source, target))
    except nx.NetworkXNoPath:
        return []


def illegal_cycle(graph: Graph) -> list[str]:
    """The nodes of one cycle that has no `NextIteration` back edge; empty if there is none."""
    if len(graph.order) == len(graph):
        return []
    import networkx as nx

    stuck = graph.nodes.keys() - {node.name for node in graph.order}
    view = nx.subgraph_view(
        digraph(graph),
        filter_node=stuck.__contains__,
        filter_edge=lambda source, target: not graph.is_back_edge(source, target),
    )
    return [edge[0] for edge in nx.find_cycle(view)]
