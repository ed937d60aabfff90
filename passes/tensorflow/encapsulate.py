"""Cuts each cluster out of a graph, as TensorFlow's `EncapsulateSubgraphsPass` does."""

from __future__ import annotations

import dataclasses
import functools
from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from typing import Any

from ...analysis.caching import per_graph
from ...analysis.must_be_const import must_be_const
from ...graph import DType, Graph, JitscopeError, Node, TensorRef
from ...graph.attributes import MUST_COMPILE
from ...graph.functions import is_call, reachable_functions
from ...graph.ports import dtype_of, input_ports


@dataclass(frozen=True, slots=True)
class ConstantArgument:
    """Why XLA needs the value of an argument, and not just its shape."""

    consumer: str
    operand: str
    path: tuple[str, ...]
    """The nodes from the member that reads the argument to `consumer`, across calls."""


@dataclass(frozen=True, eq=False)
class Cluster:
    name: str
    members: tuple[str, ...]
    body: Graph
    """The members under their own names, and an `_Arg` for each tensor that enters."""
    inputs: tuple[TensorRef, ...]
    """The outer tensor behind each argument."""
    outputs: tuple[TensorRef, ...]
    """The members' tensors that are fetched or read outside."""
    controls: tuple[str, ...]
    """The outer nodes that it waits for. Whoever waits for a member waits for all of them."""
    is_unchecked: bool = False
    """Whether its run goes on after a check that XLA does not make has failed."""

    @functools.cached_property
    def constants(self) -> Mapping[int, ConstantArgument]:
        """The arguments whose values are part of the signature, by index."""
        needs = must_be_const(self.body)
        found = {}
        for node in self.body.arguments:
            if node.name in needs:
                operand = needs.operand(node.name)
                path = tuple(step.node for step in needs.path(node.name)[1:])
                found[node.attr("index")] = ConstantArgument(operand.node, operand.label, path)
        return found

    @property
    def marked_call(self) -> Node | None:
        """Its one member, if that is a call with `jit_compile=True`."""
        return next(self.marked_calls, None) if len(self.members) == 1 else None

    @property
    def marked_calls(self) -> Iterator[Node]:
        members = (self.body[name] for name in self.members)
        return (n for n in members if is_call(self.body, n) and n.attrs.get(MUST_COMPILE) is True)

    def replace(self, **fields: Any) -> Cluster:
        return dataclasses.replace(self, **fields)


@per_graph
def cut_clusters(graph: Graph) -> Mapping[str, Cluster]:
    return {cluster.name: cluster for cluster in each_cluster(graph)}


def each_cluster(graph: Graph) -> Iterator[Cluster]:
    """Keeps none of them, for a caller that needs only one at a time."""
    return (_cut_cluster(graph, name) for name in graph.clusters)


def _cut_cluster(graph: Graph, name: str) -> Cluster:
    members = {member: graph[member] for member in graph.clusters[name]}
    entering = (ref for node in members.values() for ref in node.inputs if ref.node not in members)
    arguments = {
        ref: _argument(graph, ref, index) for index, ref in enumerate(dict.fromkeys(entering))
    }
    waits = (source for node in members.values() for source in node.controls)
    outputs = _leaving(graph, members)
    body = Graph.of(
        (*arguments.values(), *(_inside(node, members, arguments) for node in members.values())),
        outputs=outputs,
        targets=_targets(graph, members),
        functions={
            function: graph.functions[function]
            for function in reachable_functions(graph, members.values())
            if function in graph.functions
        },
        producer=graph.producer,
    )
    controls = tuple(dict.fromkeys(source for source in waits if source not in members))
    return Cluster(name, tuple(members), body, tuple(arguments), outputs, controls)


def _argument(graph: Graph, ref: TensorRef, index: int) -> Node:
    """Named after the outer tensor, so that a reader recognises it."""
    dtype = dtype_of(graph, ref) or _dtype_as_read(graph, ref)
    if dtype is None:
        raise JitscopeError(
            f"'{ref}' enters a cluster, but its element type is unknown. Feed that tensor.",
            [ref.node],
        )
    name = f"{ref.node}_{ref.port}_arg" if ref.port else ref.node
    while ref.port and name in graph:
        name += "_"
    return Node(name, "_Arg", attrs={"T": dtype, "index": index})


def _dtype_as_read(graph: Graph, ref: TensorRef) -> DType | None:
    """A custom op declares no types, but its readers do."""
    edges = (edge for edge in graph.consumers(ref.node) if edge.port == ref.port)
    dtypes = (input_ports(graph[e.target], graph.functions)[e.slot].dtype for e in edges)
    return next(filter(None, dtypes), None)


def _inside(node: Node, members: Mapping[str, Node], arguments: Mapping[TensorRef, Node]) -> Node:
    inputs = tuple(arguments[ref].output() if ref in arguments else ref for ref in node.inputs)
    controls = tuple(source for source in node.controls if source in members)
    return node.replace(inputs=inputs, controls=controls).with_cluster(None)


def _leaving(graph: Graph, members: Mapping[str, Node]) -> tuple[TensorRef, ...]:
    read = (
        TensorRef(edge.source, edge.port)
        for member in members
        for edge in graph.consumers(member)
        if not edge.is_control and edge.target not in members
    )
    fetched = (ref for ref in graph.outputs if ref.node in members)
    return tuple(dict.fromkeys((*fetched, *read)))


def _targets(graph: Graph, members: Mapping[str, Node]) -> tuple[str, ...]:
    """The members that are run for their effect: targets, and those that an outer node awaits."""
    awaited = (
        member
        for member in members
        for edge in graph.consumers(member)
        if edge.is_control and edge.target not in members
    )
    return tuple(dict.fromkeys((*(name for name in graph.targets if name in members), *awaited)))
