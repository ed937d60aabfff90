"""Ops that rank elements, or find them."""

import numpy as np

from ...graph import DType, NDArray, Shape, TensorRef
from ...graph.tensors import format_shape
from ..core import (
    AbstractValue,
    Array,
    NodeContext,
    OpContext,
    SymbolicShape,
    Trait,
    dims,
    evaluates,
    infers,
)
from ..core.numerics import highest, lax, lowest
from ..padding import Buffer, Dimension, PadContext, pads
from ..padding.buffers import replaced
from ..padding.indices import true_places
from ..padding.masks import align, fit_axis, mask, positions, rebound, reinterpret, take
from ..sizes.polynomials import is_fixed, product
from ..sizes.symbolic import at_most, maximum


@evaluates("TopKV2", ignores=["sorted"])
def top_k(op: OpContext, x: Array, k: NDArray) -> list[Array]:
    """The largest elements and their places. Of equal ones the earlier comes first."""
    count = k.item()
    if not x.ndim or not 0 <= count <= x.shape[-1]:
        raise op.error(f"k={count} is out of range for a tensor of shape {format_shape(x.shape)}")
    index_type = op.output_dtype(1).numpy
    if op.compiled:
        values, places = lax().top_k(x, count)
        return [values, places.astype(index_type)]
    ascending = np.argsort(x[..., ::-1], kind="stable")
    indices = x.shape[-1] - 1 - ascending[..., ::-1][..., :count]
    return [np.take_along_axis(x, indices, -1), indices.astype(index_type)]


@infers("TopKV2")
def top_k_shape(op: NodeContext, x: AbstractValue, k: AbstractValue) -> list[SymbolicShape]:
    return [None if x.sizes is None else (*x.sizes[:-1], dims.count(k))] * 2


@pads("TopKV2", run_time=["k"])
def pad_top_k(op: PadContext, x: Buffer, k: Buffer) -> list[Buffer]:
    emit = op.emit
    (count,), last = op.sizes(k), x.rank - 1
    own = x.dims[last]
    fault = "k = {} is out of range for an axis of size {}"
    op.require([at_most(0, count), at_most(count, own.size)], fault, count, own.size)
    dim = Dimension.static(count) if is_fixed(count) else rebound(op, own, count)
    if own.is_bounded:
        x = fit_axis(op, x, last, Dimension(own.size, maximum(own.extent, dim.extent)))
    dims = replaced(x.dims, last, dim)
    if not own.is_bounded or x.dtype.is_integer:
        node = op.repeat(
            mask(op, x, [last], lowest(x.dtype.numpy)), emit.scalar(dim.extent), sorted=True
        )
        return [op.result(node.output(port), dims) for port in (0, 1)]
    order = fit_axis(op, op.result(_real_first(op, x), x.dims), last, dim)
    values = emit.op("GatherV2", x, order, last, batch_dims=last)
    return [x.held_in(values, dims), op.result(emit.cast(order.ref, op.output_dtype(1)), dims)]


def _real_first(op: PadContext, x: Buffer) -> TensorRef:
    """The last axis's indices by falling value, with "is padding" as the leading key.

    Filling with -inf is not enough, since XLA ranks a negative NaN below it.
    """
    emit, last = op.emit, x.rank - 1
    size, extent = map(emit.scalar, (x.dims[last].size, x.dims[last].extent))
    order = emit.node("TopKV2", mask(op, x, [last], lowest(x.dtype.numpy)), extent).output(1)
    is_real = emit.cast(emit.op("Less", order, size), DType.INT32)
    moves = emit.node("TopKV2", is_real, extent).output(1)
    return emit.op("GatherV2", order, moves, last, batch_dims=last)


@evaluates("InTopK", "InTopKV2", run_time=["k"])
def in_top_k(op: OpContext, predictions: Array, targets: Array, k: Array | None = None) -> Array:
    """Ties count as in. A row that is not all finite, or a target out of range, is out."""
    xp = op.xp
    dims.merge(op, predictions.shape, (*targets.shape, None), (None, None))
    chosen = xp.arange(predictions.shape[1], dtype=targets.dtype) == targets[:, None]
    score = xp.where(chosen, predictions, 0).sum(1, keepdims=True)
    better = (predictions > score).sum(1)
    valid = chosen.any(1) & xp.isfinite(predictions).all(1)
    return valid & (better < (op.attr("k") if k is None else k))


@infers("InTopK", "InTopKV2")
def in_top_k_shape(
    op: NodeContext, predictions: AbstractValue, targets: AbstractValue, *k: AbstractValue
) -> Shape:
    return dims.merge(op, (dims.size_along(predictions.shape, 0),), targets.shape)


@pads("InTopKV2")
def pad_in_top_k(op: PadContext, predictions: Buffer, targets: Buffer, k: Buffer) -> Buffer:
    op.require_static(predictions.dims[1:], "number of classes")
    predictions, targets = align(op, (predictions, 0), (targets, 0))
    return op.apply(targets.dims, predictions, targets, k)


@evaluates("LowerBound", "UpperBound")
def search_sorted(op: OpContext, rows: Array, values: Array) -> Array:
    dims.merge(op, (None, None), *(dims.with_size(x.shape, 1, None) for x in (rows, values)))
    side = "left" if op.node.op == "LowerBound" else "right"

    def search(row: Array, wanted: Array) -> Array:
        return op.xp.searchsorted(row, wanted, side)

    if op.compiled:
        import jax

        places = jax.vmap(search)(rows, values)
    else:
        places = np.reshape(list(map(search, rows, values)), values.shape)
    return places.astype(op.output_dtype().numpy)


@infers("LowerBound", "UpperBound")
def search_sorted_shape(op: NodeContext, rows: AbstractValue, values: AbstractValue) -> Shape:
    return dims.merge(op, (dims.size_along(rows.shape, 0), None), values.shape)


@pads("LowerBound", "UpperBound")
def pad_search_sorted(op: PadContext, rows: Buffer, values: Buffer) -> Buffer:
    """Padding sorts last, where only a value that is as large can pass it."""
    rows, values = align(op, (rows, 0), (values, 0))
    places = op.apply(values.dims, mask(op, rows, [1], highest(rows.dtype.numpy)), values)
    last = op.emit.cast(op.emit.scalar(rows.dims[1].size), places.dtype)
    return places.held_in(op.emit.op("Minimum", places, last))


@evaluates("Where", traits=Trait.SIZED_BY_DATA, host_only=True)
def where(op: OpContext, condition: NDArray) -> NDArray:
    return np.argwhere(condition).astype(np.int64)


@infers("Where")
def where_shape(op: NodeContext, condition: AbstractValue) -> Shape:
    count = None if condition.value is None else int(np.count_nonzero(condition.value))
    return (count, condition.rank)


@pads("Where", always=True)
def pad_where(op: PadContext, condition: Buffer) -> Buffer:
    emit = op.emit
    if condition.dtype is not DType.BOOL:
        condition = op.result(emit.op("NotEqual", condition, 0), condition.dims)
    cells = product(condition.extents)
    chosen = mask(op, condition, condition.bounded_axes, False)
    flat = reinterpret(op, chosen, [Dimension.static(cells)])
    places, _, dim = true_places(op, flat.ref, cells)
    strides = [product(condition.extents[axis + 1 :]) for axis in range(condition.rank)]
    divisors, periods = (
        emit.vector([maximum(size, 1) for size in sizes]) for sizes in (strides, condition.extents)
    )
    column = emit.op("ExpandDims", places, 1)
    coordinates = emit.op("FloorMod", emit.op("FloorDiv", column, divisors), periods)
    return op.result(emit.cast(coordinates, DType.INT64), [dim, Dimension.static(condition.rank)])


UNIQUE_OPS = ("Unique", "UniqueV2", "UniqueWithCounts", "UniqueWithCountsV2")


@evaluates(*UNIQUE_OPS, traits=Trait.SIZED_BY_DATA, host_only=True)
def unique(op: OpContext, x: NDArray, axis: NDArray | None = None) -> list[NDArray]:
    """The distinct slices in the order in which they first appear. Every NaN is distinct."""
    along = _unique_axis(op, x.ndim, axis)
    slices = np.moveaxis(x, along, 0)
    keys = slices.tolist() if x.ndim == 1 else (tuple(item.ravel().tolist()) for item in slices)
    numbers: dict[object, int] = {}
    index = np.array([numbers.setdefault(key, len(numbers)) for key in keys], np.int64)
    _, firsts, counts = np.unique(index, return_index=True, return_counts=True)
    dtype = op.output_dtype(1).numpy
    outputs = [x.take(firsts, along), index.astype(dtype), counts.astype(dtype)]
    return outputs if "WithCounts" in op.node.op else outputs[:2]


@infers(*UNIQUE_OPS)
def unique_shape(
    op: NodeContext, x: AbstractValue, axis: AbstractValue | None = None
) -> list[Shape]:
    shape = x.shape or (None,) if axis is None else x.shape
    shapes: list[Shape] = [dims.rank_only(shape), (None,), (None,)]
    if shape is not None and (axis is None or axis.value is not None):
        along = _unique_axis(op, len(shape), axis.value if axis else None)
        shapes[:2] = dims.with_size(shape, along, None), (shape[along],)
    return shapes if "WithCounts" in op.node.op else shapes[:2]


@pads("Unique", "UniqueV2", "UniqueWithCounts", "UniqueWithCountsV2", always=True)
def pad_unique(op: PadContext, x: Buffer, *axis: Buffer) -> list[Buffer]:
    emit = op.emit
    if x.rank != 1:
        raise op.unsupported("only a vector's distinct values can be found in compiled code")
    (own,) = x.dims
    first = _first_occurrences(op, x)
    is_first = op.result(emit.op("Equal", first, positions(op, own.extent)), x.dims)
    places, ranks, dim = true_places(op, mask(op, is_first, [0], False).ref, own.extent)
    index = op.result(emit.op("GatherV2", ranks, first, 0), x.dims)
    dtype = op.output_dtype(1)
    results = [take(op, x, 0, places, dim), op.result(emit.cast(index.ref, dtype), x.dims)]
    if "WithCounts" in op.node.op:
        ones, ids = emit.op("OnesLike", results[1]), mask(op, index, [0], -1)
        counts = emit.op("UnsortedSegmentSum", ones, ids, emit.scalar(own.extent))
        results.append(op.result(counts, [dim]))
    return results


def _first_occurrences(op: PadContext, x: Buffer) -> TensorRef:
    """For each cell the place of the first that equals it. Padding comes last, so it never is."""
    emit = op.emit
    (dim,) = x.dims
    place, extent = positions(op, dim.extent), emit.scalar(dim.extent)
    keys = x if x.dtype is not DType.BOOL else op.result(emit.cast(x.ref, DType.INT32), x.dims)
    ranked = emit.node("TopKV2", keys, extent)
    values, order = keys.held_in(ranked.output(0)), ranked.output(1)
    previous = take(op, values, 0, emit.op("Sub", place, 1), dim)
    starts = emit.op(
        "LogicalAnd", emit.op("NotEqual", values, previous), emit.op("Greater", place, 0)
    )
    run = emit.op("Cumsum", emit.cast(starts, DType.INT32), 0)
    firsts = emit.op("GatherV2", emit.op("UnsortedSegmentMin", order, run, extent), run, 0)
    return emit.op("UnsortedSegmentSum", firsts, order, extent)


def _unique_axis(op: NodeContext, rank: int, axis: NDArray | None) -> int:
    if axis is not None and axis.size:
        return dims.normalize_axis(op, axis.item(), rank)
    if rank != 1:
        raise op.error(f"without an axis it needs a vector, but its input has {rank} dimensions")
    return 0


@evaluates("ListDiff", traits=Trait.SIZED_BY_DATA)
def list_diff(op: OpContext, x: NDArray, y: NDArray) -> list[NDArray]:
    dims.with_rank(op, x.shape, 1)
    kept = np.flatnonzero(np.isin(x, y, invert=True))
    return [x[kept], kept.astype(op.output_dtype(1).numpy)]


@infers("ListDiff")
def list_diff_shape(op: NodeContext, x: AbstractValue, y: AbstractValue) -> list[Shape]:
    if x.value is None or y.value is None:
        return [(None,), (None,)]
    return [(int(np.isin(x.value, y.value, invert=True).sum()),)] * 2
