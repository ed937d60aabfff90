"""Reductions over the rows that share an id, and counts of ids."""

import math
from typing import Any

import numpy as np

from ...graph import NDArray, Shape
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
from ..core.arrays import Combiner, guard_size, require_indices, scatter, take
from ..padding import Buffer, PadContext, pads
from ..padding.indices import align_leading, index_limits, require_inside
from ..padding.masks import align_all, mask

_COMBINERS: dict[str, Combiner] = {"Sum": "add", "Prod": "multiply", "Min": "min", "Max": "max"}

_COUNTED = {
    **{f"UnsortedSegment{name}": how for name, how in _COMBINERS.items()},
    **{f"Segment{name}V2": how for name, how in _COMBINERS.items()},
}
_SORTED = {f"Segment{name}": name for name in (*_COMBINERS, "Mean")}
_SPARSE = {
    f"SparseSegment{name}{suffix}": name
    for name in ("Sum", "Mean", "SqrtN")
    for suffix in ("", "WithNumSegments")
}


@evaluates(*_COUNTED, traits=Trait.ACCUMULATES)
def counted_segments(op: OpContext, data: Array, ids: Array, num_segments: NDArray) -> Array:
    """A row whose id is negative is dropped."""
    require_indices(op, op.xp.maximum(ids, -1), num_segments.item(), least=-1)
    return _reduce(op, data, ids, num_segments.item(), _COUNTED[op.node.op])


@infers(*_COUNTED)
def counted_segments_shape(
    op: NodeContext, data: AbstractValue, ids: AbstractValue, num_segments: AbstractValue
) -> SymbolicShape:
    return dims.concatenate((dims.count(num_segments),), dims.without_leading(data.shape, ids.rank))


@evaluates(*_SORTED, traits=Trait.ACCUMULATES | Trait.SIZED_BY_DATA, host_only=True)
def sorted_segments(op: OpContext, data: NDArray, ids: NDArray) -> NDArray:
    return _reduce_sorted(op, data, ids, _needed(ids), _SORTED[op.node.op])


@infers(*_SORTED)
def sorted_segments_shape(op: NodeContext, data: AbstractValue, ids: AbstractValue) -> Shape:
    count = None if ids.value is None else _needed(ids.value)
    return dims.concatenate((count,), dims.without_leading(data.shape))


mark(Trait.SIZED_BY_DATA, *(f"SparseSegment{how}" for how in ("Sum", "Mean", "SqrtN")))


@evaluates(*_SPARSE, traits=Trait.ACCUMULATES, ignores=["sparse_gradient"], host_only=True)
def sparse_segments(
    op: OpContext, data: NDArray, indices: NDArray, ids: NDArray, count: NDArray | None = None
) -> NDArray:
    require_indices(op, indices, len(data))
    segments = _needed(ids) if count is None else count.item()
    return _reduce_sorted(
        op, np.asarray(take(op, data, indices)), ids, segments, _SPARSE[op.node.op]
    )


@infers(*_SPARSE)
def sparse_segments_shape(
    op: NodeContext,
    data: AbstractValue,
    indices: AbstractValue,
    ids: AbstractValue,
    count: AbstractValue | None = None,
) -> SymbolicShape:
    if count is None:
        return sorted_segments_shape(op, data, ids)
    return dims.concatenate((dims.count(count),), dims.without_leading(data.shape))


@evaluates("Bincount", "DenseBincount", traits=Trait.ACCUMULATES)
def bincount(op: OpContext, ids: Array, size: NDArray, weights: Array) -> Array:
    """An id past `size` is dropped. Empty weights count each id as one."""
    xp, count = op.xp, size.item()
    rows = ids.shape[:-1] if op.node.op == "DenseBincount" else ()
    guard_size(op, (*rows, count))
    op.require(ids >= 0, "its input holds a negative number")
    is_binary = op.node.op == "DenseBincount" and op.attr("binary_output")
    if is_binary or not weights.size:
        weights = xp.ones(ids.shape, weights.dtype)
    lines = xp.arange(math.prod(rows), dtype=op.index_dtype)
    starts = count * lines.reshape((*rows, 1) if rows else ())
    bins = xp.where(ids < count, ids + starts, -1)
    counts = _reduce(op, weights, bins, math.prod(rows) * count, "add").reshape(*rows, count)
    return (counts > 0).astype(weights.dtype) if is_binary else counts


@infers("Bincount", "DenseBincount")
def bincount_shape(
    op: NodeContext, ids: AbstractValue, size: AbstractValue, weights: AbstractValue
) -> SymbolicShape:
    if op.node.op == "Bincount":
        return (dims.count(size),)
    return None if ids.shape is None else (*ids.shape[:-1], dims.count(size))


@pads("Bincount", "DenseBincount", run_time=["size"])
def pad_bincount(op: PadContext, ids: Buffer, size: Buffer, weights: Buffer) -> Buffer:
    """Padding gets an id past the last bin, and so is dropped."""
    bins = op.dimension(op.sizes(size)[0], "size")
    if 0 not in weights.sizes:
        ids, weights = align_all(op, [ids, weights])
    count = op.emit.cast(op.emit.scalar(bins.extent), ids.dtype)
    rows = ids.dims[:-1] if op.node.op == "DenseBincount" else ()
    return op.apply([*rows, bins], mask(op, ids, ids.bounded_axes, count), count, weights)


def _reduce(op: OpContext, data: Array, ids: Array, count: int, how: Combiner) -> Array:
    dims.merge(op, ids.shape, data.shape[: ids.ndim])
    row = data.shape[ids.ndim :]
    guard_size(op, (count, *row))
    # One spare row takes what is dropped, which keeps every shape static.
    start = op.xp.full((count + 1, *row), _neutral(how, data.dtype), data.dtype)
    targets = op.xp.where(ids < 0, count, ids.astype(op.index_dtype)).reshape(-1)
    return scatter(op, start, targets, data.reshape(ids.size, *row), how)[:count]


def _neutral(how: Combiner, dtype: np.dtype[Any]) -> Any:
    """An empty segment's maximum is the lowest finite number, not minus infinity."""
    if how in ("add", "multiply"):
        return int(how == "multiply")
    import ml_dtypes

    describe: Any = np.iinfo if dtype.kind in "iu" else ml_dtypes.finfo
    limits = describe(dtype)
    return limits.max if how == "min" else limits.min


def _reduce_sorted(op: OpContext, data: NDArray, ids: NDArray, count: int, name: str) -> NDArray:
    dims.with_rank(op, ids.shape, 1)
    require_indices(op, ids, count)
    op.require(ids[1:] >= ids[:-1], "its segment ids are not sorted")
    result = np.asarray(_reduce(op, data, ids, count, _COMBINERS.get(name, "add")))
    sizes = np.bincount(ids, minlength=count).reshape(-1, *[1] * (data.ndim - 1))
    if name in ("Min", "Max"):
        return np.where(sizes > 0, result, np.zeros_like(result))
    if name in ("Mean", "SqrtN"):
        divisors = np.maximum(sizes, 1) ** (1.0 if name == "Mean" else 0.5)
        return np.asarray(result / divisors).astype(data.dtype)
    return result


def _needed(ids: NDArray) -> int:
    return int(ids.max(initial=-1)) + 1


@pads(*_COUNTED, run_time=["num_segments"])
def pad_segments(op: PadContext, data: Buffer, ids: Buffer, count: Buffer) -> Buffer:
    """Gives the padding a negative segment, which these ops drop. The ids are then unsorted."""
    dim = op.dimension(op.sizes(count)[0], "num_segments")
    data, ids = align_leading(op, data, ids, ids.rank)
    ids = mask(op, ids, range(ids.rank), -1)
    if dim.is_bounded:
        require_inside(op, op.emit.op("Less", ids, index_limits(op, ids, [dim])), ids.rank, [dim])
    unsorted = "Unsorted" + op.node.op.removeprefix("Unsorted").removesuffix("V2")
    op.applied = op.emit.node(unsorted, data, ids, op.emit.scalar(dim.extent), name="padded")
    return op.result(op.applied.output(), [dim, *data.dims[ids.rank :]])
