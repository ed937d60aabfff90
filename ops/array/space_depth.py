"""Ops that move blocks of an image's space into its batch or depth, and back."""

import math
from collections.abc import Sequence

from ...graph import Builder, NDArray, Shape, TensorRef
from ..core import AbstractValue, Array, NodeContext, OpContext, dims, evaluates, infers
from ..core.arrays import reshaped, vector
from ..core.decompositions import decomposes
from ..core.dims import Dims
from ..padding import Buffer, Dimension, PadContext, pads
from ..padding.layout import rearrange
from ..padding.masks import fit, rebound, window
from ..sizes.polynomials import Size
from ..sizes.symbolic import at_most, ceil_div, equal, floor_div, floor_mod, maximum
from .pad_tile import margins, padded, pairs, surround


@evaluates("SpaceToBatchND")
def space_to_batch(op: OpContext, x: Array, block_shape: NDArray, paddings: NDArray) -> Array:
    shape = _batched(op, x.shape, block_shape, paddings)
    blocks = block_shape.tolist()
    count = len(blocks)
    x = padded(op, x, [[0, 0], *paddings.tolist(), *[[0, 0]] * (x.ndim - count - 1)])
    pairs = [size for pair in zip(shape[1:], blocks, strict=False) for size in pair]
    x = x.reshape(x.shape[0], *pairs, *shape[count + 1 :])
    return reshaped(op.xp.moveaxis(x, range(2, 2 * count + 1, 2), range(count)), shape)


@infers("SpaceToBatchND")
def space_to_batch_shape(
    op: NodeContext, x: AbstractValue, block_shape: AbstractValue, paddings: AbstractValue
) -> Shape:
    if x.shape is None or block_shape.value is None:
        return dims.rank_only(x.shape)
    return _batched(op, x.shape, block_shape.value, paddings.value)


@pads("SpaceToBatchND", run_time=["paddings"])
def pad_space_to_batch(op: PadContext, x: Buffer, blocks: Buffer, paddings: Buffer) -> Buffer:
    lengths = op.ints(blocks)
    untouched: list[tuple[Size, Size]] = [(0, 0)] * (x.rank - 1 - len(lengths))
    x = surround(op, x, [(0, 0), *pairs(op, paddings), *untouched], 0)
    x, space = _in_whole_blocks(op, x, dict(enumerate(lengths, 1)))
    batch, count = x.dims[0], math.prod(lengths)
    merged = batch.map(lambda size: size * count)
    parts = (Dimension.static(count), batch) if batch.is_bounded else ()
    dims = [Dimension(merged.size, merged.extent, parts), *space[1:]]
    return op.apply(dims, x, blocks, [[0, 0]] * len(lengths))


def _batched(op: NodeContext, shape: Dims, block_shape: NDArray, paddings: NDArray | None) -> Dims:
    blocks = _blocks(op, block_shape, len(shape))
    extras = _totals(op, paddings, len(blocks))
    space = [
        dims.divide(op, dims.add((size, extra)), block)
        for size, extra, block in zip(shape[1:], extras, blocks, strict=False)
    ]
    return (dims.product((shape[0], *blocks)), *space, *shape[len(blocks) + 1 :])


@evaluates("BatchToSpaceND")
def batch_to_space(op: OpContext, x: Array, block_shape: NDArray, crops: NDArray) -> Array:
    batch, *_ = _unbatched(op, x.shape, block_shape, crops)
    blocks = block_shape.tolist()
    count = len(blocks)
    space = [size * block for size, block in zip(x.shape[1:], blocks, strict=False)]
    rest = x.shape[count + 1 :]
    x = reshaped(x, (*blocks, batch, *x.shape[1:]))
    x = op.xp.moveaxis(x, range(count), range(2, 2 * count + 1, 2)).reshape(batch, *space, *rest)
    kept = [slice(low, n - high) for n, (low, high) in zip(space, crops.tolist(), strict=True)]
    return x[(slice(None), *kept)]


@infers("BatchToSpaceND")
def batch_to_space_shape(
    op: NodeContext, x: AbstractValue, block_shape: AbstractValue, crops: AbstractValue
) -> Shape:
    if x.shape is None or block_shape.value is None:
        return dims.rank_only(x.shape)
    return _unbatched(op, x.shape, block_shape.value, crops.value)


@pads("BatchToSpaceND", run_time=["crops"], interleaved=True)
def pad_batch_to_space(op: PadContext, x: Buffer, blocks: Buffer, crops: Buffer) -> Buffer:
    lengths = op.ints(blocks)
    count = math.prod(lengths)
    _require_multiple(op, x.dims[0].size, count)
    batch = x.dims[0].map(lambda size: floor_div(size, count))
    split = rearrange(op, x, [Dimension.static(count), batch, *x.dims[1:]])
    merged = op.emit.op("Reshape", split, op.emit.vector([count * batch.extent, *x.extents[1:]]))
    dims = [batch, *x.dims[1:]]
    for axis, length in enumerate(lengths, 1):
        dims[axis] = Dimension(dims[axis].size * length, dims[axis].extent * length)
    whole = op.apply(dims, merged, blocks, [[0, 0]] * len(lengths))
    starts: list[Size] = [0] * x.rank
    for axis, (low, high) in enumerate(pairs(op, crops), 1):
        size = dims[axis].size
        op.require([at_most(low + high, size)], "it cannot crop {} and {} from {}", low, high, size)
        starts[axis], dims[axis] = maximum(low, 0), rebound(op, dims[axis], size - low - high)
    return window(op, whole, starts, dims)


def _unbatched(op: NodeContext, shape: Dims, block_shape: NDArray, crops: NDArray | None) -> Dims:
    blocks = _blocks(op, block_shape, len(shape))
    space = [
        None if size is None or cut is None else size * block - cut
        for size, cut, block in zip(
            shape[1:], _totals(op, crops, len(blocks)), blocks, strict=False
        )
    ]
    if any(size is not None and size < 0 for size in space):
        raise op.error("its crops are larger than the tensor")
    return (dims.divide(op, shape[0], math.prod(blocks)), *space, *shape[len(blocks) + 1 :])


def _blocks(op: NodeContext, block_shape: NDArray, rank: int) -> list[int]:
    blocks = vector(op, block_shape, "block_shape")
    if len(blocks) >= rank or min(blocks, default=1) < 1:
        raise op.error(f"block_shape {blocks} does not suit a tensor of {rank} dimensions")
    return blocks


def _totals(op: NodeContext, value: NDArray | None, count: int) -> Dims:
    return (None,) * count if value is None else tuple(map(sum, margins(op, value, count)))


@decomposes("SpaceToBatch", "BatchToSpace")
def square_blocks(build: Builder, op: NodeContext, x: TensorRef, edges: TensorRef) -> TensorRef:
    return build.op(f"{op.node.op}ND", x, [op.attr("block_size")] * 2, edges)


@evaluates("SpaceToDepth")
def space_to_depth(op: OpContext, x: Array) -> Array:
    block = op.attr("block_size")
    x = x.transpose(_to_nhwc(op))
    batch, height, width, depth = _deepened(op, x.shape)
    x = reshaped(x, (batch, height, block, width, block, x.shape[3])).swapaxes(2, 3)
    return reshaped(x, (batch, height, width, depth)).transpose(_from_nhwc(op))


@evaluates("DepthToSpace")
def depth_to_space(op: OpContext, x: Array) -> Array:
    block = op.attr("block_size")
    x = x.transpose(_to_nhwc(op))
    shape = _widened(op, x.shape)
    x = reshaped(x, (*x.shape[:3], block, block, shape[3])).swapaxes(2, 3)
    return reshaped(x, shape).transpose(_from_nhwc(op))


@infers("SpaceToDepth", "DepthToSpace")
def depth_shape(op: NodeContext, x: AbstractValue) -> Shape:
    resized = _deepened if op.node.op == "SpaceToDepth" else _widened
    shape = resized(op, tuple(dims.size_along(x.shape, axis) for axis in _to_nhwc(op)))
    return tuple(shape[axis] for axis in _from_nhwc(op))


@pads("SpaceToDepth", "DepthToSpace")
def pad_depth_blocks(op: PadContext, x: Buffer) -> Buffer:
    layout, length = op.choice("data_format", "NHWC", "NCHW"), op.attr("block_size")
    feature, space = layout.index("C"), [layout.index("H"), layout.index("W")]
    op.require_static([x.dims[feature]], "feature axis")
    if op.node.op == "SpaceToDepth":
        x, dims = _in_whole_blocks(op, x, dict.fromkeys(space, length))
        dims[feature] = dims[feature].map(lambda size: size * length**2)
    else:
        dims = [
            dim.map(lambda n: n * length) if a in space else dim for a, dim in enumerate(x.dims)
        ]
        dims[feature] = dims[feature].map(lambda size: floor_div(size, length**2))
    return op.apply(dims, x)


def _in_whole_blocks(
    op: PadContext, x: Buffer, lengths: dict[int, int]
) -> tuple[Buffer, list[Dimension]]:
    """The buffer extended to whole blocks along some axes, and its dimensions in blocks."""
    roomy, counted = list(x.dims), list(x.dims)
    for axis, length in lengths.items():
        size, blocks = x.dims[axis].size, ceil_div(x.dims[axis].extent, length)
        _require_multiple(op, size, length)
        if x.dims[axis].is_bounded:
            roomy[axis] = Dimension(size, blocks * length)
            counted[axis] = Dimension(floor_div(size, length), blocks)
        else:
            counted[axis] = Dimension.static(floor_div(size, length))
    return fit(op, x, roomy), counted


def _require_multiple(op: PadContext, size: Size, length: int) -> None:
    fault = f"the size {{}} is not a multiple of the block's {length}"
    op.require([equal(floor_mod(size, length), 0)], fault, size)


def _deepened(op: NodeContext, shape: Dims) -> Dims:
    batch, *space, depth = shape
    block = op.attr("block_size")
    return (batch, *(dims.divide(op, n, block) for n in space), dims.product((depth, block, block)))


def _widened(op: NodeContext, shape: Dims) -> Dims:
    batch, *space, depth = shape
    block = op.attr("block_size")
    return (batch, *(dims.product((n, block)) for n in space), dims.divide(op, depth, block**2))


def _to_nhwc(op: NodeContext) -> Sequence[int]:
    return [op.choice("data_format", "NHWC", "NCHW").index(letter) for letter in "NHWC"]


def _from_nhwc(op: NodeContext) -> Sequence[int]:
    return ["NHWC".index(letter) for letter in op.attr("data_format")]
