"""Answers for one tensor at a time, working out only what that tensor depends on."""

import math
from collections.abc import Iterable, Mapping, Sequence
from typing import Protocol

import numpy as np

from ...graph import DType, Graph, JitscopeError, Node, TensorRef
from ...graph.facts import CONDITIONAL_OPS
from ...graph.ports import dtype_of
from ...graph.tensors import static_shape
from ...ops import EVALUATIONS, OpContext, Trait, evaluate, has_trait
from ...ops.padding import Buffer
from ...ops.padding.context import origin_of
from ...ops.sizes import symbolic
from ...ops.sizes.polynomials import End, Interval, Size, SizeSource, is_fixed, product
from ..moves import MOST_TERMS
from .rules import RULES, RuleContext, answer
from .terms import TERM_TYPES, as_terms, constant_terms, quotient_terms, tightened
from .value import ValueRange, join

VALUE_BOUND = "_value_bound"
VALUE_DYNAMISM = "_value_dynamism"
"""On an `_Arg`: each element's upper bound, and whether it is dynamic or is that very value."""
MOST_ELEMENTS = 1_000_000


class Environment(Protocol):
    """What value inference must be told about a graph's tensors."""

    def buffer(self, ref: TensorRef) -> Buffer | None:
        """The tensor's dimensions, and where it is held. None if its rank is unknown."""

    def is_run_time(self, ref: TensorRef) -> bool:
        """Whether XLA will not know it while compiling."""

    def given(self, ref: TensorRef) -> ValueRange | None:
        """What is known of a tensor that comes from outside, such as an argument."""

    def results(self, ref: TensorRef) -> Sequence[ValueRange]:
        """The output of each function that a call or a conditional may run."""


class ValueInference:
    def __init__(self, graph: Graph, around: Environment) -> None:
        self._graph = graph
        self._around = around
        self._values: dict[TensorRef, ValueRange] = {}

    def of(self, ref: TensorRef) -> ValueRange:
        stack = [ref]
        while stack:
            top = stack[-1]
            if top in self._values:
                stack.pop()
            elif (given := self._around.given(top)) is not None:
                self._values[top] = self._with_terms(top, given)
            elif missing := [item for item in self._needs(top) if item not in self._values]:
                stack += missing
            else:
                self._values[top] = self._with_terms(top, self._infer(top))
        return self._values[ref]

    @property
    def answers(self) -> Mapping[TensorRef, ValueRange]:
        """What has been worked out so far."""
        return self._values

    def _shape(self, ref: TensorRef) -> tuple[int, ...] | None:
        buffer = self._around.buffer(ref)
        return static_shape(buffer.type.shape) if buffer else None

    def _needs(self, ref: TensorRef) -> Sequence[TensorRef]:
        """The inputs to work out first. No `Merge` is looked into, so there is no cycle."""
        node = self._graph[ref.node]
        folds = node.op in EVALUATIONS and not (node.facts and node.facts.is_stateful)
        if has_trait(node.op, Trait.MEASURES) or not (node.op in RULES or folds):
            return ()
        if node.op not in RULES and self._around.is_run_time(ref):
            return ()
        counts = (math.prod(self._shape(item) or ()) for item in (ref, *node.inputs))
        return node.inputs if max(counts) <= MOST_ELEMENTS else ()

    def _infer(self, ref: TensorRef) -> ValueRange:
        node, shape = self._graph[ref.node], self._shape(ref)
        dtype = dtype_of(self._graph, ref) or DType.INVALID
        if has_trait(node.op, Trait.MEASURES):
            return self._read_shape(node, ref.port, dtype)
        if (constant := self._graph.constant(ref)) and constant.size <= MOST_ELEMENTS:
            return ValueRange.of(constant.array, dtype)
        if node.op == "_Arg":
            return declared_value(node, shape)
        if results := self._around.results(ref):
            return _of_results(node, results, shape)
        if not self._needs(ref):
            return ValueRange.unknown(dtype, shape)
        inputs = [self._values[item] for item in node.inputs]
        buffers = [self._around.buffer(item) for item in node.inputs]
        try:
            value = _of_op(RuleContext(node, ref.port, dtype, shape, inputs, buffers))
        except (JitscopeError, IndexError, ValueError, ZeroDivisionError):
            # The op itself will say what is wrong, if it ever runs.
            return ValueRange.unknown(dtype, shape)
        source = self._graph[node.inputs[0].node]
        operands = [self._values.get(item) for item in source.inputs]
        terms = quotient_terms(node, source, operands) if value.constant is None else None
        return value if terms is None else tightened(value, terms)

    def _read_shape(self, node: Node, port: int, dtype: DType) -> ValueRange:
        buffer = self._around.buffer(node.inputs[port])
        if buffer is None:
            return ValueRange.between(dtype, self._shape(node.output(port)), 0, np.inf)
        terms = {
            "Rank": as_terms([buffer.rank], ()),
            "Size": as_terms([product(buffer.sizes)], ()),
        }.get(node.op, as_terms(buffer.sizes, (buffer.rank,)))
        value = tightened(ValueRange.unknown(dtype, terms.shape), terms)
        return value.replace(origin=_origin(terms.flat))

    def _with_terms(self, ref: TensorRef, value: ValueRange) -> ValueRange:
        """An element that no expression explains is a term of its own."""
        if value.terms is not None:
            return value
        buffer = self._around.buffer(ref)
        is_small = value.is_whole and value.dynamic.size <= MOST_TERMS
        if value.constant is not None or not (buffer and is_small and value.dtype in TERM_TYPES):
            return value.replace(terms=constant_terms(value))
        make = symbolic.varying if self._around.is_run_time(ref) else symbolic.fixed
        shape, origin = value.dynamic.shape, value.origin or f"'{ref.short}'"
        columns = zip(
            value.dynamic.flat, value.known.flat, value.lower.flat, value.upper.flat, strict=True
        )
        terms = [
            make(
                SizeSource("element", buffer.ref, at, shape),
                Interval(_end(low), _end(high)),
                origin,
            )
            if is_dynamic
            else int(known)
            for at, (is_dynamic, known, low, high) in enumerate(columns)
        ]
        return value.replace(terms=as_terms(terms, shape))


def declared_value(argument: Node, shape: tuple[int, ...] | None) -> ValueRange:
    """What an `_Arg` says of itself."""
    dtype = argument.get("T", DType.INVALID)
    bound, dynamism = argument.get(VALUE_BOUND), argument.get(VALUE_DYNAMISM)
    if bound is None or dynamism is None:
        return ValueRange.unknown(dtype, shape)
    value = ValueRange.between(dtype, bound.shape, -np.inf, bound.array)
    origin = f"the value_bound of '{argument.name}'"
    return value.with_static(~dynamism.array, bound.array).replace(origin=origin)


def _of_op(op: RuleContext) -> ValueRange:
    constants = [value.constant for value in op.inputs if value.constant is not None]
    if op.node.op != "XlaSetBound" and len(constants) == len(op.inputs):
        outputs = evaluate(OpContext(op.node), constants)
        is_array = isinstance(outputs[op.port], np.ndarray)
        return (
            ValueRange.of(outputs[op.port], op.dtype)
            if is_array
            else ValueRange.unknown(op.dtype, None)
        )
    value, terms = answer(op)
    if terms is not None and terms.size <= MOST_TERMS:
        value = tightened(value, terms)
    if value.origin or not np.isfinite(value.upper[value.dynamic]).any():
        return value
    inherited = (item.origin for item in op.inputs if item.origin)
    return value.replace(origin=next(inherited, f"{op.node.op} '{op.node.name}'"))


def _of_results(
    node: Node, results: Sequence[ValueRange], shape: tuple[int, ...] | None
) -> ValueRange:
    """Terms name the tensors of one body, so they stay behind."""
    first = results[0].replace(terms=None)
    if len(results) == 1:
        return first
    assert node.op in CONDITIONAL_OPS
    value = join(results, shape).replace(origin=f"the branches of '{node.name}'")
    if any(item.shape != shape for item in results):
        return value
    agree = [~item.dynamic & (item.known == first.known) for item in results]
    return value.with_static(np.logical_and.reduce(agree), first.known)


def _origin(terms: Iterable[Size]) -> str:
    varying = [term for term in terms if not is_fixed(term)]
    return " and ".join(dict.fromkeys(map(origin_of, varying)))


def _end(number: float) -> End:
    return int(number) if math.isfinite(number) else float(number)
