"""Ops that keep a tensor's elements and change its axes."""

from collections.abc import Sequence

from ..graph import Dim, NDArray, Shape
from ..graph.tensors import format_shape
from . import dims
from .arrays import guard_size, vector
from .context import Array, Known, NodeContext, OpContext
from .dims import Dims
from .registry import evaluates, infers


@evaluates("Reshape")
def reshape(op: OpContext, x: Array, shape: NDArray) -> Array:
    # Old graphs give a lone size as a scalar, and TensorFlow still takes it.
    sizes = vector(op, shape if shape.ndim else shape.reshape(1), "shape")
    return x.reshape(_reshaped(op, x.shape, sizes))


@infers("Reshape")
def reshape_shape(op: NodeContext, x: Known, shape: Known) -> Shape:
    sizes = shape.ints
    return None if sizes is None else _reshaped(op, x.shape, sizes)


def _reshaped(op: NodeContext, shape: Shape, sizes: Sequence[Dim]) -> Dims:
    if sizes.count(-1) > 1 or any(size is not None and size < -1 for size in sizes):
        raise op.error(f"the shape {list(sizes)} may hold no negative size but one -1")
    result = tuple(None if size == -1 else size for size in sizes)
    if shape is None or result.count(None) > 1:
        return result
    if None in result:
        if 0 in result and -1 not in sizes:
            return result
        # Zeros on both sides cancel, so that [0,6] reshaped to [0,-1] is [0,6].
        total = dims.product(size for size in shape if size != 0 or 0 not in result)
        rest = dims.product(size for size in result if size)
        if total is None or not rest:
            return result
        result = tuple(total // rest if size is None else size for size in result)
    if dims.product(shape) not in (None, dims.product(result)):
        raise op.error(f"a tensor of shape {format_shape(shape)} cannot take shape {list(sizes)}")
    return result


@evaluates("ExpandDims")
def expand_dims(op: OpContext, x: Array, dim: NDArray) -> Array:
    return x.reshape(_expanded(op, x.shape, dim.item()))


@infers("ExpandDims")
def expand_dims_shape(op: NodeContext, x: Known, dim: Known) -> Shape:
    axis = dims.scalar(dim)
    if x.shape is None:
        return None
    return (None,) * (len(x.shape) + 1) if axis is None else _expanded(op, x.shape, axis)


def _expanded(op: NodeContext, shape: Dims, axis: int) -> Dims:
    axis = dims.normalize_axis(op, axis, len(shape) + 1)
    return (*shape[:axis], 1, *shape[axis:])


@evaluates("Squeeze")
def squeeze(op: OpContext, x: Array) -> Array:
    return x.reshape(_squeezed(op, x.shape))


@infers("Squeeze")
def squeeze_shape(op: NodeContext, x: Known) -> Shape:
    return None if x.shape is None else _squeezed(op, x.shape)


def _squeezed(op: NodeContext, shape: Dims) -> Shape:
    axes = {dims.normalize_axis(op, axis, len(shape)) for axis in op.attr("squeeze_dims")}
    if not axes:
        return None if None in shape else tuple(size for size in shape if size != 1)
    for axis in axes:
        if shape[axis] not in (1, None):
            raise op.error(f"axis {axis} of {format_shape(shape)} is not of size 1")
    return tuple(size for axis, size in enumerate(shape) if axis not in axes)


@evaluates("Transpose")
def transpose(op: OpContext, x: Array, perm: NDArray) -> Array:
    axes = [dims.normalize_axis(op, axis, x.ndim) for axis in vector(op, perm, "perm", x.ndim)]
    if len(set(axes)) != x.ndim:
        raise op.error(f"perm {perm.tolist()} repeats an axis")
    return x.transpose(axes)


@evaluates("ConjugateTranspose")
def conjugate_transpose(op: OpContext, x: Array, perm: NDArray) -> Array:
    return transpose(op, x.conj() if x.dtype.kind == "c" else x, perm)


@infers("Transpose", "ConjugateTranspose")
def transpose_shape(op: NodeContext, x: Known, perm: Known) -> Shape:
    axes = perm.ints
    if axes is None:
        return dims.rank_only(x.shape)
    return tuple(None if axis is None else dims.size_along(x.shape, axis) for axis in axes)


@evaluates("BroadcastTo")
def broadcast_to(op: OpContext, x: Array, shape: NDArray) -> Array:
    sizes = vector(op, shape, "shape")
    guard_size(op, sizes)
    pairs = zip(x.shape[::-1], sizes[::-1], strict=False)
    if x.ndim > len(sizes) or any(have not in (1, want) for have, want in pairs):
        raise op.error(f"a tensor of shape {format_shape(x.shape)} cannot broadcast to {sizes}")
    return op.xp.broadcast_to(x, sizes)


@infers("BroadcastTo")
def broadcast_to_shape(op: NodeContext, x: Known, shape: Known) -> Shape:
    target = dims.as_shape(shape)
    if target is None or x.shape is None:
        return target
    fixed = tuple(None if size == 1 else size for size in x.shape)
    return dims.merge(op, target, (None,) * (len(target) - len(fixed)) + fixed)
