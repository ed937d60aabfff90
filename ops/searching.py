"""Ops that rank elements, or find them."""

import numpy as np

from ..graph import NDArray, Shape
from ..graph.tensors import format_shape
from . import dims
from .context import Array, Known, NodeContext, OpContext
from .registry import evaluates, infers


@evaluates("TopKV2", ignores=["sorted"])
def top_k(op: OpContext, x: Array, k: NDArray) -> list[Array]:
    """Of equal elements the earlier comes first."""
    count = k.item()
    if not x.ndim or not 0 <= count <= x.shape[-1]:
        raise op.error(f"k={count} is out of range for a tensor of shape {format_shape(x.shape)}")
    index_type = op.output_dtype(1).numpy
    if op.compiled:
        from jax import lax

        values, places = lax.top_k(x, count)
        return [values, places.astype(index_type)]
    ascending = np.argsort(x[..., ::-1], kind="stable")
    indices = x.shape[-1] - 1 - ascending[..., ::-1][..., :count]
    return [np.take_along_axis(x, indices, -1), indices.astype(index_type)]


@infers("TopKV2")
def top_k_shape(op: NodeContext, x: Known, k: Known) -> list[Shape]:
    return [None if x.shape is None else (*x.shape[:-1], dims.count(k))] * 2


@evaluates("InTopK", "InTopKV2", run_time=["k"])
def in_top_k(op: OpContext, predictions: Array, targets: Array, k: Array = None) -> Array:
    """Ties count as in. A row that is not all finite, or a target out of range, is out."""
    xp = op.xp
    dims.merge(op, predictions.shape, (*targets.shape, None), (None, None))
    chosen = xp.arange(predictions.shape[1], dtype=targets.dtype) == targets[:, None]
    score = xp.where(chosen, predictions, 0).sum(1, keepdims=True)
    better = (predictions > score).sum(1)
    valid = chosen.any(1) & xp.isfinite(predictions).all(1)
    return valid & (better < (op.attr("k") if k is None else k))


@infers("InTopK", "InTopKV2")
def in_top_k_shape(op: NodeContext, predictions: Known, targets: Known, *k: Known) -> Shape:
    return dims.merge(op, (dims.size_along(predictions.shape, 0),), targets.shape)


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
def search_sorted_shape(op: NodeContext, rows: Known, values: Known) -> Shape:
    return dims.merge(op, (dims.size_along(rows.shape, 0), None), values.shape)


@evaluates("Where", host_only=True)
def where(op: OpContext, condition: NDArray) -> NDArray:
    return np.argwhere(condition).astype(np.int64)


@infers("Where")
def where_shape(op: NodeContext, condition: Known) -> Shape:
    count = None if condition.value is None else int(np.count_nonzero(condition.value))
    return (count, condition.rank)


UNIQUE_OPS = ("Unique", "UniqueV2", "UniqueWithCounts", "UniqueWithCountsV2")


@evaluates(*UNIQUE_OPS, host_only=True)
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
def unique_shape(op: NodeContext, x: Known, axis: Known | None = None) -> list[Shape]:
    shape = x.shape or (None,) if axis is None else x.shape
    shapes: list[Shape] = [dims.rank_only(shape), (None,), (None,)]
    if shape is not None and (axis is None or axis.value is not None):
        along = _unique_axis(op, len(shape), axis.value if axis else None)
        shapes[:2] = dims.with_size(shape, along, None), (shape[along],)
    return shapes if "WithCounts" in op.node.op else shapes[:2]


def _unique_axis(op: NodeContext, rank: int, axis: NDArray | None) -> int:
    if axis is not None and axis.size:
        return dims.normalize_axis(op, axis.item(), rank)
    if rank != 1:
        raise op.error(f"without an axis it needs a vector, but its input has {rank} dimensions")
    return 0


@evaluates("ListDiff")
def list_diff(op: OpContext, x: NDArray, y: NDArray) -> list[NDArray]:
    dims.with_rank(op, x.shape, 1)
    kept = np.flatnonzero(np.isin(x, y, invert=True))
    return [x[kept], kept.astype(op.output_dtype(1).numpy)]


@infers("ListDiff")
def list_diff_shape(op: NodeContext, x: Known, y: Known) -> list[Shape]:
    if x.value is None or y.value is None:
        return [(None,), (None,)]
    return [(int(np.isin(x.value, y.value, invert=True).sum()),)] * 2
