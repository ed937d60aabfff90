"""Puts a function's body in the place of the node that runs it, inside a cluster.

Nothing is dead in a cluster, so an inlined body needs none of the guards that it gets beside
`Switch` and `Merge`.
"""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass

from ..graph import Builder, Graph, JitscopeError, Node, TensorRef
from ..graph.facts import CALL_OPS
from .analysis.calls import is_call, reachable_functions


@dataclass(frozen=True, slots=True)
class Call:
    """A function, and the tensors that a node hands to it."""

    function: str
    inputs: tuple[TensorRef, ...]


def plain_calls(graph: Graph) -> dict[str, Call]:
    """By node: the calls that always run exactly one function, once."""
    return {
        node.name: Call(node.attr("f").name if node.op in CALL_OPS else node.op, node.inputs)
        for node in graph
        if is_call(graph, node)
    }


def inline(graph: Graph, calls: Mapping[str, Call]) -> tuple[Graph, dict[str, tuple[str, ...]]]:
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


def _inline_call(build: Builder, node: Node, call: Call) -> tuple[str, ...]:
    refuse_recursion(build.graph, node, call.function)
    body = build.graph.body(call.function)
    scope = build.within(node.name)
    names = {inner.name: scope.add(Node(scope.fresh_name(inner.name), "")).name for inner in body}

    def moved(refs: Sequence[TensorRef]) -> tuple[TensorRef, ...]:
        return tuple(TensorRef(names[ref.node], ref.port) for ref in refs)

    for inner in body:
        if inner.op == "_Arg":
            source = (call.inputs[inner.attr("index")],)
            copy = Node(names[inner.name], "Identity", source, (), {"T": inner.attr("T")})
        else:
            controls = tuple(names[source] for source in inner.controls)
            copy = inner.replace(
                name=names[inner.name], inputs=moved(inner.inputs), controls=controls
            )
        build.add(copy.with_cluster(None))
    waits = (*node.controls, *(names[target] for target in body.targets))
    dtypes = tuple(filter(None, build.graph.function(call.function).output_dtypes))
    if dtypes:
        build.add(Node(node.name, "IdentityN", moved(body.outputs), waits, {"T": dtypes}))
    else:
        build.add(Node(node.name, "NoOp", (), waits))
    return tuple(names.values())
