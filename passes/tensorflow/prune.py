"""Keeps what the fetches need, as a session does before it runs a graph."""

from ...graph import Graph
from ...graph.functions import reachable_functions
from ...graph.paths import ancestors
from ...graph.wording import counted
from ..base import Decision, Kind, Pass, PassResult


def prune(graph: Graph) -> PassResult:
    """Drops the nodes that no output or target depends on, and the functions left unused.

    The rest are put in the order in which TensorFlow imports them, if the file has another.
    """
    if not graph.ends:
        return PassResult(graph, (Decision("the graph", "has no fetches, so all of it is kept"),))
    pruned = without_unneeded(_in_import_order(graph))
    decisions = []
    if removed := tuple(name for name in graph.nodes if name not in pruned):
        reason = f"loses {counted(len(removed), 'node')} that no fetch depends on"
        decisions.append(Decision("the graph", reason, applied=True, removed=removed))
    if unused := len(graph.functions) - len(pruned.functions):
        reason = f"loses {counted(unused, 'function')} that nothing calls"
        decisions.append(Decision("the library", reason, applied=True))
    if not decisions:
        decisions.append(Decision("the graph", "has no node that the fetches can spare"))
    return PassResult(pruned, tuple(decisions))


def without_unneeded(graph: Graph) -> Graph:
    """The graph itself if it has no outputs or targets, or if they need all of it."""
    if not graph.ends:
        return graph
    needed = ancestors(graph, graph.ends)
    # A function keeps its arguments, used or not, since its callers pass them.
    nodes = {n.name: n for n in graph if n.name in needed or n.op == "_Arg"}
    called = set(reachable_functions(graph, nodes.values()))
    if len(nodes) == len(graph) and len(called) == len(graph.functions):
        return graph
    functions = {name: function for name, function in graph.functions.items() if name in called}
    return graph.replace(nodes=nodes, functions=functions)


def _in_import_order(graph: Graph) -> Graph:
    nodes = {node.name: node for node in graph.order} | dict(graph.nodes)
    return graph if list(nodes) == list(graph.nodes) else graph.replace(nodes=nodes)


PASS = Pass("prune", Kind.GRAPH, "Keeps only what the fetches need.", lambda graph, _: prune(graph))
