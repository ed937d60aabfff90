"""Reductions and running totals along axes."""

import math
from collections.abc import Sequence
from typing import Any

import numpy as np

from ...graph import DType, NDArray, TensorRef
from ..core import (
    AbstractValue,
    Array,
    NodeContext,
    OpContext,
    SymbolicShape,
    Trait,
    evaluates,
    infers,
)
from ..core.dims import normalize_axis
from ..core.numerics import cast, highest, is_integer, lax, lowest, widened
from ..padding import Buffer, Dimension, PadContext, pads
from ..padding.buffers import ONE, replaced
from ..padding.masks import mask
from ..sizes.polynomials import product
from ..sizes.symbolic import less, maximum
from .arithmetic import divide

REDUCTIONS = frozenset({"All", "Any", "EuclideanNorm", "Max", "Mean", "Min", "Prod", "Sum"})
"""The ops that take a tensor and its axes, and have the attribute `keep_dims`."""


_NEUTRAL_AS_FOR = {
    **dict.fromkeys(("EuclideanNorm", "Cumsum"), "Sum"),
    **dict.fromkeys(("ArgMax", "CumulativeLogsumexp"), "Max"),
    "ArgMin": "Min",
    "Cumprod": "Prod",
}


def identity(op: str, dtype: np.dtype[Any]) -> NDArray:
    """The element that leaves a reduction or a running total unchanged."""
    value: NDArray
    if op in ("Max", "ArgMax", "CumulativeLogsumexp"):
        value = lowest(dtype)
    elif op in ("Min", "ArgMin"):
        value = highest(dtype)
    else:
        value = np.array(op in ("All", "Prod", "Cumprod"), dtype)
    return value


def _distinct(op: NodeContext, axes: tuple[int, ...], rank: int) -> tuple[int, ...]:
    normal = tuple(normalize_axis(op, axis, rank) for axis in axes)
    if len(set(normal)) < len(normal):
        raise op.error(f"its axes {list(normal)} name a dimension twice")
    return normal


def _over(op: OpContext, x: Array, axes: NDArray) -> dict[str, Any]:
    """The keyword arguments of a NumPy reduction."""
    return {
        "axis": _distinct(op, tuple(axes.ravel().tolist()), x.ndim),
        "keepdims": op.attr("keep_dims"),
    }


@evaluates("Sum", "Prod", traits=Trait.ACCUMULATES)
@widened
def total(op: OpContext, x: Array, axes: NDArray) -> Array:
    return op.function(op.node.op.lower())(x, dtype=x.dtype, **_over(op, x, axes))


@evaluates("All", "Any")
def quantify(op: OpContext, x: Array, axes: NDArray) -> Array:
    return op.function(op.node.op.lower())(x, **_over(op, x, axes))


@evaluates("Max", "Min")
def extreme(op: OpContext, x: Array, axes: NDArray) -> Array:
    initial = None if x.size else identity(op.node.op, x.dtype)
    return op.function(op.node.op.lower())(x, initial=initial, **_over(op, x, axes))


@evaluates("Mean", traits=Trait.ACCUMULATES)
@widened
def mean(op: OpContext, x: Array, axes: NDArray) -> Array:
    over = _over(op, x, axes)
    count = math.prod(x.shape[axis] for axis in over["axis"])
    if not is_integer(x):
        return op.xp.sum(x, **over) / count
    # The sum of int32 values may need more bits, so quotients and remainders are summed apart.
    wide = np.dtype(f"{x.dtype.kind}{op.index_dtype.itemsize}")
    x, divisor = cast(x, wide), np.array(max(count, 1), wide)
    quotients = divide(op, x, divisor)
    carried, rest = op.xp.divmod(op.xp.sum(x - quotients * divisor, dtype=wide, **over), divisor)
    floor = op.xp.sum(quotients, dtype=wide, **over) + carried
    return op.xp.add(floor, (floor < 0) & (rest != 0))


@evaluates("EuclideanNorm", traits=Trait.ACCUMULATES)
@widened
def euclidean_norm(op: OpContext, x: Array, axes: NDArray) -> Array:
    total = op.xp.sum(x * op.xp.conj(x), **_over(op, x, axes))
    if not is_integer(x):
        return op.xp.sqrt(total)
    # One of Newton's steps takes float32's guess to the whole root, or to one more.
    guess = op.xp.maximum(op.xp.sqrt(total.astype(np.float32)).astype(total.dtype), 1)
    root = (guess + total // guess) // 2
    return root - (root * root > total)


@infers(*REDUCTIONS)
def reduced_shape(op: NodeContext, x: AbstractValue, axes: AbstractValue) -> SymbolicShape:
    if x.sizes is None:
        return None
    keep = op.attr("keep_dims")
    if axes.value is not None:
        gone = _distinct(op, tuple(axes.value.ravel().tolist()), len(x.sizes))
        return tuple(
            1 if axis in gone else size
            for axis, size in enumerate(x.sizes)
            if keep or axis not in gone
        )
    if keep:
        return tuple(1 if size == 1 else None for size in x.sizes)
    return None if axes.ints is None else (None,) * (len(x.sizes) - len(axes.ints))


@pads("Sum", "Prod", "Max", "Min", "All", "Any", "EuclideanNorm")
def pad_reduction(op: PadContext, x: Buffer, axes: Buffer) -> Buffer:
    over = op.axes(axes, x.rank)
    return op.apply(_reduced_dims(x, over, op.attr("keep_dims")), _neutralised(op, x, over), axes)


@pads("Mean")
def pad_mean(op: PadContext, x: Buffer, axes: Buffer) -> Buffer:
    over, keep = op.axes(axes, x.rank), op.attr("keep_dims")
    if set(over).isdisjoint(x.bounded_axes):
        return op.apply(_reduced_dims(x, over, keep), x, axes)
    return x.held_in(mean_of_real(op, x, over, keep), _reduced_dims(x, over, keep))


def mean_of_real(op: PadContext, x: Buffer, axes: Sequence[int], keep: bool) -> TensorRef:
    """The mean of the real cells. Like the plain op, it sums narrow types in a wider one."""
    emit = op.emit
    wide = DType.FLOAT if x.dtype in (DType.HALF, DType.BFLOAT16) else x.dtype
    count = product(x.dims[axis].size for axis in set(axes))
    if x.dtype.is_integer:
        wide, count = DType.INT64, maximum(count, 1)
    cells = emit.cast(mask(op, x, axes, 0).ref, wide)
    summed = emit.op("Sum", cells, emit.vector(sorted(set(axes))), keep_dims=keep)
    divide = "TruncateDiv" if x.dtype.is_integer else "RealDiv"
    return emit.cast(emit.op(divide, summed, emit.cast(emit.scalar(count), wide)), x.dtype)


@evaluates("ArgMax", "ArgMin")
def arg_extreme(op: OpContext, x: Array, dimension: NDArray) -> Array:
    axis = normalize_axis(op, dimension.item(), x.ndim)
    if not x.shape[axis]:
        raise op.error(f"axis {axis} of its input {list(x.shape)} is empty")
    if x.dtype.kind in "fV":
        # TensorFlow passes over a NaN, where NumPy picks it.
        x = op.xp.where(x != x, identity(op.node.op, x.dtype), x)
    return cast(getattr(x, op.node.op.lower())(axis), op.output_dtype().numpy)


@infers("ArgMax", "ArgMin")
def arg_extreme_shape(op: NodeContext, x: AbstractValue, dimension: AbstractValue) -> SymbolicShape:
    if x.sizes is None:
        return None
    if dimension.value is None:
        return (None,) * (len(x.sizes) - 1)
    axis = normalize_axis(op, dimension.value.item(), len(x.sizes))
    return x.sizes[:axis] + x.sizes[axis + 1 :]


@pads("ArgMax", "ArgMin")
def pad_arg_reduction(op: PadContext, x: Buffer, axis: Buffer) -> Buffer:
    over = op.axis(axis, x.rank)
    op.require([less(0, x.dims[over].size)], f"its axis {over} is empty")
    if x.dtype is DType.BOOL:
        x = op.result(op.emit.cast(x.ref, DType.INT32), x.dims)
    elif x.dtype.is_floating and x.dims[over].is_bounded:
        # XLA takes whatever follows a NaN, padding too. TensorFlow's kernel passes over the NaN.
        last = identity(op.node.op, x.dtype.numpy).item()
        x = x.held_in(op.emit.op("SelectV2", op.emit.op("IsNan", x), last, x))
    return op.apply(replaced(x.dims, over), _neutralised(op, x, [over]), axis)


_SCANS = {
    "Cumsum": (np.add, "cumsum"),
    "Cumprod": (np.multiply, "cumprod"),
    "CumulativeLogsumexp": (np.logaddexp, "cumlogsumexp"),
}
"""Each running total's NumPy step and its JAX primitive."""


@evaluates(*_SCANS, traits=Trait.ACCUMULATES)
@widened
def scan(op: OpContext, x: Array, dimension: NDArray) -> Array:
    axis = normalize_axis(op, dimension.item(), x.ndim)
    reverse, (step, primitive) = op.attr("reverse"), _SCANS[op.node.op]
    if reverse:
        x = op.xp.flip(x, axis)
    if op.attr("exclusive") and x.size:
        head = (slice(None),) * axis
        first = op.xp.full_like(x[*head, :1], identity(op.node.op, x.dtype))
        x = op.xp.concatenate([first, x[*head, :-1]], axis)
    x = getattr(lax(), primitive)(x, axis) if op.compiled else step.accumulate(x, axis, x.dtype)
    return op.xp.flip(x, axis) if reverse else x


@infers(*_SCANS)
def scan_shape(op: NodeContext, x: AbstractValue, dimension: AbstractValue) -> SymbolicShape:
    return x.sizes


def _neutralised(op: PadContext, x: Buffer, axes: Sequence[int]) -> Buffer:
    fill = identity(_NEUTRAL_AS_FOR.get(op.node.op, op.node.op), x.dtype.numpy)
    return mask(op, x, axes, fill)


def _reduced_dims(x: Buffer, axes: Sequence[int], keep: bool) -> list[Dimension]:
    dims = [ONE if axis in axes else dim for axis, dim in enumerate(x.dims)]
    return [dim for axis, dim in enumerate(dims) if keep or axis not in axes]


@pads("Cumsum", "Cumprod", "CumulativeLogsumexp")
def pad_scan(op: PadContext, x: Buffer, axis: Buffer) -> Buffer:
    behind = op.axes(axis, x.rank) if op.attr("reverse") else []
    return op.apply(x.dims, _neutralised(op, x, behind), axis)
