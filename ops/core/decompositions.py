"""Decompositions: an op written once in terms of simpler ops, for the host and clusters alike.

A rule takes a builder, the node's context and a tensor for each input, and returns one tensor.
"""

import copy
import functools
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any, TypeVar

from ...graph import Builder, DType, Graph, JitscopeError, Node, TensorRef
from ...graph.ports import input_ports
from .context import AbstractValue, Array, NodeContext, OpContext
from .registry import Rule, evaluate, evaluates, infer, infers
from .state import StateContext, Variable, keeps_state

T = TypeVar("T")


@dataclass(frozen=True)
class Access:
    """How an op on a variable decomposes. Its rule gets the variable's value first."""

    rule: Callable[..., TensorRef]
    writes: bool
    """Whether the rule's result is the variable's new value, and not the op's output."""


ACCESSES: dict[str, Access] = {}


def decomposes(*ops: str) -> Callable[[Rule], Rule]:
    """Registers a composite op, which thereby gets its evaluation and its shape rule."""

    def register(rule: Rule) -> Rule:
        def expansion(op: NodeContext) -> _Expansion:
            return _Expansion(rule, op.node, [port.dtype for port in input_ports(op.node)])

        @evaluates(*ops)
        @functools.wraps(rule)
        def compute(op: OpContext, *operands: Array) -> Array:
            return expansion(op).run(operands, lambda node, xs: evaluate(_at(op, node), xs))

        @infers(*ops)
        def shape(op: NodeContext, *operands: AbstractValue) -> AbstractValue:
            return expansion(op).run(operands, infer)

        return rule

    return register


def accesses(
    *ops: str, writes: bool = False, check: Callable[..., None] | None = None
) -> Callable[[Rule], Rule]:
    """Registers an op on a variable. On the host, `check` first sees its context and operands."""

    def register(rule: Rule) -> Rule:
        @functools.lru_cache(4096)
        def expansion(node: Node, dtype: DType) -> _Expansion:
            return _Expansion(rule, node, [dtype, *(port.dtype for port in input_ports(node)[1:])])

        @keeps_state(*ops)
        @functools.wraps(rule)
        def compute(op: StateContext, variable: Variable, *operands: Array) -> Any:
            if check:
                check(op, variable, *operands)
            steps = expansion(op.node, variable.dtype)
            # An assignment must not read, since that would seed a variable that has no value.
            old: Any = op.variables.read(op, variable) if steps.reads_first else variable
            result = steps.run([old, *operands], lambda node, xs: op.kernel(node)(xs))
            return op.store(variable, result) if writes else result

        ACCESSES.update(dict.fromkeys(ops, Access(rule, writes)))
        return rule

    return register


class _Expansion:
    """The nodes that a rule makes for one node."""

    def __init__(self, rule: Callable[..., TensorRef], node: Node, dtypes: Sequence[Any]) -> None:
        arguments = [Node(str(n), "_Arg", attrs={"T": dtype}) for n, dtype in enumerate(dtypes)]
        build = Builder(Graph.of(arguments))
        self._result = rule(build, NodeContext(node), *(item.output() for item in arguments))
        self._original, self._nodes = node, build.nodes
        read = (self._result, *(ref for item in self._nodes.values() for ref in item.inputs))
        self.reads_first = arguments[0].output() in read

    def run(self, operands: Sequence[T], apply: Callable[[Node, list[T]], Sequence[T]]) -> T:
        values: dict[str, Sequence[T]] = {str(n): [x] for n, x in enumerate(operands)}
        for name, node in self._nodes.items():
            try:
                values[name] = apply(node, [values[source][port] for source, port in node.inputs])
            except JitscopeError as error:  # It must name the node of the user's graph.
                fault = str(error).partition("): ")[2].removesuffix(".")
                raise NodeContext(self._original).error(fault) from None
        return values[self._result.node][self._result.port]


def _at(op: OpContext, node: Node) -> OpContext:
    """The same kind of context, for another node."""
    inner = copy.copy(op)
    inner.node = node
    return inner
