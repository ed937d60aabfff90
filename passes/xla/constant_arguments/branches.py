"""An If or Case whose selector is a constant keeps only the branch that it takes."""

from ....graph import Graph, NDArray, Node
from ....graph.facts import CONDITIONAL_OPS
from ....graph.functions import callees, taken_branch
from ...base import Decision
from ...rewriting.inlining import PlainCall, inline
from .queries import Queries


def chosen_branch(node: Node, selector: NDArray) -> str:
    """The function that an If or a Case runs."""
    return callees(node)[taken_branch(node, selector, len(callees(node)))].function


def keep_chosen_branches(graph: Graph, function: str | None) -> tuple[Queries, list[Decision]]:
    """The branch takes the node's place, so the others need not compile."""
    queries, decisions = Queries(graph), []
    while calls := _decided(queries):
        graph, added = inline(queries.graph, calls)
        queries = Queries(graph)
        for name, call in calls.items():
            reason = f"its selector is a constant, so only '{call.function}' is kept, inlined"
            decisions.append(
                Decision(name, reason, True, read=(name,), added=added[name], function=function)
            )
    return queries, decisions


def _decided(queries: Queries) -> dict[str, PlainCall]:
    calls = {}
    for node in queries.graph.nodes_with_op(*CONDITIONAL_OPS):
        if selector := queries.constant(node.inputs[0]):
            calls[node.name] = PlainCall(chosen_branch(node, selector.array), node.inputs[1:])
    return calls
