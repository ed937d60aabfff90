"""Ops that grow a tensor by repeating or padding it."""

from collections.abc import Sequence

from ..graph import Dim, NDArray, Shape
from ..graph.tensors import format_shape
from . import dims
from .arrays import guard_size, scatter, vector, zero, zeros
from .context import Array, Known, NodeContext, OpContext
from .dims import Dims
from .registry import evaluates, infers


@evaluates("Tile")
def tile(op: OpContext, x: Array, multiples: NDArray) -> Array:
    counts = vector(op, multiples, "multiples", x.ndim)
    if min(counts, default=0) < 0:
        raise op.error(f"multiples {counts} cannot be negative")
    shape = _tiled(x.shape, counts)
    guard_size(op, shape)
    return zeros(op, shape, x.dtype) if 0 in shape else op.xp.tile(x, counts)


@infers("Tile")
def tile_shape(op: NodeContext, x: Known, multiples: Known) -> Shape:
    counts = dims.as_shape(multiples)
    if x.shape is None or counts is None:
        return dims.rank_only(counts if x.shape is None else x.shape)
    return _tiled(x.shape, counts)


def _tiled(shape: Dims, counts: Sequence[Dim]) -> Dims:
    return tuple(map(dims.product, zip(shape, counts, strict=True)))


@evaluates("Pad", "PadV2")
def pad(op: OpContext, x: Array, paddings: NDArray, value: Array | None = None) -> Array:
    return padded(op, x, margins(op, paddings, x.ndim), value)


def padded(op: OpContext, x: Array, pairs: Sequence[Sequence[int]], value: Array = None) -> Array:
    """`x` with the given number of `value`s, or of zeros, before and after each axis."""
    if not any(map(any, pairs)):
        return x
    shape = _grown(x.shape, pairs)
    guard_size(op, shape)
    value = zero(x.dtype) if value is None else value.reshape(())
    if op.compiled:
        from jax import lax

        return lax.pad(x, value, [(low, high, 0) for low, high in pairs])
    result = op.xp.full(shape, value, x.dtype)
    result[tuple(slice(low, low + n) for (low, _), n in zip(pairs, x.shape, strict=True))] = x
    return result


@evaluates("MirrorPad")
def mirror_pad(op: OpContext, x: Array, paddings: NDArray) -> Array:
    pairs = margins(op, paddings, x.ndim)
    mode = _mirror_mode(op, x.shape, pairs)
    return op.xp.pad(x, pairs, mode) if any(map(any, pairs)) else x


@infers("Pad", "PadV2", "MirrorPad")
def pad_shape(op: NodeContext, x: Known, paddings: Known, value: Known | None = None) -> Shape:
    if x.shape is not None and paddings.value is not None:
        return _grown(x.shape, margins(op, paddings.value, len(x.shape)))
    rank = dims.size_along(paddings.shape, 0) if x.rank is None else x.rank
    return None if rank is None else (None,) * rank


@evaluates("MirrorPadGrad")
def mirror_pad_grad(op: OpContext, dy: Array, paddings: NDArray) -> Array:
    """Adds each element of the padded tensor to the one that it was copied from."""
    pairs = margins(op, paddings, dy.ndim)
    shape = [length - sum(pair) for length, pair in zip(dy.shape, pairs, strict=True)]
    guard_size(op, shape)
    mode = _mirror_mode(op, shape, pairs)
    for axis, (length, pair) in enumerate(zip(shape, pairs, strict=True)):
        if any(pair):
            sources = op.xp.pad(op.xp.arange(length), pair, mode)
            target = zeros(op, dims.with_size(dy.shape, axis, length), dy.dtype)
            dy = scatter(op, target, (*[slice(None)] * axis, sources), dy, "add")
    return dy


@infers("MirrorPadGrad")
def mirror_pad_grad_shape(op: NodeContext, dy: Known, paddings: Known) -> Shape:
    if dy.shape is None or paddings.value is None:
        return dims.rank_only(dy.shape)
    return _grown(dy.shape, (-paddings.value).tolist())


def margins(op: NodeContext, value: NDArray, rank: int) -> list[list[int]]:
    """An operand that holds, for each axis, a count for its start and one for its end."""
    if value.shape != (rank, 2):
        raise op.error(f"its margins must have shape [{rank},2], not {format_shape(value.shape)}")
    if (value < 0).any():
        raise op.error(f"its margins {value.tolist()} cannot be negative")
    return list(value.tolist())


def _grown(shape: Dims, pairs: Sequence[Sequence[int]]) -> Dims:
    return tuple(dims.add((size, *pair)) for size, pair in zip(shape, pairs, strict=True))


def _mirror_mode(op: OpContext, shape: Sequence[int], pairs: Sequence[Sequence[int]]) -> str:
    mode: str = op.choice("mode", "REFLECT", "SYMMETRIC")
    edge = mode == "REFLECT"
    if any(max(pair) > max(size - edge, 0) for size, pair in zip(shape, pairs, strict=True)):
        raise op.error(f"paddings {pairs} are too wide to mirror a tensor of shape {list(shape)}")
    return mode.lower()
