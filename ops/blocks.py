"""Ops that move blocks of an image's space into its batch or depth, and back."""

import math
from collections.abc import Sequence

import numpy as np

from ..graph import NDArray, Shape
from . import dims
from .arrays import vector
from .context import Array, Known, NodeContext, OpContext
from .dims import Dims
from .registry import evaluates, infers
from .spreading import margins, padded


@evaluates("SpaceToBatchND")
def space_to_batch(op: OpContext, x: Array, block_shape: NDArray, paddings: NDArray) -> Array:
    shape = _batched(op, x.shape, block_shape, paddings)
    blocks = block_shape.tolist()
    count = len(blocks)
    x = padded(op, x, [[0, 0], *paddings.tolist(), *[[0, 0]] * (x.ndim - count - 1)])
    pairs = [size for pair in zip(shape[1:], blocks, strict=False) for size in pair]
    x = x.reshape(x.shape[0], *pairs, *shape[count + 1 :])
    return op.xp.moveaxis(x, range(2, 2 * count + 1, 2), range(count)).reshape(shape)


@infers("SpaceToBatchND")
def space_to_batch_shape(op: NodeContext, x: Known, block_shape: Known, paddings: Known) -> Shape:
    if x.shape is None or block_shape.value is None:
        return dims.rank_only(x.shape)
    return _batched(op, x.shape, block_shape.value, paddings.value)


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
    x = x.reshape(*blocks, batch, *x.shape[1:])
    x = op.xp.moveaxis(x, range(count), range(2, 2 * count + 1, 2)).reshape(batch, *space, *rest)
    kept = [slice(low, n - high) for n, (low, high) in zip(space, crops.tolist(), strict=True)]
    return x[(slice(None), *kept)]


@infers("BatchToSpaceND")
def batch_to_space_shape(op: NodeContext, x: Known, block_shape: Known, crops: Known) -> Shape:
    if x.shape is None or block_shape.value is None:
        return dims.rank_only(x.shape)
    return _unbatched(op, x.shape, block_shape.value, crops.value)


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


@evaluates("SpaceToBatch")
def square_space_to_batch(op: OpContext, x: Array, paddings: NDArray) -> Array:
    return space_to_batch(op, x, _square(op), paddings)


@infers("SpaceToBatch")
def square_space_to_batch_shape(op: NodeContext, x: Known, paddings: Known) -> Shape:
    return _batched(op, dims.with_rank(op, x.shape, 4), _square(op), paddings.value)


@evaluates("BatchToSpace")
def square_batch_to_space(op: OpContext, x: Array, crops: NDArray) -> Array:
    return batch_to_space(op, x, _square(op), crops)


@infers("BatchToSpace")
def square_batch_to_space_shape(op: NodeContext, x: Known, crops: Known) -> Shape:
    return _unbatched(op, dims.with_rank(op, x.shape, 4), _square(op), crops.value)


def _square(op: NodeContext) -> NDArray:
    return np.full(2, op.attr("block_size"))


@evaluates("SpaceToDepth")
def space_to_depth(op: OpContext, x: Array) -> Array:
    block = op.attr("block_size")
    x = x.transpose(_to_nhwc(op))
    batch, height, width, depth = _deepened(op, x.shape)
    x = x.reshape(batch, height, block, width, block, x.shape[3]).swapaxes(2, 3)
    return x.reshape(batch, height, width, depth).transpose(_from_nhwc(op))


@evaluates("DepthToSpace")
def depth_to_space(op: OpContext, x: Array) -> Array:
    block = op.attr("block_size")
    x = x.transpose(_to_nhwc(op))
    shape = _widened(op, x.shape)
    x = x.reshape(*x.shape[:3], block, block, shape[3]).swapaxes(2, 3)
    return x.reshape(shape).transpose(_from_nhwc(op))


@infers("SpaceToDepth", "DepthToSpace")
def depth_shape(op: NodeContext, x: Known) -> Shape:
    resized = _deepened if op.node.op == "SpaceToDepth" else _widened
    shape = resized(op, tuple(dims.size_along(x.shape, axis) for axis in _to_nhwc(op)))
    return tuple(shape[axis] for axis in _from_nhwc(op))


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
