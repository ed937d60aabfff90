"""The order in which TensorFlow's analyses visit nodes. `Graph.order` is the other one."""

from ..graph import Graph, Node
from ..graph.facts import NEXT_ITERATION_OPS
from .caching import per_graph


@per_graph
def post_order(graph: Graph) -> tuple[Node, ...]:
    """Consumers before producers, back edges aside.

    The search is depth-first and tries consumers in descending name order. Nodes that no source
    leads to, which only a broken graph has, come last.
    """
    nodes = graph.nodes
    if graph.original is not graph:
        return tuple(nodes[node.name] for node in post_order(graph.original))
    consumers: dict[str, list[str]] = {name: [] for name in sorted(nodes)}
    roots: list[str] = []
    for name in consumers:
        sources = nodes[name].sources
        if not sources:
            roots.append(name)
        for source in sources:
            if source in nodes and nodes[source].op not in NEXT_ITERATION_OPS:
                consumers[source].append(name)

    ordered = []
    stack: list[str | Node] = [*consumers, *roots]
    while stack:
        item = stack.pop()
        if isinstance(item, Node):
            ordered.append(item)
        elif item in consumers:
            stack.append(nodes[item])
            stack += consumers.pop(item)
    return tuple(ordered)
