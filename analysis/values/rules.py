"""How each op's output follows from what is known of its inputs."""

import math
from collections.abc import Callable, Sequence
from dataclasses import dataclass

import numpy as np

from ...graph import DType, NDArray, Node
from ...ops import OpContext, Trait, evaluate, ops_with
from ...ops.padding import Buffer
from ..moves import MOST_TERMS, holds_elements, moved, serial_numbers
from . import intervals
from .terms import elementwise_terms, reduced_terms
from .value import ValueRange, is_real, join


@dataclass(frozen=True)
class RuleContext:
    """One output of a node, some of whose inputs are dynamic."""

    node: Node
    port: int
    dtype: DType
    shape: tuple[int, ...] | None
    inputs: Sequence[ValueRange]
    buffers: Sequence[Buffer | None]
    """The inputs' dimensions."""

    def between(self, lower: object, upper: object) -> ValueRange:
        return ValueRange.between(self.dtype, self.shape, lower, upper)

    def evaluate(self, arrays: Sequence[NDArray]) -> NDArray:
        return np.asarray(evaluate(OpContext(self.node), arrays)[self.port])


Answer = tuple[ValueRange, NDArray | None]
"""The numbers, and the terms if the op keeps them."""


def _same(op: RuleContext) -> Answer:
    value = op.inputs[op.port]
    return value, value.terms


def _moved(op: RuleContext) -> Answer:
    pairs = list(zip(op.inputs, holds_elements(op.node), strict=True))
    data = [value for value, is_data in pairs if is_data]
    is_steered = all(x.is_whole and (is_data or x.constant is not None) for x, is_data in pairs)
    if op.shape is None or not is_steered:
        return _anywhere(op, data), None
    serials = serial_numbers(op.node, [value.known for value in op.inputs])[op.port]
    value = ValueRange(
        op.dtype,
        moved(serials, False, [value.dynamic for value in data]),
        moved(serials, 0, [value.known for value in data]),
        moved(serials, 0, [value.lower for value in data]),
        moved(serials, 0, [value.upper for value in data]),
    )
    terms = [value.terms for value in data if value.terms is not None]
    has_terms = len(terms) == len(data) and serials.size <= MOST_TERMS
    return value, moved(serials, 0, terms) if has_terms else None


def _anywhere(op: RuleContext, data: Sequence[ValueRange]) -> ValueRange:
    """The range of a result whose every element may be any of the operands'."""
    zero = [ValueRange.of(np.zeros((), op.dtype.numpy), op.dtype)] if op.node.op == "Pad" else []
    overall = join([*data, *zero], None)
    return op.between(overall.lower, overall.upper)


def _scattered(op: RuleContext) -> Answer:
    """Sizes that are put among zeros, as a matrix of paddings can be written."""
    indices, updates, shape = op.inputs
    value = ValueRange.unknown(op.dtype, op.shape)
    if indices.constant is None or shape.constant is None or updates.terms is None:
        return value, None
    if not op.shape or math.prod(op.shape) > MOST_TERMS:
        return value, None
    terms = np.zeros(op.shape, object)
    for place in np.ndindex(indices.constant.shape[:-1]):
        terms[tuple(indices.constant[place])] += updates.terms[place]
    return value, terms


def _elementwise(op: RuleContext) -> Answer:
    inputs = list(op.inputs)
    if op.shape is None:
        inputs = [join([value], None) for value in inputs]
    bounds = [(value.lower, value.upper) for value in inputs]
    table = intervals.FLOATING if inputs[0].dtype.is_floating else intervals.INTEGER
    if op.node.op == "Cast":
        value = op.between(*intervals.cast(bounds[0], op.dtype))
    elif op.node.op in table:
        value = op.between(*table[op.node.op](*bounds))
    else:
        value = ValueRange.unknown(op.dtype, op.shape)
    if op.shape is None:
        return value, None
    static = ~np.logical_or.reduce(np.broadcast_arrays(*(item.dynamic for item in inputs)))
    if static.any():
        value = value.with_static(static, op.evaluate([item.known for item in inputs]))
    return value, elementwise_terms(op.node, inputs, op.dtype)


def _selected(op: RuleContext) -> Answer:
    condition, a, b = op.inputs
    is_by_rows = op.node.op == "Select" and 0 < condition.dynamic.ndim < len(op.shape or ())
    if op.shape is None or is_by_rows:
        return _anywhere(op, [a, b]), None
    always, ever = condition.lower > 0, condition.upper > 0
    both = np.minimum(a.lower, b.lower), np.maximum(a.upper, b.upper)
    unsure = intervals.choose(ever, both, (b.lower, b.upper))
    value = op.between(*intervals.choose(always, (a.lower, a.upper), unsure))
    static = ~condition.dynamic & ~np.where(condition.known, a.dynamic, b.dynamic)
    value = value.with_static(static, np.where(condition.known, a.known, b.known))
    return value, elementwise_terms(op.node, op.inputs, op.dtype)


_REDUCERS: dict[str, Callable[..., NDArray]] = {
    "Sum": np.sum,
    "Max": np.max,
    "Any": np.max,
    "Min": np.min,
    "All": np.min,
}


def _reduced(op: RuleContext) -> Answer:
    x, over = op.inputs[0], op.inputs[1].constant
    buffer = op.buffers[0]
    if over is None or buffer is None:
        return ValueRange.unknown(op.dtype, op.shape), None
    axes = tuple(sorted({axis % buffer.rank for axis in over.ravel().tolist()}))
    if op.shape is None or not x.is_whole:
        return _reduced_roughly(op, [buffer.dims[axis].extent for axis in axes]), None
    value = ValueRange.unknown(op.dtype, op.shape)
    # A float's sum is rounded at every step, in an order that is not known.
    is_rounded = op.node.op == "Sum" and op.dtype.is_floating
    if op.node.op in _REDUCERS and x.dynamic.size:
        reduce = _REDUCERS[op.node.op]
        lower, upper = (reduce(end, axes).reshape(op.shape) for end in (x.lower, x.upper))
        if is_rounded:
            scale = np.maximum(-x.lower, x.upper).sum(axes).reshape(op.shape)
            error = scale * x.dynamic.size / lower.size * float(np.finfo(np.float16).eps)
            lower, upper = lower - error, upper + error
        value = op.between(lower, upper)
    static = ~np.reshape(x.dynamic.any(axes), op.shape)
    if static.any():
        value = value.with_static(static, op.evaluate([x.known, over]))
    return value, reduced_terms(op.node, x, axes, op.shape)


def _reduced_roughly(op: RuleContext, extents: Sequence[object]) -> ValueRange:
    """Over a bounded axis, which may be empty."""
    x = join([op.inputs[0]], None)
    counts = [extent for extent in extents if isinstance(extent, int)]
    if op.node.op == "Sum" and op.dtype.is_integer and len(counts) == len(extents):
        most = math.prod(counts)
        return op.between(np.minimum(x.lower, 0) * most, np.maximum(x.upper, 0) * most)
    if op.node.op == "Max":
        return op.between(-np.inf, x.upper)
    return op.between(x.lower if op.node.op == "Min" else -np.inf, np.inf)


def _sorted(op: RuleContext) -> Answer:
    return _index(op) if op.port else (_anywhere(op, op.inputs[:1]), None)


def _index(op: RuleContext) -> Answer:
    """A position along one of the first input's axes."""
    extents = op.buffers[0].extents if op.buffers[0] else []
    numbers = [extent for extent in extents if isinstance(extent, int)]
    return op.between(0, max(numbers) - 1 if extents == numbers != [] else np.inf), None


def _bounded(op: RuleContext) -> Answer:
    size, bound = op.inputs
    value = op.between(np.minimum(size.lower, bound.upper), np.minimum(size.upper, bound.upper))
    return value.replace(origin=f"XlaSetBound '{op.node.name}'"), None


RULES: dict[str, Callable[[RuleContext], Answer]] = {
    **dict.fromkeys(ops_with(Trait.ELEMENTWISE), _elementwise),
    **dict.fromkeys((*ops_with(Trait.FORWARDS), "EnsureShape"), _same),
    **dict.fromkeys(ops_with(Trait.MOVES), _moved),
    **dict.fromkeys(("Select", "SelectV2"), _selected),
    **dict.fromkeys((*_REDUCERS, "Prod", "Mean"), _reduced),
    "ScatterNd": _scattered,
    "TopKV2": _sorted,
    **dict.fromkeys(("ArgMax", "ArgMin", "Where"), _index),
    "XlaSetBound": _bounded,
}


def answer(op: RuleContext) -> Answer:
    if op.node.op not in RULES or not all(is_real(value.dtype) for value in op.inputs):
        return ValueRange.unknown(op.dtype, op.shape), None
    with np.errstate(all="ignore"):
        return RULES[op.node.op](op)
