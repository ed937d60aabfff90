"""Traces a tensor's shape or value back to the feeds, loop counters and random ops behind it."""

from __future__ import annotations

import enum
from collections import deque
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, field
from typing import NamedTuple

from ..graph import Graph, Node, TensorRef, facts
from ..graph.ports import input_ports
from ..ops.state import STATE_OPS
from ..passes.analysis.invariance import is_loop_invariant

SIZED_BY_DATA = frozenset(
    {
        *("Where", "ListDiff", "DynamicPartition", "DynamicStitch", "ParallelDynamicStitch"),
        *("Unique", "UniqueV2", "UniqueWithCounts", "UniqueWithCountsV2"),
        *(f"NonMaxSuppression{version}" for version in ("", "V2", "V3", "V4", "V5")),
        *(f"Segment{how}" for how in ("Sum", "Mean", "Prod", "Min", "Max")),
        *(f"SparseSegment{how}" for how in ("Sum", "Mean", "SqrtN")),
    }
)
"""The ops whose outputs' sizes depend on the values of operands that need not be constant."""

_SIZE_OPERANDS = frozenset({"size", "num_elements", "element_shape", "lengths", "shape"})
"""Operands that set a size whether or not XLA lists them as constant."""
SHAPE_ONLY_OPS = frozenset({"ZerosLike", "OnesLike"})
_FORWARDING_OPS = (
    facts.ENTER_OPS | facts.EXIT_OPS | facts.NEXT_ITERATION_OPS | {"Identity", "RefIdentity"}
)
_DECLARING_OPS = frozenset({"StackV2", "Stack", "VarHandleOp", "VariableV2", "Variable"})


class Aspect(enum.Enum):
    SHAPE = "shape"
    VALUE = "value"
    LIVENESS = "liveness"


@dataclass(eq=False)
class Scope:
    """The top level, or a function's body as one node calls it."""

    graph: Graph
    parent: Scope | None = None
    call: Node | None = None
    function: str | None = None
    _children: dict[tuple[str, Graph], Scope] = field(default_factory=dict)

    def enter(self, call: str, function: str, body: Graph | None = None) -> Scope:
        """A recursive call leads back to the scope that is already open."""
        outer: Scope | None = self
        while outer:
            if outer.function == function and body in (None, outer.graph):
                return outer
            outer = outer.parent
        body = self.graph.body(function) if body is None else body
        if (call, body) not in self._children:
            self._children[call, body] = Scope(body, self, self.graph[call], function)
        return self._children[call, body]

    @property
    def passed_in(self) -> Sequence[TensorRef]:
        """The caller's tensor behind each argument."""
        if self.call is None:
            return ()
        return self.call.inputs[1 if self.call.op in facts.IF_OPS | facts.CASE_OPS else 0 :]


class Fact(NamedTuple):
    """One aspect of one tensor."""

    scope: Scope
    ref: TensorRef
    aspect: Aspect

    @property
    def node(self) -> Node:
        return self.scope.graph[self.ref.node]


Narrowing = Callable[[Fact, list[Fact]], list[Fact]]
"""Of what an op's output might depend on, keeps what may be behind the change."""


@dataclass(frozen=True, eq=False)
class Ancestry:
    """All that a fact depends on."""

    towards: dict[Fact, Fact | None]
    """For each fact, nearest first: the next one on the way to where the search began."""

    @property
    def feeds(self) -> list[Fact]:
        return [f for f in self.towards if is_feed(f)]

    @property
    def movers(self) -> list[Fact]:
        """What changes with no change in the feeds: loop variables, random ops and variables."""
        return [fact for fact in self.towards if moves_by_itself(fact)]

    def path(self, source: Fact) -> list[Fact]:
        path = [source]
        while following := self.towards[path[-1]]:
            path.append(following)
        return path


def ancestry(
    starts: Fact | tuple[Fact, ...], choices: bool, narrow: Narrowing | None = None
) -> Ancestry:
    """One walk back from all the starts together."""
    towards: dict[Fact, Fact | None] = dict.fromkeys(
        [starts] if isinstance(starts, Fact) else starts
    )
    queue = deque(towards)
    while queue:
        fact = queue.popleft()
        for source in sources_of(fact, choices, narrow):
            if source not in towards:
                towards[source] = fact
                queue.append(source)
    return Ancestry(towards)


def sources_of(fact: Fact, choices: bool, narrow: Narrowing | None) -> list[Fact]:
    """With `choices`, a shape also depends on which branch ran and on how often a loop did."""
    sources = _structural_sources(fact, choices or fact.aspect is Aspect.VALUE)
    if sources is not None:
        return sources
    sources = list(_operand_sources(fact))
    return narrow(fact, sources) if narrow and not _holds_state(fact.node) else sources


def _structural_sources(fact: Fact, choices: bool) -> list[Fact] | None:
    """What control flow makes a fact depend on; None for a node that computes."""
    scope, ref, aspect = fact
    node = fact.node
    if aspect is Aspect.LIVENESS:
        return list(_liveness_sources(fact))
    if node.op in _FORWARDING_OPS or node.op in facts.PLACEHOLDER_OPS:
        return [Fact(scope, source, aspect) for source in node.inputs]
    if node.op == "IdentityN":
        return [Fact(scope, node.inputs[ref.port], aspect)]
    if node.op in facts.SWITCH_OPS:
        data, predicate = node.inputs
        leaves_loop = ref.port == 0 and scope.graph[predicate.node].op == "LoopCond"
        trips = [Fact(scope, predicate, Aspect.VALUE)] if leaves_loop and choices else []
        return [Fact(scope, data, aspect), *trips]
    if node.op in facts.MERGE_OPS:
        chosen = choices and not _is_loop_merge(scope.graph, node)
        aspects = (aspect, Aspect.LIVENESS) if chosen else (aspect,)
        return [Fact(scope, source, each) for each in aspects for source in node.inputs]
    if node.op == "_Arg":
        return list(_argument_sources(fact))
    if node.function_names or node.op in scope.graph.functions:
        return list(_result_sources(fact, choices))
    return None


def _liveness_sources(fact: Fact) -> Iterator[Fact]:
    scope, node = fact.scope, fact.node
    if node.op in facts.SWITCH_OPS and scope.graph[node.inputs[1].node].op != "LoopCond":
        yield Fact(scope, node.inputs[1], Aspect.VALUE)
    for name in node.sources:
        yield Fact(scope, TensorRef(name), Aspect.LIVENESS)


def _argument_sources(fact: Fact) -> Iterator[Fact]:
    scope, index = fact.scope, fact.node.attr("index")
    if scope.parent and scope.call:
        yield Fact(scope.parent, scope.passed_in[index], fact.aspect)
        if scope.call.op in facts.WHILE_OPS:
            body = scope.parent.enter(scope.call.name, scope.call.attr("body").name)
            yield Fact(body, body.graph.outputs[index], fact.aspect)


def _result_sources(fact: Fact, choices: bool) -> Iterator[Fact]:
    scope, (_, port), aspect = fact
    node = fact.node
    if node.op in facts.WHILE_OPS:
        functions = [node.attr("body").name]
        yield Fact(scope, node.inputs[port], aspect)
        if choices and not is_loop_invariant(scope.graph, functions[0], port):
            condition = scope.enter(node.name, node.attr("cond").name)
            yield Fact(condition, condition.graph.outputs[0], Aspect.VALUE)
    else:
        functions = node.function_names or [node.op]
        if choices and node.op in facts.IF_OPS | facts.CASE_OPS:
            yield Fact(scope, node.inputs[0], Aspect.VALUE)
    for function in functions:
        inner = scope.enter(node.name, function)
        yield Fact(inner, inner.graph.outputs[port], aspect)


def _operand_sources(fact: Fact) -> Iterator[Fact]:
    scope, node = fact.scope, fact.node
    if node.op in _DECLARING_OPS:
        for stored in _stored_tensors(scope.graph, node):
            yield Fact(scope, stored, fact.aspect)
    reads_shapes = node.op in SHAPE_ONLY_OPS or (node.facts and node.facts.is_metadata)
    sizing = _SIZE_OPERANDS | (node.facts.const_inputs if node.facts else frozenset())
    for ref, port in zip(node.inputs, input_ports(node), strict=True):
        by_value = fact.aspect is Aspect.VALUE or port.arg in sizing or node.op in SIZED_BY_DATA
        yield Fact(scope, ref, Aspect.VALUE if by_value and not reads_shapes else Aspect.SHAPE)


def _stored_tensors(graph: Graph, declaration: Node) -> Iterator[TensorRef]:
    """What is pushed on a stack or assigned to a variable, wherever its handle goes."""
    carriers = _FORWARDING_OPS | facts.SWITCH_OPS | facts.MERGE_OPS
    holders, seen = [declaration.name], {declaration.name}
    for holder in holders:
        for edge in graph.consumers(holder):
            user = graph[edge.target]
            if edge.is_control or user.name in seen:
                continue
            seen.add(user.name)
            if user.op in carriers:
                holders.append(user.name)
            elif user.op in STATE_OPS and "Gather" not in user.op:
                yield from user.inputs[1:]


def _holds_state(node: Node) -> bool:
    """Its handles, flows and lists keep their shape while their contents change."""
    return node.op in STATE_OPS or "TensorList" in node.op


def is_feed(fact: Fact) -> bool:
    op = fact.node.op
    return fact.scope.parent is None and (op in facts.PLACEHOLDER_OPS or op == "_Arg")


def _is_loop_merge(graph: Graph, node: Node) -> bool:
    return any(graph.is_back_edge(ref.node, node.name) for ref in node.inputs)


def _keeps_value(graph: Graph, merge: Node) -> bool:
    """Whether a loop only hands this variable round, as a lowered `While` does its invariants."""
    ref = next(ref for ref in merge.inputs if graph.is_back_edge(ref.node, merge.name))
    while (node := graph[ref.node]).op in _FORWARDING_OPS | facts.SWITCH_OPS | {"IdentityN"}:
        ref = node.inputs[ref.port if node.op == "IdentityN" else 0]
    return node is merge


def moves_by_itself(fact: Fact) -> bool:
    node, call = fact.node, fact.scope.call
    if fact.aspect is Aspect.LIVENESS:
        return False
    if node.op == "_Arg" and call and call.op in facts.WHILE_OPS:
        return not is_loop_invariant(fact.scope.graph, call.attr("body").name, node.attr("index"))
    if node.op in facts.MERGE_OPS:
        return _is_loop_merge(fact.scope.graph, node) and not _keeps_value(fact.scope.graph, node)
    if node.op in _DECLARING_OPS:
        return any(_stored_tensors(fact.scope.graph, node))
    is_random = bool(node.facts and node.facts.is_stateful) and "Random" in node.op
    return is_random and fact.aspect is Aspect.VALUE
