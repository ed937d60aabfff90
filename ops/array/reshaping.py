"""Ops that keep a tensor's elements and change its axes."""

from collections.abc import Collection, Sequence
from typing import Any

from ...graph import Dim, NDArray, Shape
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
from ..core.arrays import guard_size, reshaped, vector
from ..core.dims import Dims, normalize_axis
from ..padding import Buffer, PadContext, pads
from ..padding.buffers import ONE, inserted
from ..padding.layout import rearrange
from ..padding.masks import fit, stretch
from ..sizes.polynomials import Size, is_fixed, product, total
from ..sizes.symbolic import at_most, equal, floor_div, less, maximum, select


@evaluates("Reshape", traits=Trait.MOVES)
def reshape(op: OpContext, x: Array, shape: NDArray) -> Array:
    # Old graphs give a lone size as a scalar, and TensorFlow still takes it.
    sizes = vector(op, shape if shape.ndim else shape.reshape(1), "shape")
    return reshaped(x, _new_shape(op, x.shape, sizes))


@infers("Reshape")
def reshape_shape(op: NodeContext, x: AbstractValue, shape: AbstractValue) -> SymbolicShape:
    sizes = shape.ints
    return dims.merge(
        op, None if sizes is None else _new_shape(op, x.shape, sizes), dims.as_shape(shape)
    )


@pads("Reshape", run_time=["shape"], interleaved=True)
def pad_reshape(op: PadContext, x: Buffer, shape: Buffer) -> Buffer:
    own = {dim.size: dim for whole in x.dims for dim in whole.parts or (whole,)}
    wanted = [_as_own(op, size, own) for size in op.sizes(shape)]
    op.require((at_most(-1, size) for size in wanted), "a size below -1 is not allowed")
    op.require([at_most(total(less(size, 0) for size in wanted), 1)], "only one size may be -1")
    given = [select(less(size, 0), 1, size) for size in wanted]
    sizes = [
        select(less(size, 0), _left_over(x, given[:at] + given[at + 1 :]), size)
        for at, size in enumerate(wanted)
    ]
    dims = [own.get(size) or op.dimension(size, "shape") for size in sizes]
    have, need = product(x.sizes), product(sizes)
    op.require([equal(have, need)], "it cannot reshape {} elements into {}", have, need)
    return rearrange(op, x, dims, interleave=True)


def _as_own(op: PadContext, size: Size, own: Collection[Size]) -> Size:
    """The tensor's own size in the place of one that was broadcast into it, such as a batch size.

    They differ only if a 1 was stretched. Allowing for that would multiply the bound of a -1 by
    the whole batch, again in every layer, so such a call is refused.
    """
    if is_fixed(size) or size in own or not op.bucketed:
        return size
    wider = next((other for other in own if size in op.emit.broadcast_from.get(other, ())), size)
    fault = "it was padded for sizes that are equal, and not {} broadcast to {}"
    op.require([equal(size, wider)], fault, size, wider)
    return wider


def _left_over(x: Buffer, others: Sequence[Size]) -> Size:
    """What -1 stands for. As in TensorFlow, axes of size 0 cancel too."""
    have = [part.size for dim in x.dims for part in dim.parts or (dim,)]
    divisors = []
    for size in others:
        if size in have:
            have.remove(size)
        else:
            divisors.append(size)
    divisor = product(maximum(size, 0) for size in divisors)
    count = select(equal(divisor, 0), product(maximum(size, 1) for size in have), product(have))
    return floor_div(count, product(maximum(size, 1) for size in divisors))


def _new_shape(op: NodeContext, shape: Shape, sizes: Sequence[Dim]) -> Dims:
    if sizes.count(-1) > 1 or any(size is not None and size < -1 for size in sizes):
        raise op.error(f"the shape {list(sizes)} may hold no negative size but one -1")
    result = tuple(None if size == -1 else size for size in sizes)
    if shape is None or result.count(None) > 1:
        return result
    if None in result:
        if 0 in result and -1 not in sizes:
            return result
        # Zeros on both sides cancel, so that [0,6] reshaped to [0,-1] is [0,6].
        cells = dims.product(size for size in shape if size != 0 or 0 not in result)
        rest = dims.product(size for size in result if size)
        if cells is None or not rest:
            return result
        result = tuple(cells // rest if size is None else size for size in result)
    if dims.product(shape) not in (None, dims.product(result)):
        raise op.error(f"a tensor of shape {format_shape(shape)} cannot take shape {list(sizes)}")
    return result


@evaluates("ExpandDims", traits=Trait.MOVES)
def expand_dims(op: OpContext, x: Array, dim: NDArray) -> Array:
    return x.reshape(_expanded(op, x.shape, dim.item()))


@infers("ExpandDims")
def expand_dims_shape(op: NodeContext, x: AbstractValue, dim: AbstractValue) -> SymbolicShape:
    axis = dims.scalar(dim)
    if x.sizes is None:
        return None
    return (None,) * (len(x.sizes) + 1) if axis is None else _expanded(op, x.sizes, axis)


@pads("ExpandDims")
def pad_expand_dims(op: PadContext, x: Buffer, axis: Buffer) -> Buffer:
    return op.apply(inserted(x.dims, op.axis(axis, x.rank + 1), ONE), x, axis)


def _expanded(op: NodeContext, shape: tuple[Size | None, ...], axis: int) -> tuple[Any, ...]:
    axis = dims.normalize_axis(op, axis, len(shape) + 1)
    return (*shape[:axis], 1, *shape[axis:])


@evaluates("Squeeze", traits=Trait.MOVES)
def squeeze(op: OpContext, x: Array) -> Array:
    return reshaped(x, _squeezed(op, x.shape))


@infers("Squeeze")
def squeeze_shape(op: NodeContext, x: AbstractValue) -> Shape:
    return None if x.shape is None else _squeezed(op, x.shape)


@pads("Squeeze")
def pad_squeeze(op: PadContext, x: Buffer) -> Buffer:
    axes = [normalize_axis(op, axis, x.rank) for axis in op.attr("squeeze_dims")]
    if not axes:
        if any(not isinstance(equal(size, 1), int) for size in x.sizes):
            fault = "its rank would depend on a run-time size. Name the axes to squeeze"
            raise op.unsupported(fault)
        axes = [axis for axis, size in enumerate(x.sizes) if size == 1]
    for axis in axes:
        size = x.dims[axis].size
        op.require([equal(size, 1)], f"it cannot squeeze axis {axis}, whose size is {{}}", size)
    x = fit(op, x, [ONE if axis in axes else dim for axis, dim in enumerate(x.dims)])
    kept = [dim for axis, dim in enumerate(x.dims) if axis not in axes]
    return op.apply(kept, x, squeeze_dims=tuple(axes)) if axes else x


def _squeezed(op: NodeContext, shape: Dims) -> Shape:
    axes = {dims.normalize_axis(op, axis, len(shape)) for axis in op.attr("squeeze_dims")}
    if not axes:
        return None if None in shape else tuple(size for size in shape if size != 1)
    for axis in axes:
        if shape[axis] not in (1, None):
            raise op.error(f"axis {axis} of {format_shape(shape)} is not of size 1")
    return tuple(size for axis, size in enumerate(shape) if axis not in axes)


@evaluates("Transpose", traits=Trait.MOVES)
def transpose(op: OpContext, x: Array, perm: NDArray) -> Array:
    axes = [dims.normalize_axis(op, axis, x.ndim) for axis in vector(op, perm, "perm", x.ndim)]
    if len(set(axes)) != x.ndim:
        raise op.error(f"perm {perm.tolist()} repeats an axis")
    return x.transpose(axes)


@evaluates("ConjugateTranspose")
def conjugate_transpose(op: OpContext, x: Array, perm: NDArray) -> Array:
    return transpose(op, x.conj() if x.dtype.kind == "c" else x, perm)


@infers("Transpose", "ConjugateTranspose")
def transpose_shape(op: NodeContext, x: AbstractValue, perm: AbstractValue) -> SymbolicShape:
    axes = perm.ints
    if axes is None:
        return dims.rank_only(x.sizes)
    return tuple(None if axis is None else dims.size_along(x.sizes, axis) for axis in axes)


@pads("Transpose", "ConjugateTranspose")
def pad_transpose(op: PadContext, x: Buffer, perm: Buffer) -> Buffer:
    return op.apply([x.dims[axis] for axis in op.axes(perm, x.rank)], x, perm)


@evaluates("BroadcastTo", traits=Trait.MOVES)
def broadcast_to(op: OpContext, x: Array, shape: NDArray) -> Array:
    sizes = vector(op, shape, "shape")
    guard_size(op, sizes)
    pairs = zip(x.shape[::-1], sizes[::-1], strict=False)
    if x.ndim > len(sizes) or any(have not in (1, want) for have, want in pairs):
        raise op.error(f"a tensor of shape {format_shape(x.shape)} cannot broadcast to {sizes}")
    return op.xp.broadcast_to(x, sizes)


@infers("BroadcastTo")
def broadcast_to_shape(op: NodeContext, x: AbstractValue, shape: AbstractValue) -> SymbolicShape:
    target = dims.as_shape(shape)
    if target is None or x.sizes is None:
        return target
    fixed = tuple(None if size == 1 else size for size in x.shape or ())
    return dims.merge(op, target, (None,) * (len(target) - len(fixed)) + fixed)


@pads("BroadcastTo", run_time=["shape"])
def pad_broadcast_to(op: PadContext, x: Buffer, shape: Buffer) -> Buffer:
    dims = [op.dimension(size, "shape") for size in op.sizes(shape)]
    for axis, (own, dim) in enumerate(zip(x.sizes, dims[len(dims) - x.rank :], strict=True)):
        fits = maximum(equal(own, 1), equal(own, dim.size))
        op.require([fits], "it cannot broadcast a size of {} to {}", own, dim.size)
        x = stretch(op, x, axis, dim)
    return op.apply(dims, x, op.emit.vector([dim.extent for dim in dims]))
