"""Keeps what the fetches need, as a session does before it runs a graph."""

from ..graph import Graph
from ..graph.wording import counted
from .analysis.calls import reachable_functions
from .base import Decision, Kind, Pass, PassResult


def prune(graph: Graph) -> PassResult:
    """Drops the nodes that no output or target depends on, and the functions left unused."""
    if not graph.outputs and not graph.targets:
        return PassResult(graph, (Decision("the graph", "has no fetches, so all of it is kept"),))
    needed = needed_nodes(graph)
    nodes = {name: node for name, node in graph.nodes.items() if name in needed}
    called = set(reachable_functions(graph, nodes.values()))
    functions = {name: function for name, function in graph.functions.items() if name in called}

    decisions = []
    if removed := tuple(name for name in graph.nodes if name not in needed):
        reason = f"loses {counted(len(removed), 'node')} that no fetch depends on"
        decisions.append(Decision("the graph", reason, applied=True, removed=removed))
    if unused := len(graph.functions) - len(functions):
        reason = f"loses {counted(unused, 'function')} that nothing calls"
        decisions.append(Decision("the library", reason, applied=True))
    if not decisions:
        return PassResult(graph, (Decision("the graph", "has no node that the fetches can spare"),))
    library = functions if unused else graph.functions
    return PassResult(graph.replace(nodes=nodes, functions=library), tuple(decisions))


def needed_nodes(graph: Graph) -> set[str]:
    """The outputs and targets, and all that they depend on."""
    needed = {*(ref.node for ref in graph.outputs), *graph.targets}
    pending = list(needed)
    while pending:
        if node := graph.nodes.get(pending.pop()):
            fresh = set(node.sources) - needed
            needed |= fresh
            pending += fresh
    return needed


PASS = Pass("prune", Kind.GRAPH, "Keeps only what the fetches need.", lambda graph, _: prune(graph))
