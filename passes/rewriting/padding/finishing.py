"""Turns a finished walk into a graph."""

from __future__ import annotations

from collections.abc import Iterable, Sequence

from ....graph import Graph, Node, TensorRef
from ....graph.attributes import KEPT_CHECK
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


def without_leftovers(before: Graph, after: Graph, candidates: Iterable[str]) -> Graph:
    """Drops those of the candidates that the rewrite left without a reader."""
    wanted = set(after.ends)

    def is_optional(node: Node) -> bool:
        if node.name in wanted or node.op == "_Arg" or not node.facts or node.facts.is_stateful:
            return False
        was_output = any(ref.node == node.name for ref in before.outputs)
        return node.name not in before or was_output or bool(before.consumers(node.name))

    readers = {name: len(after.consumers(name)) for name in candidates if is_optional(after[name])}
    unread = [name for name, count in readers.items() if not count]
    for name in unread:
        for source in after[name].sources:
            if source in readers:
                readers[source] -= 1
                if not readers[source]:
                    unread.append(source)
    return after.edited(remove=unread)
