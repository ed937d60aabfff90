"""Ops that reverse or rotate a tensor's elements, and keep its shape."""

import numpy as np

from ...graph import DType, NDArray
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
from ..core.arrays import require_indices, scatter, take, vector, zeros
from ..core.context import is_static
from ..core.dims import normalize_axis
from ..padding import Buffer, PadContext, masks, pads
from ..padding.masks import align, mask, positions, window
from ..sizes.symbolic import maximum


@infers("Reverse", "ReverseV2", "ReverseSequence", "Roll", "InvertPermutation")
def same_shape(op: NodeContext, x: AbstractValue, *others: AbstractValue) -> SymbolicShape:
    return x.sizes


@evaluates("Reverse")
def reverse_flagged(op: OpContext, x: Array, flags: NDArray) -> Array:
    return reverse(op, x, np.flatnonzero(vector(op, flags, "dims", x.ndim)))


@evaluates("ReverseV2", traits=Trait.MOVES)
def reverse(op: OpContext, x: Array, axis: NDArray) -> Array:
    axes = [dims.normalize_axis(op, item, x.ndim) for item in vector(op, axis, "axis")]
    if len(set(axes)) != len(axes):
        raise op.error(f"axis {axis.tolist()} names an axis twice")
    return op.xp.flip(x, tuple(axes)) if axes else x


@pads("ReverseV2")
def pad_reverse(op: PadContext, x: Buffer, axes: Buffer) -> Buffer:
    turned = op.axes(axes, x.rank)
    gaps = [dim.extent - dim.size if axis in turned else 0 for axis, dim in enumerate(x.dims)]
    return window(op, op.apply(x.dims, x, axes), gaps, x.dims)


@evaluates("ReverseSequence")
def reverse_sequence(op: OpContext, x: Array, lengths: Array) -> Array:
    xp = op.xp
    axes = [dims.normalize_axis(op, op.attr(name), x.ndim) for name in ("batch_dim", "seq_dim")]
    rows = xp.moveaxis(x, axes, (0, 1))
    batch, steps = rows.shape[:2]
    dims.merge(op, lengths.shape, (batch,))
    ends = lengths.astype(op.index_dtype)[:, None]
    fault = f"seq_lengths {{}} must lie between 0 and {steps}"
    op.require((ends >= 0) & (ends <= steps), fault, lengths)
    step = xp.arange(steps, dtype=op.index_dtype)
    sources = xp.where(step < ends, ends - 1 - step, step)
    flat = rows.reshape(batch * steps, *rows.shape[2:])
    starts = steps * xp.arange(batch, dtype=op.index_dtype)[:, None]
    return xp.moveaxis(take(op, flat, starts + sources), (0, 1), axes)


@pads("ReverseSequence")
def pad_reverse_sequence(op: PadContext, x: Buffer, lengths: Buffer) -> Buffer:
    emit = op.emit
    batch, steps = (normalize_axis(op, op.attr(name), x.rank) for name in ("batch_dim", "seq_dim"))
    x, lengths = align(op, (x, batch), (lengths, 0))
    lengths = mask(op, lengths, [0], 0)
    size = x.dims[steps].size
    fits = emit.op("LessEqual", lengths, emit.cast(emit.scalar(size), lengths.dtype))
    op.require_tensor(emit.op("All", fits, [0]), "a length is above the size {}", size)
    return op.apply(x.dims, x, lengths)


@evaluates("Roll")
def roll(op: OpContext, x: Array, shift: Array, axis: NDArray) -> Array:
    """TensorFlow's kernel reads only the low 32 bits of a shift. XLA reads all of it."""
    dims.merge(op, shift.shape, axis.shape)
    shift = shift if op.compiled else shift.astype(np.int32)
    for offset, item in zip(shift.reshape(-1), axis.ravel().tolist(), strict=True):
        along = dims.normalize_axis(op, item, x.ndim)
        if x.size:
            x = op.xp.roll(x, int(offset) if is_static(offset) else offset, along)
    return x


@pads("Roll", run_time=["shift"])
def pad_roll(op: PadContext, x: Buffer, shift: Buffer, axes: Buffer) -> Buffer:
    """A shift is no size: it may be far larger than one, so it is reduced in its own type."""
    emit, turned = op.emit, op.axes(axes, x.rank)
    shifts = emit.node("Unpack", emit.op("Reshape", shift, [-1]), num=len(turned))
    for port, axis in enumerate(turned):
        dim = x.dims[axis]
        period = emit.scalar(maximum(dim.size, 1))
        amount = emit.op("FloorMod", shifts.output(port), emit.cast(period, shift.dtype))
        place = emit.op("Sub", positions(op, dim.extent), emit.cast(amount, DType.INT32))
        x = masks.take(op, x, axis, emit.op("FloorMod", place, period), dim)
    return x


@evaluates("InvertPermutation")
def invert_permutation(op: OpContext, x: Array) -> Array:
    dims.with_rank(op, x.shape, 1)
    require_indices(op, x, x.size)
    places = op.xp.arange(x.size, dtype=x.dtype)
    inverse = scatter(op, zeros(op, x.shape, x.dtype), x, places, "set")
    op.require(take(op, inverse, x) == places, "{} is not a permutation", x)
    return inverse
