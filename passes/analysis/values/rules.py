"""How each op's output follows from what is known of its inputs."""

import math
from collections.abc import Callable, Sequence
from dataclasses import dataclass

import numpy as np

from ....graph import DType, NDArray, Node
from ....graph.ports import input_ports
from ....ops import OpContext, evaluate
from ....ops.bounded.buffers import Buffer
from ....ops.constants import IDENTITY_LIST_OPS, IDENTITY_OPS
from ....ops.elementwise import ELEMENTWISE
from . import intervals
from .terms import MOST_TERMS, elementwise_terms, reduced_terms
from .value import Value, either, is_real


@dataclass(frozen=True)
class Question:
    """One output of a node, some of whose inputs are dynamic."""

    node: Node
    port: int
    dtype: DType
    shape: tuple[int, ...] | None
    inputs: Sequence[Value]
    buffers: Sequence[Buffer | None]
    """The inputs' dimensions."""

    def between(self, lower: object, upper: object) -> Value:
        return Value.between(self.dtype, self.shape, lower, upper)

    def evaluate(self, arrays: Sequence[NDArray]) -> NDArray:
        return np.asarray(evaluate(OpContext(self.node), arrays)[self.port])


Answer = tuple[Value, NDArray | None]
"""The numbers, and the terms if the op keeps them."""


def _same(ask: Question) -> Answer:
    value = ask.inputs[ask.port]
    return value, value.terms


_MOVING_OPS = (
    *("Reshape", "ExpandDims", "Squeeze", "Transpose", "ReverseV2", "Slice", "StridedSlice"),
    *("Concat", "ConcatV2", "Pack", "Unpack", "Split", "SplitV", "Gather", "GatherV2", "GatherNd"),
    *("Pad", "PadV2", "MirrorPad", "Tile", "Fill", "BroadcastTo", "DynamicStitch"),
)
_INDEX_ARGS = frozenset(
    {
        *("shape", "dims", "perm", "axis", "dim", "concat_dim", "split_dim", "size_splits"),
        *("begin", "end", "size", "strides", "indices", "multiples", "paddings"),
    }
)
"""The operands that say where elements go. The others hold the elements."""


def _moved(ask: Question) -> Answer:
    """Runs the op on the elements' serial numbers, to see where each goes. Number 0 is a zero."""
    holds = [port.arg not in _INDEX_ARGS for port in input_ports(ask.node)]
    data = [value for value, is_data in zip(ask.inputs, holds, strict=True) if is_data]
    arrays, count = [], 1
    for value, is_data in zip(ask.inputs, holds, strict=True):
        if ask.shape is None or not value.is_whole or (not is_data and value.constant is None):
            return _anywhere(ask, data), None
        numbers = np.arange(count, count + value.dynamic.size).reshape(value.dynamic.shape)
        arrays.append(numbers if is_data else value.known)
        count += numbers.size * is_data
    places = ask.evaluate(arrays)

    def move(zero: object, columns: Sequence[NDArray]) -> NDArray:
        first = np.array([zero], columns[0].dtype)
        return np.concatenate([first, *(column.ravel() for column in columns)])[places, ...]

    value = Value(
        ask.dtype,
        move(False, [value.dynamic for value in data]),
        move(0, [value.known for value in data]),
        move(0, [value.lower for value in data]),
        move(0, [value.upper for value in data]),
    )
    terms = [value.terms for value in data if value.terms is not None]
    return value, move(0, terms) if len(terms) == len(data) and places.size <= MOST_TERMS else None


def _anywhere(ask: Question, data: Sequence[Value]) -> Value:
    """Each element is one of the operands', but which is not known."""
    zero = [Value.of(np.zeros((), ask.dtype.numpy), ask.dtype)] if ask.node.op == "Pad" else []
    overall = either([*data, *zero], None)
    return ask.between(overall.lower, overall.upper)


def _elementwise(ask: Question) -> Answer:
    inputs = list(ask.inputs)
    if ask.shape is None:
        inputs = [either([value], None) for value in inputs]
    bounds = [(value.lower, value.upper) for value in inputs]
    table = intervals.FLOATING if inputs[0].dtype.is_floating else intervals.INTEGER
    if ask.node.op == "Cast":
        value = ask.between(*intervals.cast(bounds[0], ask.dtype))
    elif ask.node.op in table:
        value = ask.between(*table[ask.node.op](*bounds))
    else:
        value = Value.unknown(ask.dtype, ask.shape)
    if ask.shape is None:
        return value, None
    static = ~np.logical_or.reduce(np.broadcast_arrays(*(item.dynamic for item in inputs)))
    if static.any():
        value = value.with_static(static, ask.evaluate([item.known for item in inputs]))
    return value, elementwise_terms(ask.node, inputs, ask.dtype)


def _selected(ask: Question) -> Answer:
    condition, a, b = ask.inputs
    is_by_rows = ask.node.op == "Select" and 0 < condition.dynamic.ndim < len(ask.shape or ())
    if ask.shape is None or is_by_rows:
        return _anywhere(ask, [a, b]), None
    always, ever = condition.lower > 0, condition.upper > 0
    both = np.minimum(a.lower, b.lower), np.maximum(a.upper, b.upper)
    unsure = intervals.choose(ever, both, (b.lower, b.upper))
    value = ask.between(*intervals.choose(always, (a.lower, a.upper), unsure))
    static = ~condition.dynamic & ~np.where(condition.known, a.dynamic, b.dynamic)
    value = value.with_static(static, np.where(condition.known, a.known, b.known))
    return value, elementwise_terms(ask.node, ask.inputs, ask.dtype)


_REDUCERS: dict[str, Callable[..., NDArray]] = {
    "Sum": np.sum,
    "Max": np.max,
    "Any": np.max,
    "Min": np.min,
    "All": np.min,
}


def _reduced(ask: Question) -> Answer:
    x, over = ask.inputs[0], ask.inputs[1].constant
    buffer = ask.buffers[0]
    if over is None or buffer is None:
        return Value.unknown(ask.dtype, ask.shape), None
    axes = tuple(sorted({axis % buffer.rank for axis in over.ravel().tolist()}))
    if ask.shape is None or not x.is_whole:
        return _reduced_roughly(ask, [buffer.dims[axis].extent for axis in axes]), None
    value = Value.unknown(ask.dtype, ask.shape)
    # A float's sum is rounded at every step, in an order that is not known.
    is_rounded = ask.node.op == "Sum" and ask.dtype.is_floating
    if ask.node.op in _REDUCERS and x.dynamic.size:
        reduce = _REDUCERS[ask.node.op]
        lower, upper = (reduce(end, axes).reshape(ask.shape) for end in (x.lower, x.upper))
        if is_rounded:
            scale = np.maximum(-x.lower, x.upper).sum(axes).reshape(ask.shape)
            error = scale * x.dynamic.size / lower.size * float(np.finfo(np.float16).eps)
            lower, upper = lower - error, upper + error
        value = ask.between(lower, upper)
    static = ~np.reshape(x.dynamic.any(axes), ask.shape)
    if static.any():
        value = value.with_static(static, ask.evaluate([x.known, over]))
    return value, reduced_terms(ask.node, x, axes, ask.shape)


def _reduced_roughly(ask: Question, extents: Sequence[object]) -> Value:
    """Over a bounded axis, which may be empty."""
    x = either([ask.inputs[0]], None)
    counts = [extent for extent in extents if isinstance(extent, int)]
    if ask.node.op == "Sum" and ask.dtype.is_integer and len(counts) == len(extents):
        most = math.prod(counts)
        return ask.between(np.minimum(x.lower, 0) * most, np.maximum(x.upper, 0) * most)
    if ask.node.op == "Max":
        return ask.between(-np.inf, x.upper)
    return ask.between(x.lower if ask.node.op == "Min" else -np.inf, np.inf)


def _sorted(ask: Question) -> Answer:
    return _index(ask) if ask.port else (_anywhere(ask, ask.inputs[:1]), None)


def _index(ask: Question) -> Answer:
    """A position along one of the first input's axes."""
    extents = ask.buffers[0].extents if ask.buffers[0] else []
    numbers = [extent for extent in extents if isinstance(extent, int)]
    return ask.between(0, max(numbers) - 1 if extents == numbers != [] else np.inf), None


def _bounded(ask: Question) -> Answer:
    size, bound = ask.inputs
    value = ask.between(np.minimum(size.lower, bound.upper), np.minimum(size.upper, bound.upper))
    return value.replace(origin=f"XlaSetBound '{ask.node.name}'"), None


RULES: dict[str, Callable[[Question], Answer]] = {
    **dict.fromkeys(ELEMENTWISE, _elementwise),
    **dict.fromkeys((*IDENTITY_OPS, *IDENTITY_LIST_OPS, "EnsureShape"), _same),
    **dict.fromkeys(_MOVING_OPS, _moved),
    **dict.fromkeys(("Select", "SelectV2"), _selected),
    **dict.fromkeys((*_REDUCERS, "Prod", "Mean"), _reduced),
    "TopKV2": _sorted,
    **dict.fromkeys(("ArgMax", "ArgMin", "Where"), _index),
    "XlaSetBound": _bounded,
}


def answer(ask: Question) -> Answer:
    if ask.node.op not in RULES or not all(is_real(value.dtype) for value in ask.inputs):
        return Value.unknown(ask.dtype, ask.shape), None
    with np.errstate(all="ignore"):
        return RULES[ask.node.op](ask)
