"""Which nodes XLA must evaluate at compile time: TensorFlow's `BackwardsConstAnalysis`."""

from __future__ import annotations

import weakref
from collections.abc import Callable, Iterator, Mapping
from dataclasses import dataclass, field
from typing import NamedTuple, TypeAlias

from ..graph import Graph, Node
from ..graph.attributes import CONSTANT_INPUTS
from ..graph.facts import WHILE_OPS
from ..graph.functions import FUNCTIONAL_OPS, callees, reachable_functions
from ..graph.ports import input_ports
from .invariance import is_loop_invariant
from .orders import post_order

EdgeFilter: TypeAlias = Callable[[Node, Node], bool]
"""Whether a demand may go back along an edge, given its source and its consumer."""

_LOOKED_THROUGH = frozenset({"Identity", "IdentityN"}) | WHILE_OPS


class PathStep(NamedTuple):
    function: str | None
    """The function that holds the node; None in the graph that was analysed."""
    node: str


class Operand(NamedTuple):
    """An input that an op needs as a compile-time constant."""

    function: str | None
    node: str
    op: str
    label: str

    def __str__(self) -> str:
        where = f" in function '{self.function}'" if self.function else ""
        return f"the '{self.label}' operand of {self.op} '{self.node}'{where}"


class MarkedArgument(NamedTuple):
    """The marked argument of a function that a demand comes out of."""

    function: str
    name: str
    analysis: MustBeConst


class Demand(NamedTuple):
    """Why a node is marked: it feeds input `slot` of `consumer`."""

    consumer: Node
    slot: int
    through: tuple[str, ...]
    """The Identity, IdentityN and While nodes on the way, which are never marked."""
    distance: int
    """How many marked nodes lie ahead in this body; 0 if the consumer needs the value itself."""
    argument: MarkedArgument | None


@dataclass(frozen=True, eq=False)
class MustBeConst:
    nodes: Mapping[str, Demand] = field(default_factory=dict)
    argument_names: Mapping[int, str] = field(default_factory=dict)
    """The marked `_Arg` nodes, by index."""

    def __contains__(self, name: object) -> bool:
        return name in self.nodes

    @property
    def arguments(self) -> tuple[int, ...]:
        return tuple(sorted(self.argument_names))

    def path(self, name: str) -> tuple[PathStep, ...]:
        """The nodes from a marked one to the op that needs it, on through calls."""
        steps = [PathStep(None, name)]
        for function, demand in self._demands(name):
            steps += (PathStep(function, node) for node in (*demand.through, demand.consumer.name))
            if demand.argument:
                steps.append(PathStep(demand.argument.function, demand.argument.name))
        return tuple(steps)

    def local_path(self, name: str) -> tuple[str, ...]:
        """The part of `path` that lies in the analysed graph."""
        return tuple(step.node for step in self.path(name) if step.function is None)

    def operand(self, name: str) -> Operand:
        """Where `path` ends."""
        *_, (function, demand) = self._demands(name)
        consumer = demand.consumer
        label = input_ports(consumer)[demand.slot].label
        return Operand(function, consumer.name, consumer.op, label)

    def _demands(self, name: str) -> Iterator[tuple[str | None, Demand]]:
        function: str | None = None
        analysis = self
        while True:
            demand = analysis.nodes[name]
            yield function, demand
            if demand.argument:
                function, name, analysis = demand.argument
            elif demand.distance:
                name = demand.consumer.name
            else:
                return


_answers: weakref.WeakKeyDictionary[Graph, MustBeConst] = weakref.WeakKeyDictionary()


def must_be_const(graph: Graph, edge_filter: EdgeFilter | None = None) -> MustBeConst:
    """The marked nodes of a graph or a body. No filter applies inside called functions."""
    if edge_filter is None:
        graph = graph.original
        if graph in _answers:
            return _answers[graph]
    _analyse_functions(graph, graph.nodes_with_op(*FUNCTIONAL_OPS))
    if edge_filter:
        return _sweep(graph, edge_filter)
    return _answers.setdefault(graph, _sweep(graph))


def inside_clusters(source: Node, consumer: Node) -> bool:
    """The edge filter that keeps each demand within its cluster."""
    return source.cluster is not None and source.cluster == consumer.cluster


def constant_inputs(graph: Graph, node: Node) -> tuple[int, ...]:
    """The input slots that a node needs constant for its own sake, or for its functions'."""
    _analyse_functions(graph, [node])
    return tuple(sorted(_own_needs(graph, node)))


def _analyse_functions(graph: Graph, callers: list[Node]) -> None:
    """Callees go first, so no sweep waits for another. A recursive call demands nothing."""
    names = [callee.function for node in callers for callee in callees(node)]
    if all(graph.body(name) in _answers for name in names if name in graph.functions):
        return
    for body in map(graph.body, reachable_functions(graph, callers)):
        if body not in _answers:
            _answers[body] = _sweep(body)


def _sweep(graph: Graph, edge_filter: EdgeFilter | None = None) -> MustBeConst:
    """One pass with no fixed point: a mark on a NextIteration already swept goes no further."""
    marks: dict[str, Demand] = {}
    arguments = {}
    for node in post_order(graph):
        facts = node.facts
        if facts and facts.is_metadata:
            continue
        if node.name in marks:
            distance = marks[node.name].distance + 1
            needs: Mapping[int, MarkedArgument | None] = dict.fromkeys(range(len(node.inputs)))
            if node.op == "_Arg":
                arguments[node.get("index", 0)] = node.name
        else:
            distance, needs = 0, _own_needs(graph, node)
        for slot, argument in needs.items():
            if found := _producer(graph, node, slot, edge_filter):
                name, through = found
                if name not in marks or distance < marks[name].distance:
                    marks[name] = Demand(node, slot, through, distance, argument)
    return MustBeConst(marks, arguments)


def _producer(
    graph: Graph, consumer: Node, slot: int, edge_filter: EdgeFilter | None
) -> tuple[str, tuple[str, ...]] | None:
    """The node that a demand marks, and the nodes that it looks through to get there."""
    through: list[str] = []
    while slot < len(consumer.inputs) and len(through) <= len(graph):
        name, slot = consumer.inputs[slot]
        source = graph.nodes.get(name)
        if source is None or (edge_filter and not edge_filter(source, consumer)):
            return None
        if source.op not in _LOOKED_THROUGH:
            return name, tuple(reversed(through))
        through.append(name)
        consumer = source
    return None


def _own_needs(graph: Graph, node: Node) -> Mapping[int, MarkedArgument | None]:
    if node.op in FUNCTIONAL_OPS:
        return _needs_of_functions(graph, node)
    facts = node.facts
    if facts is None:
        return {}
    listed = node.attrs.get(CONSTANT_INPUTS)
    is_override = isinstance(listed, tuple) and all(isinstance(name, str) for name in listed)
    names = listed if isinstance(listed, tuple) and is_override else facts.const_inputs
    if not names:
        return {}
    return {slot: None for slot, port in enumerate(input_ports(node)) if port.arg in names}


def _needs_of_functions(graph: Graph, node: Node) -> dict[int, MarkedArgument]:
    needs: dict[int, MarkedArgument] = {}
    called = callees(node)
    for function, offset in called:
        analysis = _answers.get(graph.body(function)) if function in graph.functions else None
        if analysis is None:
            continue
        for index, name in analysis.argument_names.items():
            # TensorFlow says nothing of a loop variable that changes, and fails when it compiles.
            if node.op not in WHILE_OPS or is_loop_invariant(graph, called[-1].function, index):
                needs.setdefault(index + offset, MarkedArgument(function, name, analysis))
    return needs
