"""Ops that write to a tensor at computed indices."""

from collections.abc import Sequence

import numpy as np

from ...graph import NDArray, NotConstantError, Shape, TensorRef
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
    mark,
)
from ..core.arrays import Combiner, guard_size, require_indices, scatter, take, vector, zeros
from ..padding import Buffer, Dimension, PadContext, masks, pads
from ..padding.buffers import replaced
from ..padding.indices import (
    align_leading,
    checked_indices,
    index_depth,
    require_inside,
    true_places,
)
from ..padding.layout import rearrange
from ..padding.masks import align_all, conformed, mask, positions, reinterpret, window
from ..sizes.polynomials import SizeSource, product, total
from ..sizes.symbolic import fixed
from .gathering import indexed_rows

_COMBINERS: dict[str, Combiner] = {
    "TensorScatterUpdate": "set",
    "TensorScatterAdd": "add",
    "TensorScatterSub": "add",
    "TensorScatterMin": "min",
    "TensorScatterMax": "max",
    "ScatterNdNonAliasingAdd": "add",
}
_CONSTANT_INDICES = "its operand 'indices' must be a compile-time constant"


mark(Trait.ACCUMULATES, "TensorScatterAdd", "TensorScatterSub")
mark(Trait.MOVES, "DynamicStitch")


@evaluates(*_COMBINERS)
def tensor_scatter(op: OpContext, x: Array, indices: Array, updates: Array) -> Array:
    if op.node.op == "TensorScatterSub":
        updates = -updates
    return _scatter_nd(op, x, indices, updates, _COMBINERS[op.node.op])


@infers(*_COMBINERS)
def tensor_scatter_shape(op: NodeContext, x: AbstractValue, *_: AbstractValue) -> Shape:
    return x.shape


@evaluates("ScatterNd", traits=Trait.ACCUMULATES)
def scatter_nd(op: OpContext, indices: Array, updates: Array, shape: NDArray) -> Array:
    sizes = vector(op, shape, "shape")
    guard_size(op, sizes)
    return _scatter_nd(op, zeros(op, sizes, updates.dtype), indices, updates, "add")


@infers("ScatterNd")
def scatter_nd_shape(
    op: NodeContext, indices: AbstractValue, updates: AbstractValue, shape: AbstractValue
) -> SymbolicShape:
    return dims.as_shape(shape)


@pads("ScatterNd", run_time=["shape"])
def pad_scatter_nd(op: PadContext, indices: Buffer, updates: Buffer, shape: Buffer) -> Buffer:
    dims = [op.dimension(size, "shape") for size in op.sizes(shape)]
    indices, updates, roomy = _with_spare_row(op, dims, indices, updates)
    extents = op.emit.cast(op.emit.vector([dim.extent for dim in roomy]), indices.dtype)
    return window(op, op.apply(roomy, indices, updates, extents), [0] * len(dims), dims)


def _with_spare_row(
    op: PadContext, dims: Sequence[Dimension], indices: Buffer, updates: Buffer
) -> tuple[Buffer, Buffer, Sequence[Dimension]]:
    """Sends padded indices to an extra row of the target, as the plain op fails on a stray one."""
    depth, outer = index_depth(op, indices), indices.rank - 1
    indices, updates = align_leading(op, indices, updates, outer)
    updates = conformed(op, updates, [*updates.dims[:outer], *dims[depth:]])
    checked_indices(op, indices, dims[:depth], range(outer), always=True)
    if not indices.is_bounded:
        return indices, updates, dims
    spare = op.emit.cast(op.emit.vector([dims[0].extent, *[0] * (depth - 1)]), indices.dtype)
    roomy = replaced(dims, 0, Dimension(dims[0].size, dims[0].extent + 1))
    return mask(op, indices, range(outer), spare), updates, roomy


def _scatter_nd(op: OpContext, x: Array, indices: Array, updates: Array, how: Combiner) -> Array:
    rows, offsets = indexed_rows(op, x, indices)
    expected = (*offsets.shape, *rows.shape[1:])
    if updates.shape != expected:
        shapes = format_shape(expected), format_shape(updates.shape)
        raise op.error("its updates must have shape {}, not {}".format(*shapes))
    flat = updates.reshape(offsets.size, *rows.shape[1:])
    return scatter(op, rows, offsets.reshape(-1), flat, how).reshape(x.shape)


@evaluates("SparseToDense")
def sparse_to_dense(
    op: OpContext, indices: Array, shape: NDArray, values: Array, default: Array
) -> Array:
    sizes = vector(op, shape, "output_shape")
    guard_size(op, sizes)
    dense = op.xp.full(sizes, default, default.dtype)
    rows, offsets = indexed_rows(
        op, dense, indices if indices.ndim == 2 else indices.reshape(-1, 1)
    )
    if op.attr("validate_indices"):
        op.require(offsets[1:] > offsets[:-1], "its indices are repeated or out of order")
    updates = op.xp.broadcast_to(values, offsets.shape)
    return scatter(op, rows, offsets, updates, "set").reshape(sizes)


@infers("SparseToDense")
def sparse_to_dense_shape(
    op: NodeContext, indices: AbstractValue, shape: AbstractValue, *values: AbstractValue
) -> SymbolicShape:
    return dims.as_shape(shape)


@evaluates("DynamicStitch", "ParallelDynamicStitch", traits=Trait.SIZED_BY_DATA)
def dynamic_stitch(op: OpContext, indices: list[NDArray], data: list[Array]) -> Array:
    """Interleaves rows. Of two with one index the later wins, and one with none is zero."""
    pairs = list(zip(indices, data, strict=True))
    dims.merge(op, *(part.shape[index.ndim :] for index, part in pairs))
    for index, part in pairs:
        dims.merge(op, index.shape, part.shape[: index.ndim])
    row = data[0].shape[indices[0].ndim :]
    targets = np.concatenate([index.ravel() for index in indices])
    if targets.min(initial=0) < 0:
        raise op.error(f"index {targets.min()} is negative")
    count = int(targets.max(initial=-1)) + 1
    guard_size(op, (count, *row))
    sources = np.full(count, targets.size)
    sources[targets] = np.arange(targets.size)
    parts = [part.reshape(index.size, *row) for index, part in pairs]
    return take(op, op.xp.concatenate([*parts, zeros(op, (1, *row), data[0].dtype)]), sources)


@infers("DynamicStitch", "ParallelDynamicStitch")
def dynamic_stitch_shape(
    op: NodeContext, indices: list[AbstractValue], data: list[AbstractValue]
) -> Shape:
    pairs = zip(indices, data, strict=True)
    row = dims.merge(op, *(dims.without_leading(part.shape, index.rank) for index, part in pairs))
    highest = [int(index.value.max(initial=-1)) for index in indices if index.value is not None]
    return dims.concatenate((max(highest) + 1 if len(highest) == len(indices) else None,), row)


@pads("DynamicStitch", "ParallelDynamicStitch", run_time=["indices"])
def pad_dynamic_stitch(op: PadContext, indices: list[Buffer], data: list[Buffer]) -> Buffer:
    """Indices that are constants tell how many rows of each part are real."""
    pairs = list(zip(indices, data, strict=True))
    if not all(map(op.operands.is_constant, indices)):
        if not op.bucketed:
            raise NotConstantError(op.describe(_CONSTANT_INDICES), [op.node.name])
        return _stitched(op, pairs)
    for index, part in pairs:
        op.require_static(part.dims[index.rank :], "row")
    parts = [align_leading(op, index, part, index.rank)[1] for index, part in pairs]
    stitched = op.repeat(indices, parts).output()
    row = data[0].dims[indices[0].rank :]
    count = fixed(SizeSource("dimension", stitched, 0, (1 + len(row),)))
    return op.result(stitched, (Dimension.static(count), *row))


def _stitched(op: PadContext, pairs: Sequence[tuple[Buffer, Buffer]]) -> Buffer:
    """Gathers each row from the last place that names it. There can be no more rows than given."""
    emit, ids, parts = op.emit, [], []
    for index, part in pairs:
        index, part = align_leading(op, index, part, index.rank)
        rows = Dimension.static(product(index.extents))
        ids.append(reinterpret(op, mask(op, index, index.bounded_axes, -1), [rows]))
        parts.append(reinterpret(op, part, [rows, *part.dims[index.rank :]]))
    parts, extent = align_all(op, parts, skip=0), total(x.extents[0] for x in ids)
    targets, whole = (_joined(op, pieces) for pieces in (ids, parts))
    count = emit.op("AddV2", emit.op("Maximum", emit.op("Max", targets, 0), -1), 1, name="count")
    fits = emit.op("LessEqual", count, emit.scalar(extent))
    op.require_tensor(fits, "it was padded for indices that leave no gaps")
    sources = emit.op("UnsortedSegmentMax", positions(op, extent), targets, emit.scalar(extent))
    stacked = parts[0].held_in(whole, replaced(parts[0].dims, 0, Dimension.static(extent)))
    taken = masks.take(op, stacked, 0, sources, op.counted(count, extent))
    is_named = masks.along(op, emit.op("GreaterEqual", sources, 0), 0, taken.rank)
    return taken.held_in(emit.op("SelectV2", is_named, taken, 0))


def _joined(op: PadContext, pieces: list[Buffer]) -> TensorRef:
    return op.emit.op("ConcatV2", pieces, 0) if len(pieces) > 1 else pieces[0].ref


@evaluates("DynamicPartition", traits=Trait.SIZED_BY_DATA, host_only=True)
def dynamic_partition(op: OpContext, data: NDArray, partitions: NDArray) -> list[NDArray]:
    count = op.attr("num_partitions")
    dims.merge(op, partitions.shape, data.shape[: partitions.ndim])
    require_indices(op, partitions, count)
    return [data[partitions == number] for number in range(count)]


@infers("DynamicPartition")
def dynamic_partition_shape(
    op: NodeContext, data: AbstractValue, partitions: AbstractValue
) -> list[Shape]:
    row, chosen = dims.without_leading(data.shape, partitions.rank), partitions.value
    return [
        dims.concatenate((None if chosen is None else int(np.sum(chosen == number)),), row)
        for number in range(op.attr("num_partitions"))
    ]


@pads("DynamicPartition", always=True)
def pad_dynamic_partition(op: PadContext, data: Buffer, partitions: Buffer) -> list[Buffer]:
    emit, count = op.emit, op.attr("num_partitions")
    data, partitions = align_leading(op, data, partitions, partitions.rank)
    rows = Dimension(product(partitions.sizes), product(partitions.extents))
    data = rearrange(op, data, [rows, *data.dims[partitions.rank :]])
    partitions = rearrange(op, partitions, [rows])
    real = mask(op, partitions, [0], 0)
    inside = emit.op("LogicalAnd", emit.op("LessEqual", 0, real), emit.op("Less", real, count))
    require_inside(op, inside, 1, [Dimension.static(count)])
    numbers, parts = mask(op, partitions, [0], -1), []
    for number in range(count):
        places, _, dim = true_places(op, emit.op("Equal", numbers, number), rows.extent)
        parts.append(masks.take(op, data, 0, places, dim))
    return parts


@pads(*(f"TensorScatter{how}" for how in ("Update", "Add", "Sub", "Max", "Min")))
def pad_tensor_scatter(op: PadContext, x: Buffer, indices: Buffer, updates: Buffer) -> Buffer:
    indices, updates, roomy = _with_spare_row(op, x.dims, indices, updates)
    extended = window(op, x, [0] * x.rank, roomy)
    return window(op, op.apply(roomy, extended, indices, updates), [0] * x.rank, x.dims)
