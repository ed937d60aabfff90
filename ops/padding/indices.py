"""Bounded indices, whose padding must not be taken for an index."""

from collections.abc import Sequence

from ...graph import DType, TensorRef
from ..sizes.polynomials import Size
from .buffers import Buffer, Dimension
from .context import PadContext
from .masks import align, mask, positions, real_cells


def index_depth(op: PadContext, indices: Buffer) -> int:
    depth = indices.dims[-1].size
    if not isinstance(depth, int):
        raise op.unsupported("the last axis of its indices must have a known size")
    return depth


def align_leading(op: PadContext, a: Buffer, b: Buffer, count: int) -> tuple[Buffer, Buffer]:
    for axis in range(count):
        a, b = align(op, (a, axis), (b, axis))
    return a, b


def checked_indices(
    op: PadContext,
    indices: Buffer,
    dims: Sequence[Dimension],
    axes: range,
    *,
    always: bool = False,
    waived: Size = 0,
) -> Buffer:
    """The indices with 0 for padding. The op checks them against extents, but not against sizes.

    In a call for which `waived` holds, any index will do.
    """
    emit = op.emit
    if op.is_drop_in:
        return _clamped(op, indices, dims, axes)
    if waived != 0:
        indices = indices.held_in(emit.op("SelectV2", emit.flag(waived), 0, indices))
    if always or any(dim.is_bounded for dim in dims):
        inside = emit.op("Less", indices, index_limits(op, indices, dims))
        if real := real_cells(op, indices.dims, axes):
            inside = emit.op("SelectV2", real, inside, True)
        if waived != 0:
            inside = emit.op("LogicalOr", emit.flag(waived), inside)
        require_inside(op, inside, indices.rank, dims)
    return mask(op, indices, axes, 0)


def _clamped(op: PadContext, indices: Buffer, dims: Sequence[Dimension], axes: range) -> Buffer:
    """XLA moves an index that is too large to the last cell, which must be the last real one."""
    if any(dim.is_bounded for dim in dims):
        last = op.emit.op("Sub", index_limits(op, indices, dims), 1)
        indices = indices.held_in(op.emit.op("Minimum", indices, last))
    return mask(op, indices, axes, 0)


def index_limits(op: PadContext, indices: Buffer, dims: Sequence[Dimension]) -> TensorRef:
    sizes = [dim.size for dim in dims]
    return op.emit.cast(
        op.emit.array(sizes, () if len(sizes) == 1 else (len(sizes),)), indices.dtype
    )


def require_inside(op: PadContext, inside: TensorRef, rank: int, dims: Sequence[Dimension]) -> None:
    if op.is_drop_in:
        return
    holds = op.emit.op("All", inside, op.emit.vector(range(rank)))
    fault = "an index is out of range for the size " + " by ".join("{}" for _ in dims)
    op.require_tensor(holds, fault, *(dim.size for dim in dims))


def true_places(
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
