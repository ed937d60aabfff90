"""The ops that give a dimension a bound and a run-time size. TensorFlow has them only in XLA."""

import numpy as np

from ...graph import Shape
from ..core import AbstractValue, Array, NodeContext, OpContext, Trait, evaluates, infers
from ..core.dims import normalize_axis, scalar, with_size
from ..padding import Buffer, Dimension, PadContext, pads
from ..padding.buffers import replaced
from ..padding.context import origin_of
from ..sizes.polynomials import Size
from ..sizes.symbolic import at_most, clip

_OUTSIDE = "the size {} is outside its bound {}"


@evaluates("XlaSetBound", traits=Trait.XLA_ONLY)
def set_bound(op: OpContext, size: Array, bound: Array) -> Array:
    op.require(size <= bound, _OUTSIDE, size, bound)
    return size


@infers("XlaSetBound")
def set_bound_shape(op: NodeContext, size: AbstractValue, bound: AbstractValue) -> Shape:
    return ()


@pads("XlaSetBound", always=True)
def pad_set_bound(op: PadContext, size: Buffer, bound: Buffer) -> Buffer:
    (value,), (limit,) = op.sizes(size), op.ints(bound)
    op.require([at_most(value, limit)], _OUTSIDE, value, limit)
    op.notes.append(f"promises that '{size.ref.short}' is at most {limit}")
    return size


@evaluates("XlaSetDynamicDimensionSize", traits=Trait.XLA_ONLY, host_only=True)
def set_dimension_size(op: OpContext, x: Array, axis: Array, size: Array) -> Array:
    along = normalize_axis(op, axis.item(), x.ndim)
    op.require(0 <= size <= x.shape[along], _OUTSIDE, size, x.shape[along])
    return np.take(x, range(size), along)


@infers("XlaSetDynamicDimensionSize")
def set_dimension_size_shape(
    op: NodeContext, x: AbstractValue, axis: AbstractValue, size: AbstractValue
) -> Shape:
    along = scalar(axis)
    if x.shape is None or along is None:
        return x.shape and (None,) * len(x.shape)
    return with_size(x.shape, normalize_axis(op, along, len(x.shape)), None)


@pads("XlaSetDynamicDimensionSize", always=True)
def pad_set_dimension_size(op: PadContext, x: Buffer, axis: Buffer, size: Buffer) -> Buffer:
    along, (value,) = op.axis(axis, x.rank), op.sizes(size)
    extent = _declared_extent(op, x, along)
    op.require([at_most(0, value), at_most(value, extent)], _OUTSIDE, value, extent)
    op.notes.append(f"axis {along} gets its size from {origin_of(value)}")
    return x.held_in(x.ref, replaced(x.dims, along, Dimension(clip(value, 0, extent), extent)))


@evaluates("XlaRemoveDynamicDimensionSize", traits=Trait.XLA_ONLY, host_only=True)
def remove_dimension_size(op: OpContext, x: Array, axis: Array) -> Array:
    raise op.unsupported(
        "it exposes padding, which only compiled code has. Use the jit-compile pipeline"
    )


@infers("XlaRemoveDynamicDimensionSize")
def remove_dimension_size_shape(op: NodeContext, x: AbstractValue, axis: AbstractValue) -> Shape:
    return x.shape


@pads("XlaRemoveDynamicDimensionSize", always=True)
def pad_remove_dimension_size(op: PadContext, x: Buffer, axis: Buffer) -> Buffer:
    along = op.axis(axis, x.rank)
    whole = Dimension.static(_declared_extent(op, x, along))
    return x.held_in(x.ref, replaced(x.dims, along, whole))


def _declared_extent(op: PadContext, x: Buffer, axis: int) -> Size:
    """An extent that these ops make part of their result, so no bucket may change it."""
    if op.bucketed:
        op.require_static([x.dims[axis]], "axis whose bound the graph sets itself")
    return x.dims[axis].extent
