"""Ops that join tensors along an axis, or cut one apart."""

import itertools
from collections.abc import Sequence
from typing import Any, TypeAlias

from ...graph import Dim, NDArray, Shape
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
from ..core.arrays import vector
from ..core.dims import Dims, normalize_axis
from ..padding import Buffer, Dimension, PadContext, pads
from ..padding.buffers import inserted, replaced
from ..padding.masks import align_all, fit_axis, positions, rebound, take, window
from ..sizes.polynomials import Size, total
from ..sizes.symbolic import at_most, equal, floor_div, floor_mod, less, select

Subscript: TypeAlias = tuple[Any, ...]
"""What goes between an array's brackets."""


@evaluates("Pack", traits=Trait.MOVES)
def pack(op: OpContext, values: list[Array]) -> Array:
    dims.merge(op, *(value.shape for value in values))
    return op.xp.stack(values, dims.normalize_axis(op, op.attr("axis"), values[0].ndim + 1))


@infers("Pack")
def pack_shape(op: NodeContext, values: list[AbstractValue]) -> SymbolicShape:
    shape = dims.merge(op, *(value.sizes for value in values))
    if shape is None:
        return None
    axis = dims.normalize_axis(op, op.attr("axis"), len(shape) + 1)
    return (*shape[:axis], len(values), *shape[axis:])


@pads("Pack")
def pad_pack(op: PadContext, xs: list[Buffer]) -> Buffer:
    xs = align_all(op, xs)
    axis = normalize_axis(op, op.attr("axis"), xs[0].rank + 1)
    return op.apply(inserted(xs[0].dims, axis, Dimension.static(len(xs))), xs)


@evaluates("Unpack", traits=Trait.MOVES)
def unpack(op: OpContext, x: Array) -> list[Array]:
    axis = _unpacked_axis(op, x.shape)
    return [x[_along(axis, index)] for index in range(x.shape[axis])]


@infers("Unpack")
def unpack_shape(op: NodeContext, x: AbstractValue) -> list[Shape]:
    shape = x.shape
    if shape is not None:
        axis = _unpacked_axis(op, shape)
        shape = shape[:axis] + shape[axis + 1 :]
    return [shape] * int(op.attr("num"))


@pads("Unpack")
def pad_unpack(op: PadContext, x: Buffer) -> list[Buffer]:
    axis, count = normalize_axis(op, op.attr("axis"), x.rank), op.attr("num")
    size = x.dims[axis].size
    op.require([equal(size, count)], f"it cannot unpack {{}} slices into {count}", size)
    node = op.repeat(fit_axis(op, x, axis, Dimension.static(count)))
    return [x.held_in(node.output(port), replaced(x.dims, axis)) for port in range(count)]


def _unpacked_axis(op: NodeContext, shape: Dims) -> int:
    axis = dims.normalize_axis(op, op.attr("axis"), len(shape))
    if shape[axis] not in (None, op.attr("num")):
        raise op.error(f"axis {axis} has size {shape[axis]}, but num is {op.attr('num')}")
    return axis


@evaluates("ConcatV2", traits=Trait.MOVES)
def concat(op: OpContext, values: list[Array], axis: NDArray) -> Array:
    _concatenated(op, tuple(value.shape for value in values), axis.item())
    return op.xp.concatenate(values, axis.item())


@infers("ConcatV2")
def concat_shape(
    op: NodeContext, values: list[AbstractValue], axis: AbstractValue
) -> SymbolicShape:
    return _concatenated(op, tuple(value.sizes for value in values), dims.scalar(axis))


@pads("ConcatV2")
def pad_concat(op: PadContext, xs: list[Buffer], axis: Buffer) -> Buffer:
    emit = op.emit
    along = op.axis(axis, xs[0].rank)
    xs = align_all(op, xs, skip=along)
    parts = [x.dims[along] for x in xs]
    whole = Dimension(total(dim.size for dim in parts), total(dim.extent for dim in parts))
    dims = replaced(xs[0].dims, along, whole)
    if not any(dim.is_bounded for dim in parts[:-1]):
        return op.apply(dims, xs, axis) if op.node.op == "ConcatV2" else op.apply(dims, axis, xs)
    op.notes.append("each operand is moved up to the real end of the one before")
    sources = place = positions(op, whole.extent)
    for dim, end in zip(parts[:-1], itertools.accumulate(dim.size for dim in parts), strict=False):
        if dim.is_bounded:
            is_past = emit.op("GreaterEqual", place, emit.scalar(end))
            gap = emit.op("SelectV2", is_past, emit.scalar(dim.extent - dim.size), 0)
            sources = emit.op("AddV2", sources, gap)
    return take(op, xs[0].held_in(emit.op("ConcatV2", xs, axis), dims), along, sources, whole)


@evaluates("Concat", traits=Trait.MOVES)
def concat_v1(op: OpContext, axis: NDArray, values: list[Array]) -> Array:
    return concat(op, values, axis)


@infers("Concat")
def concat_v1_shape(
    op: NodeContext, axis: AbstractValue, values: list[AbstractValue]
) -> SymbolicShape:
    return concat_shape(op, values, axis)


@pads("Concat")
def pad_concat_v1(op: PadContext, axis: Buffer, xs: list[Buffer]) -> Buffer:
    return pad_concat(op, xs, axis)


def _concatenated(
    op: NodeContext, shapes: tuple[SymbolicShape, ...], axis: int | None
) -> SymbolicShape:
    ranked = [shape for shape in shapes if shape is not None]
    if not ranked or axis is None:
        return dims.rank_only(ranked[0]) if ranked else None
    axis = dims.normalize_axis(op, axis, min(map(len, ranked)))
    others = dims.merge(op, *(dims.with_size(shape, axis, None) for shape in ranked))
    total = dims.add(dims.size_along(shape, axis) for shape in shapes)
    return dims.with_size(others or (), axis, total)


@evaluates("Split", traits=Trait.MOVES)
def split(op: OpContext, split_dim: NDArray, x: Array) -> list[Array]:
    axis = dims.normalize_axis(op, split_dim.item(), x.ndim)
    return [x[key] for key in _pieces(axis, _equal_parts(op, x.shape[axis]))]


@infers("Split")
def split_shape(op: NodeContext, split_dim: AbstractValue, x: AbstractValue) -> list[Shape]:
    axis = dims.scalar(split_dim)
    if x.shape is None or axis is None:
        return [dims.rank_only(x.shape)] * int(op.attr("num_split"))
    axis = dims.normalize_axis(op, axis, len(x.shape))
    return [dims.with_size(x.shape, axis, size) for size in _equal_parts(op, x.shape[axis])]


@pads("Split")
def pad_split(op: PadContext, axis: Buffer, x: Buffer) -> list[Buffer]:
    along, count = op.axis(axis, x.rank), op.attr("num_split")
    whole = x.dims[along]
    part = whole.map(lambda size: floor_div(size, count))
    if not whole.is_bounded:
        node = op.repeat(axis, x)
        return [x.held_in(node.output(at), replaced(x.dims, along, part)) for at in range(count)]
    fault = f"it cannot split {{}} into {count} equal parts"
    op.require([equal(floor_mod(whole.size, count), 0)], fault, whole.size)
    return _windows(op, x, along, [part] * count)


@evaluates("SplitV", traits=Trait.MOVES)
def split_v(op: OpContext, x: Array, size_splits: NDArray, split_dim: NDArray) -> list[Array]:
    axis = dims.normalize_axis(op, split_dim.item(), x.ndim)
    sizes = vector(op, size_splits, "size_splits", op.attr("num_split"))
    return [x[key] for key in _pieces(axis, _given_parts(op, x.shape[axis], sizes))]


@infers("SplitV")
def split_v_shape(
    op: NodeContext, x: AbstractValue, size_splits: AbstractValue, split_dim: AbstractValue
) -> list[Shape]:
    axis, count = dims.scalar(split_dim), int(op.attr("num_split"))
    if x.shape is None or axis is None:
        return [dims.rank_only(x.shape)] * count
    axis = dims.normalize_axis(op, axis, len(x.shape))
    sizes = _given_parts(op, x.shape[axis], size_splits.ints or (None,) * count)
    return [dims.with_size(x.shape, axis, size) for size in sizes]


@pads("SplitV", run_time=["size_splits"])
def pad_split_v(op: PadContext, x: Buffer, lengths: Buffer, axis: Buffer) -> list[Buffer]:
    along, wanted = op.axis(axis, x.rank), op.sizes(lengths)
    whole = x.dims[along]
    rest = whole.size - total(select(less(size, 0), 0, size) for size in wanted)
    sizes = [select(less(size, 0), rest, size) for size in wanted]
    fits = [equal(total(sizes), whole.size), *(at_most(0, size) for size in sizes)]
    op.require(fits, "its size_splits do not add up to {}", whole.size)
    return _windows(op, x, along, [rebound(op, whole, size) for size in sizes])


def _windows(op: PadContext, x: Buffer, axis: int, parts: Sequence[Dimension]) -> list[Buffer]:
    starts: list[Size] = [0] * x.rank
    pieces = []
    for part in parts:
        pieces.append(window(op, x, starts, replaced(x.dims, axis, part)))
        starts[axis] += part.size
    return pieces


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


def _pieces(axis: int, sizes: Sequence[Any]) -> list[Subscript]:
    edges = itertools.accumulate(sizes, initial=0)
    return [_along(axis, slice(start, stop)) for start, stop in itertools.pairwise(edges)]


def _along(axis: int, index: int | slice) -> Subscript:
    return (*[slice(None)] * axis, index, ...)
