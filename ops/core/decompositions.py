"""Decompositions: an op written once in terms of simpler ops, for the host and clusters alike.

A rule takes a builder, the node's context and a tensor for each input. It returns one tensor, or
a list of them.
"""

import copy
import functools
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any, TypeAlias, TypeVar

from ...graph import Builder, DType, Graph, JitscopeError, Node, TensorRef
from ...graph.ports import input_ports
from .context import AbstractValue, Array, NodeContext, OpContext
from .registry import Rule, evaluate, evaluates, infer, infers
from .state import StateContext, Variable, keeps_state
from .traits import Trait

T = TypeVar("T")
Decomposition: TypeAlias = Callable[..., TensorRef | list[TensorRef]]


@dataclass(frozen=True)
class Access:
    """How an op on variables decomposes. Its rule gets their values in the place of handles."""

    rule: Decomposition
    writes: bool
    """Whether the rule's first results are the variables' new values, before the op's outputs."""


ACCESSES: dict[str, Access] = {}


def results_of(rule: Decomposition, *arguments: Any) -> list[TensorRef]:
    results = rule(*arguments)
    return results if isinstance(results, list) else [results]


def decomposes(
    *ops: str, traits: Trait = Trait.NONE, ignores: Sequence[str] = ()
) -> Callable[[Rule], Rule]:
    """Registers a composite op, which thereby gets its evaluation and its shape rule."""

    def register(rule: Rule) -> Rule:
        def expansion(op: NodeContext) -> _Expansion:
            return _Expansion(rule, op.node, [port.dtype for port in input_ports(op.node)])

        @evaluates(*ops, traits=traits, ignores=ignores)
        @functools.wraps(rule)
        def compute(op: OpContext, *operands: Array | list[Array]) -> list[Array]:
            return expansion(op).run(_flat(operands), lambda node, xs: evaluate(_at(op, node), xs))

        @infers(*ops)
        def shape(op: NodeContext, *operands: Any) -> list[AbstractValue]:
            return expansion(op).run(_flat(operands), infer)

        return rule

    return register


def accesses(
    *ops: str, writes: bool = False, check: Callable[..., None] | None = None
) -> Callable[[Rule], Rule]:
    """Registers an op on variables. On the host, `check` first sees its context and operands."""

    def register(rule: Rule) -> Rule:
        @functools.lru_cache(4096)
        def expansion(node: Node, *held: DType) -> _Expansion:
            others = (port.dtype for port in input_ports(node)[len(held) :])
            return _Expansion(rule, node, [*held, *others])

        @keeps_state(*ops)
        @functools.wraps(rule)
        def compute(op: StateContext, *grouped: Any) -> list[Any]:
            if check:
                check(op, *grouped)
            operands = _flat(grouped)
            variables = [operand for operand in operands if isinstance(operand, Variable)]
            steps = expansion(op.node, *(variable.dtype for variable in variables))
            # An assignment must not read, since that would seed a variable that has no value.
            for at, variable in enumerate(variables):
                operands[at] = op.variables.read(op, variable) if steps.reads[at] else variable
            results = steps.run(operands, lambda node, xs: op.kernel(node)(xs))
            if not writes:
                return results
            stored = [op.store(*pair) for pair in zip(variables, results, strict=False)]
            return results[len(variables) :] or stored[0]

        ACCESSES.update(dict.fromkeys(ops, Access(rule, writes)))
        return rule

    return register


def _flat(operands: Sequence[Any]) -> list[Any]:
    return [x for item in operands for x in (item if isinstance(item, list) else [item])]


class _Expansion:
    """The nodes that a rule makes for one node."""

    def __init__(self, rule: Decomposition, node: Node, dtypes: Sequence[Any]) -> None:
        arguments = [Node(str(n), "_Arg", attrs={"T": dtype}) for n, dtype in enumerate(dtypes)]
        build = Builder(Graph.of(arguments)).within(node.name)
        self._results = results_of(rule, build, NodeContext(node), *(x.output() for x in arguments))
        self._original, self._nodes = node, build.nodes
        read = (*self._results, *(ref for item in self._nodes.values() for ref in item.inputs))
        self.reads = [argument.output() in read for argument in arguments]
        """Whether each operand is read."""

    def run(self, operands: Sequence[T], apply: Callable[[Node, list[T]], Sequence[T]]) -> list[T]:
        values: dict[str, Sequence[T]] = {str(n): [x] for n, x in enumerate(operands)}
        for name, node in self._nodes.items():
            try:
                values[name] = apply(node, [values[source][port] for source, port in node.inputs])
            except JitscopeError as error:  # It must name the node of the user's graph.
                fault = str(error).partition("): ")[2].removesuffix(".")
                raise NodeContext(self._original).error(fault) from None
        return [values[name][port] for name, port in self._results]


def _at(op: OpContext, node: Node) -> OpContext:
    """The same kind of context, for another node."""
    inner = copy.copy(op)
    inner.node = node
    return inner
