"""Puts a function's body in the place of the node that runs it, inside a cluster.

Nothing is dead in a cluster, so an inlined body needs none of the guards that it gets beside
`Switch` and `Merge`.
"""

from collections.abc import Mapping
from dataclasses import dataclass

from ...graph import Builder, Graph, JitscopeError, Node, TensorRef
from ...graph.facts import CALL_OPS
from ...graph.functions import is_call, reachable_functions
from ...graph.inlining import copy_body


@dataclass(frozen=True, slots=True)
class PlainCall:
    """A function, and the tensors that a node hands to it."""

    function: str
    inputs: tuple[TensorRef, ...]


def plain_calls(graph: Graph) -> dict[str, PlainCall]:
    """By node: the calls that always run exactly one function, once."""
    return {
        node.name: PlainCall(node.attr("f").name if node.op in CALL_OPS else node.op, node.inputs)
        for node in graph
        if is_call(graph, node)
    }


def inline(
    graph: Graph, calls: Mapping[str, PlainCall]
) -> tuple[Graph, dict[str, tuple[str, ...]]]:
    """The new graph, and the nodes that each call became.

    A call's node stays as an `IdentityN` of the results, so its readers need no change.
    """
    build = Builder(graph)
    added = {name: _inline_call(build, graph[name], call) for name, call in calls.items()}
    return graph.edited(build.nodes.values()), added


def without_unused_functions(graph: Graph) -> Graph:
    used = set(reachable_functions(graph, graph))
    if used >= graph.functions.keys():
        return graph
    return graph.replace(functions={n: f for n, f in graph.functions.items() if n in used})


def refuse_recursion(graph: Graph, node: Node, function: str) -> None:
    if function in reachable_functions(graph, graph.body(function)):
        raise JitscopeError(
            f"Node '{node.name}' calls '{function}', which calls itself. "
            "XLA cannot compile recursion: write it as a loop.",
            [node.name],
        )


def _inline_call(build: Builder, node: Node, call: PlainCall) -> tuple[str, ...]:
    refuse_recursion(build.graph, node, call.function)
    body = build.graph.body(call.function)
    scope = build.within(node.name)
    names = {inner.name: scope.add(Node(scope.fresh_name(inner.name), "")).name for inner in body}
    arguments = [
        build.add(Node(names[x.name], "Identity", (ref,), (), {"T": x.attr("T")})).output()
        for x, ref in zip(body.arguments, call.inputs, strict=True)
    ]
    copy = copy_body(node, body, names, arguments)
    for inner in copy.nodes:
        build.add(inner.with_cluster(None))
    build.add(copy.stand_in(node, filter(None, build.graph.function(call.function).output_dtypes)))
    return tuple(names.values())
