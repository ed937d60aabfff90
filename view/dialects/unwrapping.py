"""Draws a function in the place of its call, in a graph that is little more than that call.

A `jit_compile` function stays a call in every graph pass, so its model would never be in view.
"""

from __future__ import annotations

import itertools
from collections.abc import Mapping
from dataclasses import dataclass

from ...analysis.caching import per_graph
from ...graph import Graph, Node, TensorRef
from ...graph.facts import VARIABLE_OPS
from ...graph.functions import functions_of, is_call
from ...graph.inlining import copy_body

_SMALLEST_BODY = 130
_TIMES_THE_REST = 4


@dataclass(frozen=True, eq=False, kw_only=True)
class UnwrappedGraph(Graph):
    """Only for drawing: no pass made it, and the call's own node is missing."""

    call: Node
    callee: str
    results: tuple[TensorRef, ...]
    inner: Mapping[str, str]
    """For each node that comes from the body, its name there."""


@per_graph
def unwrapped(graph: Graph) -> UnwrappedGraph | None:
    calls = [node for node in graph if is_call(graph, node)] if graph.functions else []
    callees = {f: node for node in calls for f in functions_of(node, graph)}
    if not callees:
        return None
    callee = max(callees, key=lambda name: len(graph.functions[name].body))
    call, body = callees[callee], graph.body(callee)
    rest = sum(node.op not in (*VARIABLE_OPS, "_Arg", "Const") for node in graph)
    if len(body) <= max(_SMALLEST_BODY, _TIMES_THE_REST * rest):
        return None
    if (
        len(body.arguments) != len(call.inputs)
        or sum(callee in functions_of(n, graph) for n in calls) > 1
    ):
        return None

    def free(name: str) -> str:
        spellings = itertools.chain([name], (f"{name}_{n}" for n in itertools.count(1)))
        return next(s for s in spellings if s not in graph and (s == name or s not in body))

    names = {node.name: free(node.name) for node in body if node.op != "_Arg"}
    copy = copy_body(call, body, names, call.inputs)
    rerouted = graph.edited(
        (node.with_cluster(call.cluster) for node in copy.nodes),
        remove=[call.name],
        reroute={TensorRef(call.name, port): ref for port, ref in enumerate(copy.outputs)},
    )
    return UnwrappedGraph(
        rerouted.nodes,
        rerouted.outputs,
        rerouted.targets,
        graph.functions,
        call=call,
        callee=callee,
        results=copy.outputs,
        inner={new: old for old, new in names.items()},
    )
