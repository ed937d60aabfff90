"""The few moves that every padding rule is made of: mask, fit, shift and gather."""

import dataclasses
import functools
from collections.abc import Iterable, Sequence
from typing import Any

import numpy as np

from ...graph import TensorRef
from ...graph.attributes import CONSTANT_INPUTS
from ..sizes.polynomials import Size, is_fixed
from ..sizes.symbolic import (
    at_most,
    clip,
    equal,
    limits,
    maximum,
    minimum,
    never_exceeds,
    select,
    upper_bound,
)
from .buffers import ONE, Buffer, Dimension, replaced
from .context import PadContext, origin_of


def positions(op: PadContext, extent: Size) -> TensorRef:
    """0, 1, ... up to the extent."""
    emit = op.emit
    return emit.once(("range", extent), lambda: emit.op("Range", 0, emit.scalar(extent), 1))


def along(op: PadContext, vector: TensorRef, axis: int, rank: int) -> TensorRef:
    """A vector reshaped so that it broadcasts along one axis of a tensor."""
    trailing = list(range(1, rank - axis))
    for new_axis in trailing:
        key = ("expand", vector)
        vector = op.emit.once(key, functools.partial(op.emit.op, "ExpandDims", vector, new_axis))
    return vector


def real_cells(op: PadContext, dims: Sequence[Dimension], axes: Iterable[int]) -> TensorRef | None:
    """True where a cell is real along the given axes. None if none of them is bounded."""
    emit = op.emit

    def real(axis: int) -> TensorRef:
        dim = dims[axis]
        below = emit.once(
            dim, lambda: emit.op("Less", positions(op, dim.extent), emit.scalar(dim.size))
        )
        return along(op, below, axis, len(dims))

    def both(a: TensorRef, b: TensorRef) -> TensorRef:
        return emit.once(("and", a, b), lambda: emit.op("LogicalAnd", a, b))

    flags = [real(axis) for axis in sorted(axes) if dims[axis].is_bounded]
    return functools.reduce(both, flags) if flags else None


def mask(op: PadContext, x: Buffer, axes: Iterable[int], fill: Any) -> Buffer:
    """Sets the padding along some axes to a number or a scalar tensor."""
    fill = fill.item() if isinstance(fill, np.ndarray) else fill
    is_zero = not isinstance(fill, Buffer | TensorRef) and fill == 0
    needed = frozenset(axes).intersection(x.bounded_axes) - (x.zeroed if is_zero else frozenset())
    real = real_cells(op, x.dims, needed)
    if real is None:
        return x
    shown = "a given value" if isinstance(fill, Buffer | TensorRef) else fill
    op.notes.append(f"the padding of '{x.ref.short}' is set to {shown}")
    key = ("mask", x.ref, real, fill)
    ref = op.emit.once(key, lambda: op.emit.op("SelectV2", real, x, fill, name="mask"))
    return Buffer(ref, x.dtype, x.dims, needed | x.zeroed if is_zero else frozenset())


def mask_contracted(op: PadContext, x: Buffer, axes: Iterable[int]) -> Buffer:
    """Zeros the padding of a factor. Both factors need it, since 0 times NaN is NaN."""
    needed = set(axes)
    return x if needed <= x.weightless else mask(op, x, needed, 0)


def window(
    op: PadContext, x: Buffer, starts: Sequence[Size], dims: Sequence[Dimension], fill: Any = 0
) -> Buffer:
    """The cells from `starts` on. Those outside the buffer, before it or behind, hold `fill`.

    The buffer is extended first, because XLA moves a window that sticks out. A start must have a
    lower bound.
    """
    emit = op.emit
    paddings: list[Size] = []
    begins: list[Size] = []
    whole = True
    for start, old, new in zip(starts, x.extents, dims, strict=True):
        start = minimum(start, old)
        first, last = limits(start)
        assert not isinstance(first, float) and not isinstance(last, float)
        before, behind = maximum(-first, 0), maximum(last + new.extent - old, 0)
        paddings += [before, behind]
        begins.append(start + before)
        whole &= before + old + behind == new.extent
    ref = x.ref
    if any(amount != 0 for amount in paddings):
        ref = emit.op("PadV2", ref, emit.array(paddings, (x.rank, 2)), fill)
    if not whole:
        marks: Any = {} if all(map(is_fixed, begins)) else {CONSTANT_INPUTS: ("size",)}
        extents = emit.vector([dim.extent for dim in dims])
        ref = emit.op("Slice", ref, emit.vector(begins), extents, **marks)
    return x.held_in(ref, dims)


def fit(op: PadContext, x: Buffer, dims: Sequence[Dimension]) -> Buffer:
    """The same cells in a buffer of other extents. Two static extents are left to the op."""
    dims = [
        new if old.is_bounded or new.is_bounded else old
        for old, new in zip(x.dims, dims, strict=True)
    ]
    if x.extents == [dim.extent for dim in dims]:
        return dataclasses.replace(x, dims=tuple(dims))
    return op.emit.once(("fit", x, *dims), lambda: window(op, x, [0] * x.rank, dims))


def fit_axis(op: PadContext, x: Buffer, axis: int, dim: Dimension) -> Buffer:
    return fit(op, x, replaced(x.dims, axis, dim))


def take(op: PadContext, x: Buffer, axis: int, indices: TensorRef, dim: Dimension) -> Buffer:
    """Gathers along an axis. An index outside the buffer gives padding."""
    emit = op.emit
    x = never_empty(op, x, [axis])
    last = emit.scalar(x.dims[axis].extent - 1)
    inside = emit.op("Minimum", emit.op("Maximum", indices, 0), last)
    return x.held_in(emit.op("GatherV2", x, inside, axis), replaced(x.dims, axis, dim))


def never_empty(op: PadContext, x: Buffer, axes: Iterable[int]) -> Buffer:
    """The buffer with at least one cell along these axes, for padded indices to point at."""
    short = [axis for axis in axes if not never_exceeds(1, x.dims[axis].extent)]
    dims = [
        Dimension(dim.size, maximum(dim.extent, 1)) if axis in short else dim
        for axis, dim in enumerate(x.dims)
    ]
    return window(op, x, [0] * x.rank, dims) if short else x


def reinterpret(op: PadContext, x: Buffer, dims: Sequence[Dimension]) -> Buffer:
    """The buffer's cells, padding included, under other dimensions."""
    extents = [dim.extent for dim in dims]
    if extents == x.extents:
        return x.held_in(x.ref, dims)
    return x.held_in(op.emit.op("Reshape", x, op.emit.vector(extents)), dims)


def rebound(op: PadContext, dim: Dimension, size: Size) -> Dimension:
    """An axis cut to `size`: XLA's `SetDimensionSizeWithRebound`. The bound never grows."""
    bound = upper_bound(size)
    extent = dim.extent if bound is None else clip(bound, 0, dim.extent)
    if not is_fixed(size) and isinstance(extent, int) and extent != dim.extent:
        op.notes.append(f"{origin_of(size)} tightens a bound from {dim.extent} to {extent}")
    return Dimension(clip(size, 0, extent), extent)


def taken_as_size(op: PadContext, count: Size, operand: Size) -> Size:
    """A slice's length, limited by the bound of the operand that asks for it.

    A negative operand counts from the end, and could ask for more. Like XLA, compiled code takes
    an operand with only an upper bound for a size; unlike XLA, it fails if that was wrong.
    """
    lower, upper = limits(operand)
    if op.bucketed or not isinstance(lower, float) or not isinstance(upper, int) or upper < 0:
        return count
    op.require([at_most(count, upper)], "the size {} is outside its bound {}", count, upper)
    return minimum(count, upper)


def with_all_sizes(x: Buffer, sizes: Sequence[Size]) -> Buffer:
    """XLA's `SetAllDimensionSizes`: fixed entries are ignored, and no bound is tightened."""
    dims = (
        dim if is_fixed(size) else Dimension(clip(size, 0, dim.extent), dim.extent)
        for dim, size in zip(x.dims, sizes, strict=True)
    )
    return x.held_in(x.ref, dims)


def common(op: PadContext, dims: Sequence[Dimension]) -> Dimension:
    """One dimension for several whose sizes must be equal."""
    chosen = min(dims, key=lambda dim: (dim.is_bounded, not isinstance(dim.extent, int)))
    for dim in dims:
        if (dim.is_bounded or chosen.is_bounded) and not known_equal(op, dim.size, chosen.size):
            fault = "the sizes {} and {} must be equal"
            op.require([equal(dim.size, chosen.size)], fault, chosen.size, dim.size)
            op.emit.equals[_earliest(op, dim.size)] = _earliest(op, chosen.size)
    return chosen


def align(op: PadContext, *places: tuple[Buffer, int]) -> list[Buffer]:
    """Brings one axis of each buffer to a common dimension."""
    dim = common(op, [x.dims[axis] for x, axis in places])
    return [fit_axis(op, x, axis % x.rank, dim) for x, axis in places]


def conformed(op: PadContext, x: Buffer, dims: Sequence[Dimension]) -> Buffer:
    """A tensor that must have these sizes, in a buffer of these extents."""
    if x.rank != len(dims):
        raise op.unsupported(f"it would have to broadcast {x.type} to rank {len(dims)}")
    for pair in zip(dims, x.dims, strict=True):
        common(op, pair)
    return fit(op, x, dims)


def align_all(op: PadContext, xs: Sequence[Buffer], skip: int | None = None) -> list[Buffer]:
    """Brings buffers of one shape, but for the axis `skip`, to common dimensions."""
    if len({x.rank for x in xs}) > 1:
        raise op.error(f"its operands differ in rank: {', '.join(str(x.type) for x in xs)}")
    columns = enumerate(zip(*(x.dims for x in xs), strict=True))
    dims = [None if axis == skip else common(op, column) for axis, column in columns]
    return [fit(op, x, [new or old for new, old in zip(dims, x.dims, strict=True)]) for x in xs]


def broadcast(
    op: PadContext, operands: Sequence[Buffer], skip: int = 0
) -> tuple[list[Buffer], list[Dimension]]:
    """Operands that broadcast as buffers just as the tensors do, and their result's dimensions.

    The last `skip` axes of each take no part.
    """
    xs = list(operands)
    dims = []
    for back in range(max(x.rank for x in xs), skip, -1):
        dim = broadcast_dims(op, [x.dims[-back] for x in xs if x.rank >= back])
        xs = [stretch(op, x, x.rank - back, dim) if x.rank >= back else x for x in xs]
        dims.append(dim)
    return xs, dims


def broadcast_dims(op: PadContext, dims: Sequence[Dimension]) -> Dimension:
    wide = [dim for dim in dims if dim != ONE] or [ONE]
    return functools.reduce(functools.partial(_broadcast_pair, op), wide)


def stretch(op: PadContext, x: Buffer, axis: int, dim: Dimension) -> Buffer:
    """Fits an axis to `dim`, and repeats its first cell if its size is 1 at run time."""
    own = x.dims[axis]
    if own == ONE or not (own.is_bounded or dim.is_bounded):
        return x
    fitted = fit_axis(op, x, axis, dim)
    is_single = equal(own.size, 1)
    if known_equal(op, own.size, dim.size) or is_single == 0:
        return fitted
    first = window(op, x, [0] * x.rank, replaced(x.dims, axis, ONE))
    spread = op.emit.op("SelectV2", op.emit.flag(is_single), first, fitted, name="broadcast")
    return fitted.held_in(spread)


def _broadcast_pair(op: PadContext, a: Dimension, b: Dimension) -> Dimension:
    if known_equal(op, a.size, b.size):
        return b if a.is_bounded and not b.is_bounded else a
    key = ("broadcast", frozenset((a, b)))
    dim = op.emit.once(key, lambda: _either_dimension(op, a, b))
    for part in (a, b):
        op.emit.once(("broadcast", frozenset((part, dim))), lambda: dim)
        sources = op.emit.broadcast_from
        sources.setdefault(dim.size, set()).update({part.size}, sources.get(part.size, ()))
    return dim


def _either_dimension(op: PadContext, a: Dimension, b: Dimension) -> Dimension:
    if a.is_bounded or b.is_bounded:
        fits = maximum(equal(a.size, b.size), maximum(equal(a.size, 1), equal(b.size, 1)))
        op.require([fits], "the sizes {} and {} cannot be broadcast together", a.size, b.size)
    for dim in sorted((a, b), key=lambda dim: dim.is_bounded):
        if equal(dim.size, 1) == 0:
            return dim
    size = select(equal(a.size, 1), b.size, a.size)
    return Dimension(size, maximum(a.extent, b.extent) if a.is_bounded or b.is_bounded else size)


def _earliest(op: PadContext, size: Size) -> Size:
    while size in op.emit.equals:
        size = op.emit.equals[size]
    return size


def known_equal(op: PadContext, a: Size, b: Size) -> bool:
    """Whether two sizes are the same, or a check holds them equal."""
    return _earliest(op, a) == _earliest(op, b)
