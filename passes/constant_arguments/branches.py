"""An If or Case whose selector is a constant keeps only the branch that it takes."""

from ...graph import Graph, NDArray, Node
from ...graph.facts import CASE_OPS, IF_OPS
from ..analysis.calls import callees
from .values import infer_values
from ..base import Decision
from ..inlining import Call, inline


def chosen_branch(node: Node, selector: NDArray) -> str:
    """An index out of range takes the last branch. A predicate with axes is true unless empty."""
    branches = [callee.function for callee in callees(node)]
    if node.op in IF_OPS:
        return branches[0 if (selector.size if selector.ndim else selector.item()) else 1]
    index = selector.item()
    return branches[index if 0 <= index < len(branches) else -1]


def keep_chosen_branches(graph: Graph, function: str | None) -> tuple[Graph, list[Decision]]:
    """The branch takes the node's place, so the others need not compile."""
    decisions = []
    while calls := _decided(graph):
        graph, added = inline(graph, calls)
        for name, call in calls.items():
            reason = f"its selector is a constant, so only '{call.function}' is kept, inlined"
            decisions.append(
                Decision(name, reason, True, read=(name,), added=added[name], function=function)
            )
    return graph, decisions


def _decided(graph: Graph) -> dict[str, Call]:
    calls = {}
    for node in graph.nodes_with_op(*IF_OPS, *CASE_OPS):
        selector = infer_values(graph).of(node.inputs[0]).constant
        if selector is not None:
            calls[node.name] = Call(chosen_branch(node, selector), node.inputs[1:])
    return calls
