"""Ops that read or write at given indices. Padding must not be taken for an index."""

from collections.abc import Sequence

from ....graph import TensorRef
from ..buffers import Buffer, Dimension, replaced
from ..cells import align, common, fit, mask, real_cells, window
from ..context import PadContext, pads


@pads("Gather", "GatherV2")
def pad_gather(op: PadContext, x: Buffer, indices: Buffer, *axis: Buffer) -> Buffer:
    batch = op.node.get("batch_dims", 0)
    batch += indices.rank if batch < 0 else 0
    along = op.axis(axis[0], x.rank) if axis else 0
    x, indices = _align_leading(op, x, indices, batch)
    indices = _checked(op, indices, x.dims[along : along + 1], range(indices.rank))
    return op.apply(replaced(x.dims, along, *indices.dims[batch:]), x, indices, *axis)


@pads("GatherNd")
def pad_gather_nd(op: PadContext, x: Buffer, indices: Buffer) -> Buffer:
    depth = _depth(op, indices)
    indices = _checked(op, indices, x.dims[:depth], range(indices.rank - 1))
    return op.apply([*indices.dims[:-1], *x.dims[depth:]], x, indices)


@pads(
    *(f"UnsortedSegment{how}" for how in ("Sum", "Prod", "Max", "Min")), run_time=["num_segments"]
)
def pad_segments(op: PadContext, data: Buffer, ids: Buffer, count: Buffer) -> Buffer:
    """These ops drop a negative segment."""
    dim = op.dimension(op.sizes(count)[0], "num_segments")
    data, ids = _align_leading(op, data, ids, ids.rank)
    ids = mask(op, ids, range(ids.rank), -1)
    if dim.is_bounded:
        _require_all(op, op.emit.op("Less", ids, _limits(op, ids, [dim])), ids.rank, [dim])
    return op.apply([dim, *data.dims[ids.rank :]], data, ids, op.emit.scalar(dim.extent))


@pads(*(f"TensorScatter{how}" for how in ("Update", "Add", "Sub", "Max", "Min")))
def pad_tensor_scatter(op: PadContext, x: Buffer, indices: Buffer, updates: Buffer) -> Buffer:
    indices, updates, roomy = _with_spare_row(op, x.dims, indices, updates)
    extended = window(op, x, [0] * x.rank, roomy)
    return window(op, op.apply(roomy, extended, indices, updates), [0] * x.rank, x.dims)


@pads("ScatterNd", run_time=["shape"])
def pad_scatter_nd(op: PadContext, indices: Buffer, updates: Buffer, shape: Buffer) -> Buffer:
    dims = [op.dimension(size, "shape") for size in op.sizes(shape)]
    indices, updates, roomy = _with_spare_row(op, dims, indices, updates)
    extents = op.emit.cast(op.emit.vector([dim.extent for dim in roomy]), indices.dtype)
    return window(op, op.apply(roomy, indices, updates, extents), [0] * len(dims), dims)


def _with_spare_row(
    op: PadContext, dims: Sequence[Dimension], indices: Buffer, updates: Buffer
) -> tuple[Buffer, Buffer, Sequence[Dimension]]:
    """Sends padded indices to an extra row of the target, since the plain op fails on a stray one."""
    depth, outer = _depth(op, indices), indices.rank - 1
    indices, updates = _align_leading(op, indices, updates, outer)
    for pair in zip(dims[depth:], updates.dims[outer:], strict=True):
        common(op, pair)
    updates = fit(op, updates, [*updates.dims[:outer], *dims[depth:]])
    _checked(op, indices, dims[:depth], range(outer), always=True)
    if not indices.is_bounded:
        return indices, updates, dims
    spare = op.emit.cast(op.emit.vector([dims[0].extent, *[0] * (depth - 1)]), indices.dtype)
    roomy = replaced(dims, 0, Dimension(dims[0].size, dims[0].extent + 1))
    return mask(op, indices, range(outer), spare), updates, roomy


def _depth(op: PadContext, indices: Buffer) -> int:
    depth = indices.dims[-1].size
    if not isinstance(depth, int):
        raise op.unsupported("the last axis of its indices must have a known size")
    return depth


def _align_leading(op: PadContext, a: Buffer, b: Buffer, count: int) -> tuple[Buffer, Buffer]:
    for axis in range(count):
        a, b = align(op, (a, axis), (b, axis))
    return a, b


def _checked(
    op: PadContext, indices: Buffer, dims: Sequence[Dimension], axes: range, *, always: bool = False
) -> Buffer:
    """The indices with 0 for padding. The op checks them against extents, but not against sizes."""
    emit = op.emit
    if always or any(dim.is_bounded for dim in dims):
        inside = emit.op("Less", indices, _limits(op, indices, dims))
        if real := real_cells(op, indices.dims, axes):
            inside = emit.op("SelectV2", real, inside, True)
        _require_all(op, inside, indices.rank, dims)
    return mask(op, indices, axes, 0)


def _limits(op: PadContext, indices: Buffer, dims: Sequence[Dimension]) -> TensorRef:
    sizes = [dim.size for dim in dims]
    return op.emit.cast(
        op.emit.array(sizes, () if len(sizes) == 1 else (len(sizes),)), indices.dtype
    )


def _require_all(op: PadContext, inside: TensorRef, rank: int, dims: Sequence[Dimension]) -> None:
    holds = op.emit.op("All", inside, op.emit.vector(range(rank)))
    fault = "an index is out of range for the size " + " by ".join("{}" for _ in dims)
    op.require_tensor(holds, fault, *(dim.size for dim in dims))
