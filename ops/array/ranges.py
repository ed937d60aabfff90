"""Ops that make a tensor from a few numbers."""

from typing import Any

import numpy as np

from ...graph import DType, NDArray, Shape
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
from ..core.arrays import guard_size, vector, zero, zeros
from ..core.dims import normalize_axis
from ..core.numerics import along
from ..padding import Buffer, Dimension, PadContext, pads
from ..padding.buffers import inserted
from ..padding.masks import positions, with_all_sizes
from ..sizes.emitter import LARGEST
from ..sizes.polynomials import Size
from ..sizes.symbolic import at_most, ceil_div, floor_div, floor_mod, less, maximum


@evaluates("Fill", traits=Trait.MOVES)
def fill(op: OpContext, shape: NDArray, value: Array) -> Array:
    # Old graphs give a lone size as a scalar, and TensorFlow still takes it.
    sizes = vector(op, shape if shape.ndim else shape.reshape(1), "dims")
    guard_size(op, sizes)
    return op.xp.full(sizes, value.reshape(()), value.dtype)


@evaluates("Empty", ignores=["init"])
def empty(op: OpContext, shape: NDArray) -> Array:
    return fill(op, shape, zero(op.output_dtype().numpy))


@infers("Fill", "Empty")
def fill_shape(
    op: NodeContext, shape: AbstractValue, value: AbstractValue | None = None
) -> SymbolicShape:
    return dims.as_shape(shape)


@pads("Fill", run_time=["dims"])
@pads("Empty", run_time=["shape"])
def pad_fill(op: PadContext, shape: Buffer, *others: Buffer) -> Buffer:
    """Builds the tensor at its shape's upper bound, then sets all its sizes."""
    dims = [op.dimension(size, "shape") for size in op.sizes(shape)]
    extents = [dim.extent for dim in dims]
    whole = op.apply(map(Dimension.static, extents), op.emit.vector(extents), *others)
    return with_all_sizes(whole, [dim.size for dim in dims])


@evaluates("ZerosLike", traits=Trait.IGNORES_VALUES)
def zeros_like(op: OpContext, x: Any) -> Any:
    if op.output_dtype() is DType.RESOURCE:
        raise op.unsupported("jitscope cannot make zeros like a resource tensor")
    if op.output_dtype() is DType.VARIANT:
        return x.zeros_like()
    return zeros(op, x.shape, x.dtype)


@evaluates("OnesLike", traits=Trait.IGNORES_VALUES)
def ones_like(op: OpContext, x: Array) -> Array:
    return op.xp.ones(x.shape, x.dtype)


@infers("ZerosLike", "OnesLike")
def like_shape(op: NodeContext, x: AbstractValue) -> SymbolicShape:
    return x.sizes


@pads("ZerosLike", "OnesLike", interleaved=True, lists=True)
def pad_like(op: PadContext, x: Buffer) -> Buffer:
    return op.apply(x.dims, x)


@evaluates("Range")
def range_(op: OpContext, start: NDArray, limit: NDArray, delta: NDArray) -> NDArray:
    count = _range_length(op, start, limit, delta)
    guard_size(op, [count])
    steps: NDArray = np.arange(count).astype(start.dtype) * delta.reshape(())
    return steps + start.reshape(())


@infers("Range")
def range_shape(
    op: NodeContext, start: AbstractValue, limit: AbstractValue, delta: AbstractValue
) -> Shape:
    if start.value is None or limit.value is None or delta.value is None:
        return (None,)
    return (_range_length(op, start.value, limit.value, delta.value),)


@pads("Range", run_time=["start", "limit", "delta"])
def pad_range(op: PadContext, start: Buffer, limit: Buffer, delta: Buffer) -> Buffer:
    emit = op.emit
    (first,), (last,), (step,) = op.sizes(start), op.sizes(limit), op.sizes(delta)
    if step == 0:
        raise op.error("its delta cannot be 0")
    if start.dtype is DType.INT64 and not isinstance(first, int):
        ends = (side for end in (first, last) for side in (end, -end))
        op.require((less(end, LARGEST) for end in ends), "its ends are too large to be padded")
    dim = op.dimension(_steps_between(op, first, last, delta), "limit")
    ref = emit.cast(positions(op, dim.extent), start.dtype)
    ref = ref if step == 1 else emit.op("Mul", ref, delta)
    return start.held_in(ref if first == 0 else emit.op("AddV2", ref, start), [dim])


def _range_length(op: NodeContext, start: NDArray, limit: NDArray, delta: NDArray) -> int:
    first, last, step = start.item(), limit.item(), delta.item()
    fault = f"steps of {step} never lead from {first} to {last}"
    if step == 0 or (first > last if step > 0 else first < last):
        raise op.error(fault)
    if start.dtype.kind in "iu":
        return int(-((first - last) // step))
    # The quotient is rounded in the operands' own type, which decides the borderline lengths.
    with np.errstate(all="ignore"):
        count = float(np.ceil(np.abs((limit - start) / delta)).item())
    if not np.isfinite(count):
        raise op.error(fault)
    return int(count)


@evaluates("LinSpace", traits=Trait.ACCUMULATES)
def lin_space(op: OpContext, start: Array, stop: Array, num: NDArray) -> Array:
    count = num.item()
    if count <= 0:
        raise op.error(f"num must be positive, but is {count}")
    guard_size(op, [count])
    if count == 1:
        return start.reshape(1)
    step = (stop - start) / np.array(count - 1, start.dtype)
    values = start + step * op.xp.arange(count - 1).astype(start.dtype)
    return op.xp.concatenate([values, stop.reshape(1)])


@infers("LinSpace")
def lin_space_shape(
    op: NodeContext, start: AbstractValue, stop: AbstractValue, num: AbstractValue
) -> SymbolicShape:
    return (dims.count(num),)


@evaluates("OneHot")
def one_hot(op: OpContext, indices: Array, depth: NDArray, on: Array, off: Array) -> Array:
    xp = op.xp
    axis = dims.normalize_axis(op, op.attr("axis"), indices.ndim + 1)
    guard_size(op, (*indices.shape, depth.item()))
    classes = along(xp.arange(depth.item(), dtype=op.index_dtype), axis, indices.ndim + 1)
    return xp.where(xp.expand_dims(indices.astype(op.index_dtype), axis) == classes, on, off)


@infers("OneHot")
def one_hot_shape(
    op: NodeContext, indices: AbstractValue, depth: AbstractValue, *_: AbstractValue
) -> SymbolicShape:
    if indices.sizes is None:
        return None
    axis = dims.normalize_axis(op, op.attr("axis"), len(indices.sizes) + 1)
    return (*indices.sizes[:axis], dims.count(depth), *indices.sizes[axis:])


def _steps_between(op: PadContext, first: Size, last: Size, delta: Buffer) -> Size:
    """A delta may vary if it is a factor of the span, as that of the rows of a flat matrix is."""
    (step,) = op.sizes(delta)
    if not isinstance(step, int) and floor_mod(last - first, step) == 0:
        op.require([less(0, step)], "its delta {} must be positive", step)
        return floor_div(last - first, step)
    (step,) = op.ints(delta)
    span = (last - first) * (1 if step > 0 else -1)
    fault = f"it cannot go from {{}} to {{}} in steps of {step}"
    op.require([at_most(0, span)], fault, first, last)
    return ceil_div(maximum(span, 0), abs(step))


@pads("OneHot", run_time=["depth"])
def pad_one_hot(op: PadContext, indices: Buffer, depth: Buffer, on: Buffer, off: Buffer) -> Buffer:
    dim = op.dimension(op.sizes(depth)[0], "depth")
    axis = normalize_axis(op, op.attr("axis"), indices.rank + 1)
    return op.apply(inserted(indices.dims, axis, dim), indices, op.emit.scalar(dim.extent), on, off)
