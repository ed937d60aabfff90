"""Ops that read a tensor at computed indices. An index out of range fails, then is clamped."""

import math

from ...graph import NDArray, Shape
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
from ..core.arrays import guard_size, require_indices, reshaped, take
from ..core.dims import S
from ..padding import Buffer, PadContext, pads
from ..padding.buffers import replaced
from ..padding.indices import align_leading, checked_indices, index_depth
from ..padding.masks import never_empty
from ..sizes.polynomials import product
from ..sizes.symbolic import equal


@evaluates("Gather", traits=Trait.MOVES | Trait.UNCHECKED, ignores=["validate_indices"])
@evaluates("GatherV2", traits=Trait.MOVES | Trait.UNCHECKED)
def gather(op: OpContext, params: Array, indices: Array, axis: NDArray | None = None) -> Array:
    along, batch = _gather_axes(op, params.ndim, indices.ndim, 0 if axis is None else axis.item())
    shape = _gathered(op, params.shape, indices.shape, along, batch)
    guard_size(op, shape)
    length = params.shape[along]
    if 0 not in shape:
        require_indices(op, indices, length)
    if not batch:
        return take(op, params, indices, along)
    rows, outer = math.prod(params.shape[:batch]), math.prod(params.shape[batch:along])
    starts = length * op.xp.arange(rows * outer, dtype=op.index_dtype).reshape(rows, outer, 1)
    offsets = starts + indices.clip(0, length - 1).reshape(
        rows, 1, math.prod(indices.shape[batch:])
    )
    flat = params.reshape(rows * outer * length, *params.shape[along + 1 :])
    return reshaped(take(op, flat, offsets), shape)


@infers("Gather", "GatherV2")
def gather_shape(
    op: NodeContext,
    params: AbstractValue,
    indices: AbstractValue,
    axis: AbstractValue | None = None,
) -> SymbolicShape:
    if params.sizes is None or indices.sizes is None:
        return None
    given = 0 if axis is None else dims.scalar(axis)
    along, batch = _gather_axes(op, len(params.sizes), len(indices.sizes), given or 0)
    shape = _gathered(op, params.sizes, indices.sizes, along, batch)
    return dims.rank_only(shape) if given is None else shape


@pads("Gather", "GatherV2")
def pad_gather(op: PadContext, x: Buffer, indices: Buffer, *axis: Buffer) -> Buffer:
    batch = op.node.get("batch_dims", 0)
    batch += indices.rank if batch < 0 else 0
    along = op.axis(axis[0], x.rank) if axis else 0
    x, indices = align_leading(op, x, indices, batch)
    x = never_empty(op, x, [along] if indices.is_bounded else [])
    # TensorFlow does not look at the indices if another axis is empty.
    is_empty = equal(product(dim.size for dim in replaced(x.dims, along) if dim.is_bounded), 0)
    axes = range(indices.rank)
    indices = checked_indices(op, indices, x.dims[along : along + 1], axes, waived=is_empty)
    return op.apply(replaced(x.dims, along, *indices.dims[batch:]), x, indices, *axis)


def _gather_axes(op: NodeContext, rank: int, index_rank: int, axis: int) -> tuple[int, int]:
    """The gathered axis and the number of batch axes."""
    batch: int = op.node.get("batch_dims", 0)
    if batch < 0:
        batch += index_rank
    # An axis of 0 stands for the first one after the batch.
    along = dims.normalize_axis(op, axis or batch, rank)
    if not 0 <= batch <= min(along, index_rank):
        raise op.error(f"batch_dims={op.attr('batch_dims')} does not suit axis {axis} and indices")
    return along, batch


def _gathered(
    op: NodeContext,
    params: tuple[S | None, ...],
    indices: tuple[S | None, ...],
    axis: int,
    batch: int,
) -> tuple[S | None, ...]:
    shared = dims.merge(op, params[:batch], indices[:batch]) or ()
    return (*shared, *params[batch:axis], *indices[batch:], *params[axis + 1 :])


@evaluates("GatherNd", traits=Trait.MOVES | Trait.UNCHECKED)
def gather_nd(op: OpContext, params: Array, indices: Array) -> Array:
    rows, offsets = indexed_rows(op, params, indices)
    guard_size(op, (*offsets.shape, *rows.shape[1:]))
    return take(op, rows, offsets)


@infers("GatherNd")
def gather_nd_shape(op: NodeContext, params: AbstractValue, indices: AbstractValue) -> Shape:
    if not indices.shape:
        return None
    *leading, depth = indices.shape
    return dims.concatenate(tuple(leading), dims.without_leading(params.shape, depth))


@pads("GatherNd")
def pad_gather_nd(op: PadContext, x: Buffer, indices: Buffer) -> Buffer:
    depth = index_depth(op, indices)
    x = never_empty(op, x, range(depth) if indices.is_bounded else [])
    indices = checked_indices(op, indices, x.dims[:depth], range(indices.rank - 1))
    return op.apply([*indices.dims[:-1], *x.dims[depth:]], x, indices)


def indexed_rows(op: OpContext, x: Array, indices: Array) -> tuple[Array, Array]:
    """`x` with the axes that index vectors address made into one, and each vector's place in it."""
    if op.node.get("bad_indices_policy") is not None:
        op.choice("bad_indices_policy", "", "DEFAULT", "ERROR")
    if not indices.ndim or indices.shape[-1] > x.ndim:
        shapes = format_shape(indices.shape), format_shape(x.shape)
        raise op.error("indices of shape {} cannot index a tensor of shape {}".format(*shapes))
    depth = indices.shape[-1]
    offsets = op.xp.zeros(indices.shape[:-1], op.index_dtype)
    for axis, length in enumerate(x.shape[:depth]):
        require_indices(op, indices[..., axis], length)
        offsets = offsets * length + indices[..., axis].astype(op.index_dtype).clip(0, length - 1)
    return x.reshape(math.prod(x.shape[:depth]), *x.shape[depth:]), offsets


@evaluates("UnravelIndex")
def unravel_index(op: OpContext, indices: Array, shape: NDArray) -> Array:
    sizes = shape.tolist()
    require_indices(op, indices, math.prod(sizes))
    coordinates = [indices // math.prod(sizes[axis + 1 :]) % n for axis, n in enumerate(sizes)]
    return op.xp.stack(coordinates)


@infers("UnravelIndex")
def unravel_index_shape(op: NodeContext, indices: AbstractValue, shape: AbstractValue) -> Shape:
    return dims.concatenate(shape.shape, indices.shape)
