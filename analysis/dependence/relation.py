"""The dependence relation: what one tensor's shape or value directly follows from."""

from __future__ import annotations

import enum
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, field
from typing import NamedTuple

from ...graph import Graph, Node, TensorRef, facts
from ...graph.functions import argument_offset
from ...graph.ports import input_ports
from ...ops import Trait, has_trait, ops_with
from ...ops.core.decompositions import ACCESSES
from ..invariance import is_loop_invariant

_SIZE_OPERANDS = frozenset({"size", "num_elements", "element_shape", "lengths", "shape"})
"""Operands that set a size whether or not XLA lists them as constant."""
_FRAME_OPS = facts.ENTER_OPS | facts.EXIT_OPS | facts.NEXT_ITERATION_OPS
_DECLARING_OPS = frozenset({"StackV2", "Stack", "VarHandleOp", "VariableV2", "Variable"})


class Aspect(enum.Enum):
    SHAPE = "shape"
    VALUE = "value"
    DEADNESS = "deadness"


@dataclass(eq=False)
class CallSite:
    """The top level, or a function's body as one node calls it."""

    graph: Graph
    parent: CallSite | None = None
    call: Node | None = None
    function: str | None = None
    _children: dict[tuple[str, Graph], CallSite] = field(default_factory=dict)

    def enter(self, call: str, function: str, body: Graph | None = None) -> CallSite:
        """A recursive call leads back to the scope that is already open."""
        outer: CallSite | None = self
        while outer:
            if outer.function == function and body in (None, outer.graph):
                return outer
            outer = outer.parent
        body = self.graph.body(function) if body is None else body
        if (call, body) not in self._children:
            self._children[call, body] = CallSite(body, self, self.graph[call], function)
        return self._children[call, body]

    @property
    def passed_in(self) -> Sequence[TensorRef]:
        """The caller's tensor behind each argument."""
        return self.call.inputs[argument_offset(self.call) :] if self.call else ()


class Fact(NamedTuple):
    """One aspect of one tensor."""

    site: CallSite
    ref: TensorRef
    aspect: Aspect

    @property
    def node(self) -> Node:
        return self.site.graph[self.ref.node]


Narrowing = Callable[[Fact, list[Fact]], list[Fact]]
"""Keeps, of all that an op's output depends on, what may be behind a change."""


def sources_of(fact: Fact, choices: bool, narrow: Narrowing | None) -> list[Fact]:
    """What a fact directly depends on.

    With `choices`, a shape also depends on which branch ran and on how often a loop did.
    """
    sources = _structural_sources(fact, choices or fact.aspect is Aspect.VALUE)
    if sources is not None:
        return sources
    sources = list(_operand_sources(fact))
    # Handles, flows and lists keep their shape while their contents change.
    holds_state = has_trait(fact.node.op, Trait.STATE | Trait.LIST)
    return narrow(fact, sources) if narrow and not holds_state else sources


def _structural_sources(fact: Fact, choices: bool) -> list[Fact] | None:
    """What control flow makes a fact depend on; None for a node that computes."""
    site, ref, aspect = fact
    node = fact.node
    if aspect is Aspect.DEADNESS:
        return list(_deadness_sources(fact))
    if node.op in _FRAME_OPS or node.op in facts.PLACEHOLDER_OPS:
        return [Fact(site, source, aspect) for source in node.inputs]
    if has_trait(node.op, Trait.FORWARDS):
        return [Fact(site, node.inputs[ref.port], aspect)]
    if node.op in facts.SWITCH_OPS:
        data, predicate = node.inputs
        leaves_loop = ref.port == 0 and site.graph[predicate.node].op == "LoopCond"
        trips = [Fact(site, predicate, Aspect.VALUE)] if leaves_loop and choices else []
        return [Fact(site, data, aspect), *trips]
    if node.op in facts.MERGE_OPS:
        chosen = choices and not _is_loop_merge(site.graph, node)
        aspects = (aspect, Aspect.DEADNESS) if chosen else (aspect,)
        return [Fact(site, source, each) for each in aspects for source in node.inputs]
    if node.op == "_Arg":
        return list(_argument_sources(fact))
    if node.function_names or node.op in site.graph.functions:
        return list(_result_sources(fact, choices))
    return None


def _deadness_sources(fact: Fact) -> Iterator[Fact]:
    site, node = fact.site, fact.node
    if node.op in facts.SWITCH_OPS and site.graph[node.inputs[1].node].op != "LoopCond":
        yield Fact(site, node.inputs[1], Aspect.VALUE)
    for name in node.sources:
        yield Fact(site, TensorRef(name), Aspect.DEADNESS)


def _argument_sources(fact: Fact) -> Iterator[Fact]:
    site, index = fact.site, fact.node.attr("index")
    if site.parent and site.call:
        yield Fact(site.parent, site.passed_in[index], fact.aspect)
        if site.call.op in facts.WHILE_OPS:
            body = site.parent.enter(site.call.name, site.call.attr("body").name)
            yield Fact(body, body.graph.outputs[index], fact.aspect)


def _result_sources(fact: Fact, choices: bool) -> Iterator[Fact]:
    site, (_, port), aspect = fact
    node = fact.node
    if node.op in facts.WHILE_OPS:
        functions = [node.attr("body").name]
        yield Fact(site, node.inputs[port], aspect)
        if choices and not is_loop_invariant(site.graph, functions[0], port):
            condition = site.enter(node.name, node.attr("cond").name)
            yield Fact(condition, condition.graph.outputs[0], Aspect.VALUE)
    else:
        functions = node.function_names or [node.op]
        if choices and node.op in facts.IF_OPS | facts.CASE_OPS:
            yield Fact(site, node.inputs[0], Aspect.VALUE)
    for function in functions:
        inner = site.enter(node.name, function)
        yield Fact(inner, inner.graph.outputs[port], aspect)


def _operand_sources(fact: Fact) -> Iterator[Fact]:
    site, node = fact.site, fact.node
    if node.op in _DECLARING_OPS:
        for stored in _stored_tensors(site.graph, node):
            yield Fact(site, stored, fact.aspect)
    reads_shapes = node.is_metadata or has_trait(node.op, Trait.IGNORES_VALUES)
    all_values = fact.aspect is Aspect.VALUE or has_trait(node.op, Trait.SIZED_BY_DATA)
    sizing = _SIZE_OPERANDS | (node.facts.const_inputs if node.facts else frozenset())
    for ref, port in zip(node.inputs, input_ports(node), strict=True):
        by_value = all_values or port.arg in sizing
        yield Fact(site, ref, Aspect.VALUE if by_value and not reads_shapes else Aspect.SHAPE)


def _stored_tensors(graph: Graph, declaration: Node) -> Iterator[TensorRef]:
    """What is pushed on a stack or assigned to a variable, wherever its handle goes."""
    carriers = {*_FRAME_OPS, *facts.SWITCH_OPS, *facts.MERGE_OPS, *ops_with(Trait.FORWARDS)}
    holders, seen = [declaration.name], {declaration.name}
    for holder in holders:
        for edge in graph.consumers(holder):
            user = graph[edge.target]
            if edge.is_control or user.name in seen:
                continue
            seen.add(user.name)
            if user.op in carriers:
                holders.append(user.name)
            elif has_trait(user.op, Trait.STATE) and not _only_reads(user):
                yield from user.inputs[1:]


def _only_reads(node: Node) -> bool:
    return node.op in ACCESSES and not ACCESSES[node.op].writes


def is_feed(fact: Fact) -> bool:
    op = fact.node.op
    return fact.site.parent is None and (op in facts.PLACEHOLDER_OPS or op == "_Arg")


def _is_loop_merge(graph: Graph, node: Node) -> bool:
    return any(graph.is_back_edge(ref.node, node.name) for ref in node.inputs)


def _keeps_value(graph: Graph, merge: Node) -> bool:
    """Whether a loop only hands this variable round, as a lowered `While` does its invariants."""
    ref = next(ref for ref in merge.inputs if graph.is_back_edge(ref.node, merge.name))
    forwards = ops_with(Trait.FORWARDS)
    while (node := graph[ref.node]).op in {*_FRAME_OPS, *facts.SWITCH_OPS, *forwards}:
        ref = node.inputs[ref.port if node.op in forwards else 0]
    return node is merge


def moves_by_itself(fact: Fact) -> bool:
    """Whether it changes with no change in the feeds: a loop variable, a draw or a variable."""
    node, call = fact.node, fact.site.call
    if fact.aspect is Aspect.DEADNESS:
        return False
    if node.op == "_Arg" and call and call.op in facts.WHILE_OPS:
        return not is_loop_invariant(fact.site.graph, call.attr("body").name, node.attr("index"))
    if node.op in facts.MERGE_OPS:
        return _is_loop_merge(fact.site.graph, node) and not _keeps_value(fact.site.graph, node)
    if node.op in _DECLARING_OPS:
        return any(_stored_tensors(fact.site.graph, node))
    return has_trait(node.op, Trait.RANDOM) and fact.aspect is Aspect.VALUE
