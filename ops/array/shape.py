"""Ops that read shapes or compute with them. Their results are static in compiled code too."""

import itertools
import math
from collections.abc import Sequence

import numpy as np

from ...graph import Dim, NDArray, Shape, TensorType
from ..core import AbstractValue, Array, NodeContext, OpContext, Trait, dims, evaluates, infers
from ..core.arrays import vector
from ..padding import Buffer, Dimension, PadContext, pads
from ..padding.masks import broadcast_dims
from ..sizes.polynomials import product, total


@evaluates("Shape", traits=Trait.MEASURES)
def shape(op: OpContext, x: Array) -> NDArray:
    return _integers(op, _shape_of(x))


@infers("Shape")
def known_shape(op: NodeContext, x: AbstractValue) -> AbstractValue:
    if x.shape is None:
        return AbstractValue(TensorType(op.output_dtype(), (None,)))
    if None in x.shape:
        return AbstractValue(TensorType(op.output_dtype(), (len(x.shape),)), entries=x.sizes)
    return AbstractValue.of(_integers(op, x.shape))


@pads("Shape")
def pad_shape(op: PadContext, x: Buffer) -> Buffer:
    sizes = op.emit.cast(op.emit.vector(x.sizes), op.output_dtype())
    return op.result(sizes, [Dimension.static(x.rank)])


@evaluates("ShapeN", traits=Trait.MEASURES)
def shapes(op: OpContext, xs: list[Array]) -> list[NDArray]:
    return [shape(op, x) for x in xs]


@infers("ShapeN")
def known_shapes(op: NodeContext, xs: list[AbstractValue]) -> list[AbstractValue]:
    return [known_shape(op, x) for x in xs]


@pads("ShapeN")
def pad_shapes(op: PadContext, xs: list[Buffer]) -> list[Buffer]:
    return [pad_shape(op, x) for x in xs]


@evaluates("Size", traits=Trait.MEASURES)
def size(op: OpContext, x: Array) -> NDArray:
    return _integers(op, math.prod(_shape_of(x)))


@infers("Size")
def known_size(op: NodeContext, x: AbstractValue) -> AbstractValue | Shape:
    count = None if x.shape is None else dims.product(x.shape)
    return () if count is None else AbstractValue.of(_integers(op, count))


@pads("Size")
def pad_size(op: PadContext, x: Buffer) -> Buffer:
    return op.result(op.emit.cast(op.emit.scalar(product(x.sizes)), op.output_dtype()), ())


@evaluates("Rank", traits=Trait.MEASURES)
def rank(op: OpContext, x: Array) -> NDArray:
    return _integers(op, len(_shape_of(x)))


@infers("Rank")
def known_rank(op: NodeContext, x: AbstractValue) -> AbstractValue | Shape:
    return () if x.rank is None else AbstractValue.of(_integers(op, x.rank))


@pads("Rank")
def pad_rank(op: PadContext, x: Buffer) -> Buffer:
    return op.apply((), x)


@evaluates("BroadcastArgs")
def broadcast_args(op: OpContext, first: NDArray, second: NDArray) -> NDArray:
    return _integers(op, [b if a == 1 else a for a, b in _aligned(op, first, second)])


@infers("BroadcastArgs")
def broadcast_args_shape(op: NodeContext, first: AbstractValue, second: AbstractValue) -> Shape:
    a, b = first.ints, second.ints
    return (None if a is None or b is None else max(len(a), len(b)),)


@pads("BroadcastArgs", run_time=["s0", "s1"])
def pad_broadcast_args(op: PadContext, first: Buffer, second: Buffer) -> Buffer:
    columns = itertools.zip_longest(op.sizes(first)[::-1], op.sizes(second)[::-1], fillvalue=1)
    pairs = ([op.dimension(size, "shape") for size in column] for column in columns)
    sizes = [broadcast_dims(op, pair).size for pair in pairs][::-1]
    return op.integers(sizes, len(sizes))


@evaluates("BroadcastGradientArgs")
def broadcast_gradient_args(op: OpContext, first: NDArray, second: NDArray) -> list[NDArray]:
    """The axes to sum each gradient over. Unless the shapes are equal, every axis of size 1 is."""
    pairs = _aligned(op, first, second)
    if np.array_equal(first, second):
        pairs = []
    return [
        _integers(op, [axis for axis, pair in enumerate(pairs) if pair[side] == 1])
        for side in (0, 1)
    ]


@infers("BroadcastGradientArgs")
def broadcast_gradient_args_shape(
    op: NodeContext, first: AbstractValue, second: AbstractValue
) -> list[AbstractValue | Shape]:
    if first.value is None or second.value is None:
        return [(None,), (None,)]
    axes = broadcast_gradient_args(OpContext(op.node), first.value, second.value)
    return [AbstractValue.of(value) for value in axes]


@pads("BroadcastGradientArgs", run_time=["s0", "s1"])
def pad_broadcast_gradient_args(op: PadContext, first: Buffer, second: Buffer) -> None:
    """It is left without a reader, since the padder takes the sums over these axes as a whole."""


@evaluates("ConcatOffset")
def concat_offset(op: OpContext, concat_dim: NDArray, shapes: list[NDArray]) -> list[NDArray]:
    parts = [vector(op, value, "shape") for value in shapes]
    axis = dims.normalize_axis(op, concat_dim.item(), len(parts[0]))
    dims.merge(op, *(dims.with_size(part, axis, None) for part in parts))
    starts = itertools.accumulate((part[axis] for part in parts[:-1]), initial=0)
    return [_integers(op, dims.with_size([0] * len(parts[0]), axis, start)) for start in starts]


@infers("ConcatOffset")
def concat_offset_shape(
    op: NodeContext, concat_dim: AbstractValue, shapes: list[AbstractValue]
) -> list[Shape]:
    return [dims.merge(op, (None,), *(item.shape for item in shapes))] * len(shapes)


@pads("ConcatOffset", run_time=["shape"])
def pad_concat_offset(op: PadContext, concat_dim: Buffer, shapes: list[Buffer]) -> list[Buffer]:
    parts = list(map(op.sizes, shapes))
    rank = len(parts[0])
    along = op.axis(concat_dim, rank)
    starts = (total(part[along] for part in parts[:count]) for count in range(len(parts)))
    return [op.integers([n if a == along else 0 for a in range(rank)], rank) for n in starts]


def _shape_of(x: Array) -> tuple[int, ...]:
    """A handle, such as a variable's or a list's, is a scalar that is not held as an array."""
    return tuple(getattr(x, "shape", ()))


def _integers(op: NodeContext, values: int | Sequence[Dim]) -> NDArray:
    dtype = op.output_dtype()
    try:
        return np.array(values, dtype.numpy)
    except OverflowError:
        raise op.error(f"{values} does not fit in {dtype}. Ask for int64") from None


def _aligned(op: OpContext, first: NDArray, second: NDArray) -> list[tuple[int, int]]:
    a, b = vector(op, first, "s0"), vector(op, second, "s1")
    pairs = list(itertools.zip_longest(a[::-1], b[::-1], fillvalue=1))[::-1]
    if any(x != y and 1 not in (x, y) for x, y in pairs):
        raise op.error(f"the shapes {a} and {b} cannot be broadcast together")
    return pairs
