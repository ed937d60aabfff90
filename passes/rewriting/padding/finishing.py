"""Turns a finished walk into a graph."""

from collections.abc import Collection, Sequence

from ....graph import Graph, Node, TensorRef
from ....graph.attributes import KEPT_CHECK
from ....graph.paths import left_unread
from .scope import Padder


def finished_body(scope: Padder, outputs: Sequence[TensorRef]) -> Graph:
    """A cluster or a function's body, rewritten, with an `Assert` for each check."""
    checks = [
        check.as_assert(scope.build.within(check.node), **{KEPT_CHECK: True}).name
        for check in scope.emit.checks.values()
    ]
    graph = scope.graph.edited(scope.build.nodes.values())
    graph = graph.replace(outputs=tuple(outputs), targets=(*graph.targets, *checks))
    return without_leftovers(scope.graph, graph, graph.nodes)


def without_leftovers(before: Graph, after: Graph, candidates: Collection[str]) -> Graph:
    """The graph less those of the candidates that the rewrite left without a reader."""
    were_read = {ref.node for ref in before.outputs}

    def may_go(node: Node) -> bool:
        was_read = node.name in were_read or bool(before.consumers(node.name))
        return node.name in candidates and (was_read or node.name not in before)

    return after.edited(remove=left_unread(after, candidates, may_go))
