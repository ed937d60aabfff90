"""Cycles, paths and ancestors.

The searches walk the graph itself, since a copy in networkx takes more memory than it does.
"""

from collections import deque
from collections.abc import Callable, Iterable, Iterator

from .facts import PLACEHOLDER_OPS
from .graph import Graph
from .node import Node


def ancestors(graph: Graph, names: Iterable[str]) -> set[str]:
    """The nodes themselves and all that they depend on, less any that the graph lacks."""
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
    return {name for name, _ in _spreading(graph, names)}


def shortest_path(graph: Graph, source: str, target: str) -> list[str]:
    """The nodes from one to another, both included; none if there is no path."""
    earlier = dict(_spreading(graph, [source]))
    path = [target] if target in earlier else []
    while path and (before := earlier[path[-1]]) is not None:
        path.append(before)
    return path[::-1]


def _spreading(graph: Graph, starts: Iterable[str]) -> Iterator[tuple[str, str | None]]:
    """Each node that the starts lead to, nearest first, with the one before it."""
    seen = set(starts)
    queue = deque(seen)
    yield from ((name, None) for name in queue)
    while queue:
        for source, _, target, _ in graph.consumers(queue.popleft()):
            if target not in seen:
                seen.add(target)
                queue.append(target)
                yield target, source


def illegal_cycle(graph: Graph) -> list[str]:
    """The nodes of one cycle that has no `NextIteration` back edge; empty if there is none."""
    if len(graph.order) == len(graph):
        return []
    import networkx as nx  # A tenth of a second that the first picture need not wait for.

    ordered = {node.name for node in graph.order}
    stuck = {node.name: node for node in graph if node.name not in ordered}
    edges: nx.DiGraph[str] = nx.DiGraph()
    edges.add_nodes_from(stuck)
    edges.add_edges_from(
        (source, name)
        for name, node in stuck.items()
        for source in node.sources
        if source in stuck and not graph.is_back_edge(source, name)
    )
    return [edge[0] for edge in nx.find_cycle(edges)]


def left_unread(graph: Graph, names: Iterable[str], may_go: Callable[[Node], bool]) -> set[str]:
    """The named nodes that nothing reads, then what only they read, and so on."""
    kept, todo, readers = set(graph.ends), list(names), dict[str, int]()
    gone: set[str] = set()
    while todo:
        node = graph[todo.pop()]
        count = readers.setdefault(node.name, len(graph.consumers(node.name)))
        is_pure = node.facts and not node.facts.is_stateful and node.op not in PLACEHOLDER_OPS
        if not (count or node.name in gone or node.name in kept) and is_pure and may_go(node):
            gone.add(node.name)
            for source in node.sources:
                readers[source] = readers.get(source, len(graph.consumers(source))) - 1
            todo += node.sources
    return gone
