"""Traces one body, node by node, through the same rules that the host runs."""

from __future__ import annotations

from collections.abc import Callable, Mapping, Sequence
from contextlib import nullcontext
from dataclasses import dataclass, field
from typing import Any, TypeAlias

import jax
import jax.numpy as jnp
import numpy as np
from numpy.typing import ArrayLike

from ...analysis.dependence.constant_operands import KnownBody, not_constant_error
from ...analysis.must_be_const import must_be_const
from ...graph import Graph, JitscopeError, NDArray, Node, TensorRef
from ...ops import EVALUATIONS, Array, OpContext, Trait, evaluate, has_trait, ops_with
from ...ops.core.context import is_static
from ...ops.core.traits import is_dropped
from .checks import FATAL, OVERLOOKED, Checks, first_failure

LARGE = 256
"""Elements. A larger constant is an argument of the compiled function, and is not folded."""

_PASSED_ON = frozenset({"Const", *ops_with(Trait.FORWARDS)})
_ON_LISTS = _PASSED_ON | {"ZerosLike", "AddN"}

Lowering: TypeAlias = Callable[["TracingContext", list[Any]], list[Any]]
Runs: TypeAlias = Mapping[str, Array]
"""By name: how often each random node has run. Compiled code has no state, so this is passed in,
through every loop and branch, and out again."""


@dataclass(eq=False)
class LoweringState:
    """What all the bodies of one compiled function share."""

    lowerings: Mapping[str, Lowering]
    """The rules of the ops that compile to something other than their host rule."""
    is_unchecked: bool = False
    """Whether the checks that XLA does not make only warn."""
    keeps_names: bool = False
    """Whether each instruction's metadata is to name the node that it came from."""
    weights: Mapping[int, Array] = field(default_factory=dict)
    """The argument that stands for a large constant, by the `id` of its array."""
    checks: Checks = field(default_factory=Checks)
    ops: set[tuple[str, str]] = field(default_factory=set)


class TracedBody:
    """One body while it is traced. A value that is known now stays a NumPy array."""

    def __init__(
        self,
        trace: LoweringState,
        graph: Graph,
        runs: Runs,
        sites: Sequence[KnownBody] = (),
        prefix: str = "",
    ):
        self.runs = runs
        self.trace = trace
        self.graph = graph
        self.prefix = prefix
        self.sites = sites or (KnownBody(graph, self.is_known),)
        self._values: dict[str, list[Any]] = {}
        self._outcomes: list[tuple[Array, Array]] = []

    def __getitem__(self, ref: TensorRef) -> Any:
        return self._values[ref.node][ref.port]

    def is_known(self, ref: TensorRef) -> bool:
        return is_static(self[ref])

    def run(self, arguments: Sequence[Any] | Mapping[int, Any], refs: Sequence[TensorRef]) -> None:
        """Traces all that `refs` and the body's checks need."""
        for node in _needed(self.graph, refs):
            if node.op == "_Arg":
                self._values[node.name] = [arguments[node.attr("index")]]
            else:
                inputs = [self[ref] for ref in node.inputs]
                with jax.named_scope(node.name) if self.trace.keeps_names else nullcontext():
                    self._values[node.name] = self._evaluate(node, inputs)
                self.trace.ops.add((node.op, self.prefix + node.name))

    def call(self, caller: Node, function: str, arguments: Sequence[Any], runs: Runs) -> TracedBody:
        """Traces one of a node's functions."""
        role = caller.function_names.index(function)
        inner = TracedBody(
            self.trace, self.graph.body(function), runs, (), f"{self.prefix}{caller.name}/{role}/"
        )
        inner.sites = (*self.sites, KnownBody(inner.graph, inner.is_known, function, caller))
        inner.run(arguments, inner.graph.outputs)
        return inner

    @property
    def results(self) -> list[Any]:
        return [self.on_device(self[ref]) for ref in self.graph.outputs]

    def on_device(self, value: Any) -> Any:
        """The argument that stands for a large constant; any other value as it is."""
        return self.trace.weights.get(id(value), value)

    @property
    def has_checks(self) -> bool:
        return bool(self._outcomes)

    def failure(self) -> Array:
        """The record of the first check here that fails."""
        return first_failure(self._outcomes)

    def add_check(self, holds: Array, record: Array, row: int) -> None:
        self._outcomes.append((holds | (np.arange(2) != row), record))

    def add_failure(self, record: Array) -> None:
        """Passes on the record that came out of a loop or a branch."""
        self._outcomes.append((record[:, 0] == 0, record))

    def _evaluate(self, node: Node, inputs: list[Any]) -> list[Any]:
        op = TracingContext(node, self, inputs)
        if lowering := self.trace.lowerings.get(node.op):
            return lowering(op, inputs)
        if (folded := self._fold(node, inputs)) is not None:
            return folded
        if node.op not in _ON_LISTS and not all(hasattr(value, "shape") for value in inputs):
            raise op.unsupported("this op cannot be compiled on a TensorList")
        return evaluate(op, [self.on_device(value) for value in inputs])

    def _fold(self, node: Node, inputs: list[Any]) -> list[Any] | None:
        """The outputs as the host computes them, if that is possible and worth it."""
        rule = EVALUATIONS.get(node.op)
        if not (rule and node.facts) or node.facts.is_stateful or not all(map(is_static, inputs)):
            return None
        if has_trait(node.op, Trait.NEEDS_JAX):
            return None

        def is_worth_it(values: list[Any]) -> bool:
            is_small = all(value.size <= LARGE or value.dtype == object for value in values)
            return is_small or rule.host_only or node.name in must_be_const(self.graph)

        if node.op in _PASSED_ON:
            return evaluate(OpContext(node), inputs)
        if not is_worth_it(inputs):
            return None
        try:
            outputs = evaluate(OpContext(node), inputs)
        except JitscopeError:
            if rule.host_only:
                raise
            # The node may lie in a branch that is never taken. Tracing makes the fault a check.
            return None
        return outputs if is_worth_it(outputs) else None


class TracingContext(OpContext):
    xp = jnp
    compiled = True

    def __init__(self, node: Node, scope: TracedBody, inputs: Sequence[Any]) -> None:
        super().__init__(node, scope.graph)
        self.scope = scope
        self.index_dtype = jnp.result_type(int)
        self._inputs = inputs

    def count_run(self) -> Array:
        before = self.scope.runs[self.node.name]
        self.scope.runs = {**self.scope.runs, self.node.name: before + 1}
        return before

    def require(self, holds: ArrayLike, fault: str, *values: ArrayLike) -> None:
        verdict = jnp.all(holds) if isinstance(holds, jax.Array) else np.asarray(np.all(holds))
        if isinstance(verdict, jax.Array) or not verdict:
            trace = self.scope.trace
            row = OVERLOOKED if trace.is_unchecked and is_dropped(self.node) else FATAL
            self.scope.add_check(verdict, trace.checks.add(self.node, fault, values), row)

    def constant(self, value: Array, operand: str) -> NDArray:
        if is_static(value):
            return np.asarray(value)
        for ref, given in zip(self.node.inputs, self._inputs, strict=True):
            if given is value:
                raise not_constant_error(self.scope.sites, self.node, operand, ref)
            if self.scope.on_device(given) is value:
                return np.asarray(given)
        return super().constant(value, operand)


def _needed(graph: Graph, refs: Sequence[TensorRef]) -> list[Node]:
    """In order, the nodes behind `refs`, the targets and the stateful nodes."""
    wanted = {ref.node for ref in refs}.union(graph.targets)
    nodes = []
    for node in reversed(graph.order):
        if node.name in wanted or (node.op != "_Arg" and node.facts and node.facts.is_stateful):
            wanted.update(node.sources)
            nodes.append(node)
    return nodes[::-1]
