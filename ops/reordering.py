"""Ops that reverse or rotate a tensor's elements, and keep its shape."""

import numpy as np

from ..graph import NDArray, Shape
from . import dims
from .arrays import require_indices, scatter, take, vector, zeros
from .context import Array, Known, NodeContext, OpContext, is_static
from .registry import evaluates, infers


@infers("Reverse", "ReverseV2", "ReverseSequence", "Roll", "InvertPermutation")
def same_shape(op: NodeContext, x: Known, *others: Known) -> Shape:
    return x.shape


@evaluates("Reverse")
def reverse_flagged(op: OpContext, x: Array, flags: NDArray) -> Array:
    return reverse(op, x, np.flatnonzero(vector(op, flags, "dims", x.ndim)))


@evaluates("ReverseV2")
def reverse(op: OpContext, x: Array, axis: NDArray) -> Array:
    axes = [dims.normalize_axis(op, item, x.ndim) for item in vector(op, axis, "axis")]
    if len(set(axes)) != len(axes):
        raise op.error(f"axis {axis.tolist()} names an axis twice")
    return op.xp.flip(x, tuple(axes)) if axes else x


@evaluates("ReverseSequence")
def reverse_sequence(op: OpContext, x: Array, lengths: Array) -> Array:
    xp = op.xp
    axes = [dims.normalize_axis(op, op.attr(name), x.ndim) for name in ("batch_dim", "seq_dim")]
    rows = xp.moveaxis(x, axes, (0, 1))
    batch, steps = rows.shape[:2]
    dims.merge(op, lengths.shape, (batch,))
    ends = lengths.astype(np.int64)[:, None]
    fault = f"seq_lengths {{}} must lie between 0 and {steps}"
    op.require((ends >= 0) & (ends <= steps), fault, lengths)
    step = xp.arange(steps, dtype=np.int64)
    sources = xp.where(step < ends, ends - 1 - step, step)
    flat = rows.reshape(batch * steps, *rows.shape[2:])
    starts = steps * xp.arange(batch, dtype=np.int64)[:, None]
    return xp.moveaxis(take(op, flat, starts + sources), (0, 1), axes)


@evaluates("Roll")
def roll(op: OpContext, x: Array, shift: Array, axis: NDArray) -> Array:
    dims.merge(op, shift.shape, axis.shape)
    for offset, item in zip(shift.reshape(-1), axis.ravel().tolist(), strict=True):
        along = dims.normalize_axis(op, item, x.ndim)
        if x.size:
            x = op.xp.roll(x, int(offset) if is_static(offset) else offset, along)
    return x


@evaluates("InvertPermutation")
def invert_permutation(op: OpContext, x: Array) -> Array:
    dims.with_rank(op, x.shape, 1)
    require_indices(op, x, x.size)
    places = op.xp.arange(x.size, dtype=x.dtype)
    inverse = scatter(op, zeros(op, x.shape, x.dtype), x, places, "set")
    op.require(take(op, inverse, x) == places, "{} is not a permutation", x)
    return inverse
