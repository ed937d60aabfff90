"""Ops that rank cells, and ops whose output's size depends on their data."""

from ....graph import DType, TensorRef
from ..buffers import Buffer, Dimension, replaced
from ..cells import align, fit_axis, lowest, mask, positions, rebound, reinterpret, take
from ..context import PadContext, pads
from ..polynomials import Size, is_fixed, product
from ..sizes import at_most, maximum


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
        node = op.repeat(mask(op, x, [last], lowest(x.dtype)), emit.scalar(dim.extent), sorted=True)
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
    order = emit.node("TopKV2", mask(op, x, [last], lowest(x.dtype)), extent).output(1)
    is_real = emit.cast(emit.op("Less", order, size), DType.INT32)
    moves = emit.node("TopKV2", is_real, extent).output(1)
    return emit.op("GatherV2", order, moves, last, batch_dims=last)


@pads("InTopKV2")
def pad_in_top_k(op: PadContext, predictions: Buffer, targets: Buffer, k: Buffer) -> Buffer:
    op.require_static(predictions.dims[1:], "number of classes")
    predictions, targets = align(op, (predictions, 0), (targets, 0))
    return op.apply(targets.dims, predictions, targets, k)


@pads("Where", always=True)
def pad_where(op: PadContext, condition: Buffer) -> Buffer:
    emit = op.emit
    if condition.dtype is not DType.BOOL:
        condition = op.result(emit.op("NotEqual", condition, 0), condition.dims)
    cells = product(condition.extents)
    chosen = mask(op, condition, condition.bounded_axes, False)
    flat = reinterpret(op, chosen, [Dimension.static(cells)])
    places, _, dim = _compacted(op, flat.ref, cells)
    strides = [product(condition.extents[axis + 1 :]) for axis in range(condition.rank)]
    divisors, periods = (
        emit.vector([maximum(size, 1) for size in sizes]) for sizes in (strides, condition.extents)
    )
    column = emit.op("ExpandDims", places, 1)
    coordinates = emit.op("FloorMod", emit.op("FloorDiv", column, divisors), periods)
    return op.result(emit.cast(coordinates, DType.INT64), [dim, Dimension.static(condition.rank)])


def _compacted(
    op: PadContext, chosen: TensorRef, extent: Size
) -> tuple[TensorRef, TensorRef, Dimension]:
    """The places of the true cells in order, each cell's rank among them, and their count."""
    emit = op.emit
    ones = emit.cast(chosen, DType.INT32)
    ranks = emit.op("Cumsum", ones, 0, exclusive=True)
    targets = emit.op("SelectV2", chosen, ranks, -1)
    places = emit.op("UnsortedSegmentSum", positions(op, extent), targets, emit.scalar(extent))
    op.notes.append("it keeps as many cells as its input has, and counts the real ones")
    return places, ranks, op.counted(emit.op("Sum", ones, 0, name="count"), extent)


@pads("Unique", "UniqueV2", "UniqueWithCounts", "UniqueWithCountsV2", always=True)
def pad_unique(op: PadContext, x: Buffer, *axis: Buffer) -> list[Buffer]:
    emit = op.emit
    if x.rank != 1:
        raise op.unsupported("only a vector's distinct values can be found in compiled code")
    (own,) = x.dims
    first = _first_occurrences(op, x)
    is_first = op.result(emit.op("Equal", first, positions(op, own.extent)), x.dims)
    places, ranks, dim = _compacted(op, mask(op, is_first, [0], False).ref, own.extent)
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
