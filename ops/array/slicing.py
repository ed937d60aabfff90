"""Contiguous windows of a tensor."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from ...graph import NDArray, Shape
from ...graph.attributes import CONSTANT_INPUTS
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
from ..core.arrays import scatter, vector, zeros
from ..core.context import is_static
from ..core.numerics import lax
from ..padding import Buffer, Dimension, PadContext, pads
from ..padding.masks import rebound, taken_as_size, window
from ..sizes.polynomials import Polynomial, Size, is_fixed
from ..sizes.symbolic import at_most, clip, less, maximum, select


@evaluates("Slice", traits=Trait.MOVES, run_time=["begin"])
def slice_(op: OpContext, x: Array, begin: Array, size: NDArray) -> Array:
    sizes = vector(op, size, "size", x.ndim)
    if is_static(begin) or -1 in sizes:
        # A size of -1 makes the output's shape depend on `begin`.
        starts = vector(op, op.constant(begin, "begin"), "begin", x.ndim)
        return x[_fixed_window(op, x.shape, starts, sizes)]
    if min(sizes, default=0) < 0:
        raise op.error(f"size {sizes} may hold no negative number but -1")
    # A dynamic slice would move the window back inside, where plain TensorFlow fails.
    room = np.array(x.shape, np.int64) - np.array(sizes, np.int64)
    begin = begin.astype(op.index_dtype)
    op.require((begin >= 0) & (begin <= room), _out_of_range(x.shape, sizes), begin)
    return _window(op, x, begin, sizes) if np.all(room >= 0) else zeros(op, sizes, x.dtype)


def _fixed_window(op: OpContext, shape: Sequence[int], starts: list[int], sizes: list[int]) -> Any:
    stops = [d if n == -1 else b + n for b, n, d in zip(starts, sizes, shape, strict=True)]
    if not all(0 <= b <= e <= d for b, e, d in zip(starts, stops, shape, strict=True)):
        raise op.error(_out_of_range(shape, sizes).format(list(starts)))
    return (*map(slice, starts, stops), ...)


def _out_of_range(shape: Sequence[int], sizes: Sequence[int]) -> str:
    return f"a window at begin {{}} of size {list(sizes)} is out of range for shape {list(shape)}"


@infers("Slice")
def slice_shape(
    op: NodeContext, x: AbstractValue, begin: AbstractValue, size: AbstractValue
) -> SymbolicShape:
    unknown = dims.merge(op, *map(dims.rank_only, (x.sizes, begin.ints, size.ints)))
    if unknown is None:
        return None
    axes = zip(x.sizes or unknown, begin.elements or unknown, size.elements or unknown, strict=True)
    return tuple(_extent(*axis) for axis in axes)


@pads("Slice", run_time=["begin", "size"])
def pad_slice(op: PadContext, x: Buffer, begin: Buffer, size: Buffer) -> Buffer | None:
    starts, wanted = op.sizes(begin), op.sizes(size)
    if not (op.bucketed or x.is_bounded) and all(isinstance(n, int) and n >= 0 for n in wanted):
        return None
    is_explicit = CONSTANT_INPUTS in op.node.attrs
    dims = []
    for axis, (dim, start, count) in enumerate(zip(x.dims, starts, wanted, strict=True)):
        fault = f"a window at {{}} of size {{}} is outside axis {axis}, whose size is {{}}"
        values = start, count, dim.size
        fits = [at_most(0, start), at_most(-1, count)]
        if not is_explicit or isinstance(count, int):
            count = select(less(count, 0), dim.size - start, count)
        op.require([*fits, at_most(0, count), at_most(start + count, dim.size)], fault, *values)
        count = taken_as_size(op, count, wanted[axis])
        dims.append(Dimension.static(count) if is_fixed(count) else rebound(op, dim, count))
        room = dim.extent - count if is_fixed(count) else dim.extent
        starts[axis] = start if is_fixed(start) else clip(start, 0, maximum(room, 0))
    return window(op, x, starts, dims)


def _extent(length: Size | None, begin: Size | None, size: Size | None) -> Size | None:
    if size == -1 and length is not None and begin is not None:
        rest = length - begin
        return rest if isinstance(rest, Polynomial) else dims.as_size(rest)
    return dims.as_size(size)


@evaluates("XlaDynamicSlice")
def xla_dynamic_slice(op: OpContext, x: Array, start: Array, size: NDArray) -> Array:
    """A window that, unlike a `Slice`'s, is moved inside if it sticks out."""
    sizes = vector(op, size, "size_indices", x.ndim)
    return _window(op, x, _clamped(op, start, x.shape, sizes), sizes)


@infers("XlaDynamicSlice")
def xla_dynamic_slice_shape(
    op: NodeContext, x: AbstractValue, start: AbstractValue, size: AbstractValue
) -> SymbolicShape:
    return dims.merge(op, dims.as_shape(size), dims.rank_only(x.sizes))


@evaluates("XlaDynamicUpdateSlice")
def xla_dynamic_update_slice(op: OpContext, x: Array, update: Array, start: Array) -> Array:
    begin = _clamped(op, start, x.shape, update.shape)
    if op.compiled:
        return lax().dynamic_update_slice(x, update, list(begin))
    return scatter(op, x, (*map(slice, begin, np.add(begin, update.shape)), ...), update, "set")


@infers("XlaDynamicUpdateSlice")
def xla_dynamic_update_slice_shape(op: NodeContext, x: AbstractValue, *_: AbstractValue) -> Shape:
    return x.shape


def _clamped(op: OpContext, start: Array, shape: tuple[int, ...], sizes: Sequence[int]) -> Array:
    if start.shape != (len(shape),) or len(sizes) != len(shape):
        raise op.error(f"it needs one start and one size for each axis of {format_shape(shape)}")
    if not all(0 <= size <= length for size, length in zip(sizes, shape, strict=True)):
        raise op.error(f"a window of size {list(sizes)} does not fit in {format_shape(shape)}")
    room = np.array(shape, np.int64) - np.array(sizes, np.int64)
    return op.xp.clip(start.astype(op.index_dtype), 0, room)


def _window(op: OpContext, x: Array, begin: Array, sizes: Sequence[int]) -> Array:
    if op.compiled:
        return lax().dynamic_slice(x, list(begin), sizes)
    window: Any = *map(slice, begin, np.add(begin, sizes)), ...
    return x[window]
