"""Ops that make a tensor from a few numbers."""

import numpy as np

from ..graph import DType, NDArray, Shape
from . import dims
from .arrays import guard_size, vector, zero, zeros
from .context import Array, Known, NodeContext, OpContext
from .registry import evaluates, infers


@evaluates("Fill")
def fill(op: OpContext, shape: NDArray, value: Array) -> Array:
    # Old graphs give a lone size as a scalar, and TensorFlow still takes it.
    sizes = vector(op, shape if shape.ndim else shape.reshape(1), "dims")
    guard_size(op, sizes)
    return op.xp.full(sizes, value.reshape(()), value.dtype)


@evaluates("Empty", ignores=["init"])
def empty(op: OpContext, shape: NDArray) -> Array:
    return fill(op, shape, zero(op.output_dtype().numpy))


@infers("Fill", "Empty")
def fill_shape(op: NodeContext, shape: Known, value: Known | None = None) -> Shape:
    return dims.as_shape(shape)


@evaluates("ZerosLike")
def zeros_like(op: OpContext, x: Array) -> Array:
    if op.output_dtype() in (DType.VARIANT, DType.RESOURCE):
        raise op.unsupported(f"jitscope cannot make zeros like a {op.output_dtype()} tensor")
    return zeros(op, x.shape, x.dtype)


@evaluates("OnesLike")
def ones_like(op: OpContext, x: Array) -> Array:
    return op.xp.ones(x.shape, x.dtype)


@infers("ZerosLike", "OnesLike")
def like_shape(op: NodeContext, x: Known) -> Shape:
    return x.shape


@evaluates("Range")
def range_(op: OpContext, start: NDArray, limit: NDArray, delta: NDArray) -> NDArray:
    count = _range_length(op, start, limit, delta)
    guard_size(op, [count])
    steps: NDArray = np.arange(count).astype(start.dtype) * delta.reshape(())
    return steps + start.reshape(())


@infers("Range")
def range_shape(op: NodeContext, start: Known, limit: Known, delta: Known) -> Shape:
    if start.value is None or limit.value is None or delta.value is None:
        return (None,)
    return (_range_length(op, start.value, limit.value, delta.value),)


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


@evaluates("LinSpace")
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
def lin_space_shape(op: NodeContext, start: Known, stop: Known, num: Known) -> Shape:
    return (dims.count(num),)


@evaluates("OneHot")
def one_hot(op: OpContext, indices: Array, depth: NDArray, on: Array, off: Array) -> Array:
    xp = op.xp
    axis = dims.normalize_axis(op, op.attr("axis"), indices.ndim + 1)
    guard_size(op, (*indices.shape, depth.item()))
    classes = xp.arange(depth.item(), dtype=np.int64).reshape(-1, *[1] * (indices.ndim - axis))
    return xp.where(xp.expand_dims(indices.astype(np.int64), axis) == classes, on, off)


@infers("OneHot")
def one_hot_shape(op: NodeContext, indices: Known, depth: Known, on: Known, off: Known) -> Shape:
    if indices.shape is None:
        return None
    axis = dims.normalize_axis(op, op.attr("axis"), len(indices.shape) + 1)
    return (*indices.shape[:axis], dims.count(depth), *indices.shape[axis:])
