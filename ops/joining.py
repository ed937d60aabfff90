"""Ops that join tensors along an axis, or cut one apart."""

import itertools
from collections.abc import Sequence
from typing import Any

from ..graph import Dim, NDArray, Shape
from . import dims
from .arrays import vector
from .context import Array, Known, NodeContext, OpContext
from .dims import Dims
from .registry import evaluates, infers


@evaluates("Pack")
def pack(op: OpContext, values: list[Array]) -> Array:
    dims.merge(op, *(value.shape for value in values))
    return op.xp.stack(values, dims.normalize_axis(op, op.attr("axis"), values[0].ndim + 1))


@infers("Pack")
def pack_shape(op: NodeContext, values: list[Known]) -> Shape:
    shape = dims.merge(op, *(value.shape for value in values))
    if shape is None:
        return None
    axis = dims.normalize_axis(op, op.attr("axis"), len(shape) + 1)
    return (*shape[:axis], len(values), *shape[axis:])


@evaluates("Unpack")
def unpack(op: OpContext, x: Array) -> list[Array]:
    axis = _unpacked_axis(op, x.shape)
    return [_along(x, axis, index) for index in range(x.shape[axis])]


@infers("Unpack")
def unpack_shape(op: NodeContext, x: Known) -> list[Shape]:
    shape = x.shape
    if shape is not None:
        axis = _unpacked_axis(op, shape)
        shape = shape[:axis] + shape[axis + 1 :]
    return [shape] * int(op.attr("num"))


def _unpacked_axis(op: NodeContext, shape: Dims) -> int:
    axis = dims.normalize_axis(op, op.attr("axis"), len(shape))
    if shape[axis] not in (None, op.attr("num")):
        raise op.error(f"axis {axis} has size {shape[axis]}, but num is {op.attr('num')}")
    return axis


@evaluates("ConcatV2")
def concat(op: OpContext, values: list[Array], axis: NDArray) -> Array:
    _concatenated(op, [value.shape for value in values], axis.item())
    return op.xp.concatenate(values, axis.item())


@infers("ConcatV2")
def concat_shape(op: NodeContext, values: list[Known], axis: Known) -> Shape:
    return _concatenated(op, [value.shape for value in values], dims.scalar(axis))


@evaluates("Concat")
def concat_v1(op: OpContext, axis: NDArray, values: list[Array]) -> Array:
    return concat(op, values, axis)


@infers("Concat")
def concat_v1_shape(op: NodeContext, axis: Known, values: list[Known]) -> Shape:
    return concat_shape(op, values, axis)


def _concatenated(op: NodeContext, shapes: Sequence[Shape], axis: int | None) -> Shape:
    ranked = [shape for shape in shapes if shape is not None]
    if not ranked or axis is None:
        return dims.rank_only(ranked[0]) if ranked else None
    axis = dims.normalize_axis(op, axis, min(map(len, ranked)))
    others = dims.merge(op, *(dims.with_size(shape, axis, None) for shape in ranked))
    total = dims.add(dims.size_along(shape, axis) for shape in shapes)
    return dims.with_size(others or (), axis, total)


@evaluates("Split")
def split(op: OpContext, split_dim: NDArray, x: Array) -> list[Array]:
    axis = dims.normalize_axis(op, split_dim.item(), x.ndim)
    return _pieces(x, axis, _equal_parts(op, x.shape[axis]))


@infers("Split")
def split_shape(op: NodeContext, split_dim: Known, x: Known) -> list[Shape]:
    axis = dims.scalar(split_dim)
    if x.shape is None or axis is None:
        return [dims.rank_only(x.shape)] * int(op.attr("num_split"))
    axis = dims.normalize_axis(op, axis, len(x.shape))
    return [dims.with_size(x.shape, axis, size) for size in _equal_parts(op, x.shape[axis])]


@evaluates("SplitV")
def split_v(op: OpContext, x: Array, size_splits: NDArray, split_dim: NDArray) -> list[Array]:
    axis = dims.normalize_axis(op, split_dim.item(), x.ndim)
    sizes = vector(op, size_splits, "size_splits", op.attr("num_split"))
    return _pieces(x, axis, _given_parts(op, x.shape[axis], sizes))


@infers("SplitV")
def split_v_shape(op: NodeContext, x: Known, size_splits: Known, split_dim: Known) -> list[Shape]:
    axis, count = dims.scalar(split_dim), int(op.attr("num_split"))
    if x.shape is None or axis is None:
        return [dims.rank_only(x.shape)] * count
    axis = dims.normalize_axis(op, axis, len(x.shape))
    sizes = _given_parts(op, x.shape[axis], size_splits.ints or (None,) * count)
    return [dims.with_size(x.shape, axis, size) for size in sizes]


def _equal_parts(op: NodeContext, length: Dim) -> list[Dim]:
    count: int = op.attr("num_split")
    return [dims.divide(op, length, count)] * count


def _given_parts(op: NodeContext, length: Dim, sizes: Sequence[Dim]) -> list[Dim]:
    """The sizes, with a -1 standing for what the others leave."""
    given = dims.add(size for size in sizes if size != -1)
    rest = None if length is None or given is None else length - given
    parts = [rest if size == -1 else size for size in sizes]
    negative = any(size is not None and size < 0 for size in parts)
    if negative or sizes.count(-1) > 1 or (rest and -1 not in sizes):
        raise op.error(f"size_splits {list(sizes)} do not add up to the axis's size of {length}")
    return parts


def _pieces(x: Array, axis: int, sizes: Sequence[Any]) -> list[Array]:
    edges = itertools.accumulate(sizes, initial=0)
    return [_along(x, axis, slice(start, stop)) for start, stop in itertools.pairwise(edges)]


def _along(x: Array, axis: int, index: int | slice) -> Array:
    return x[(*[slice(None)] * axis, index, ...)]
