"""Ops that grow a tensor by repeating or padding it."""

from collections.abc import Sequence
from typing import Any

from ..graph import Dim, NDArray, Shape
from ..graph.tensors import format_shape
from . import dims
from .arrays import guard_size, scatter, vector, zero, zeros
from .bounded.buffers import ONE, Buffer, Dimension
from .bounded.cells import mask, positions, take, window
from .bounded.context import PadContext, pads
from .bounded.polynomials import Size
from .bounded.sizes import at_most, maximum, minimum
from .context import Array, Known, NodeContext, OpContext, remembered
from .dims import Dims
from .registry import evaluates, infers


@evaluates("Tile")
def tile(op: OpContext, x: Array, multiples: NDArray) -> Array:
    counts = vector(op, multiples, "multiples", x.ndim)
    shape = _checked_tiling(op, x.shape, tuple(counts))
    if 0 in shape:
        return zeros(op, shape, x.dtype)
    if op.compiled or any(min(pair) > 1 for pair in zip(x.shape, counts, strict=True)):
        return op.xp.tile(x, counts)
    for axis, count in enumerate(counts):  # Only broadcasting, for which this is far quicker.
        x = x.repeat(count, axis) if count > 1 else x
    return x


@infers("Tile")
def tile_shape(op: NodeContext, x: Known, multiples: Known) -> Shape:
    counts = dims.as_shape(multiples)
    if x.shape is None or counts is None:
        return dims.rank_only(counts if x.shape is None else x.shape)
    return _tiled(x.shape, counts)


@pads("Tile", run_time=["multiples"])
def pad_tile(op: PadContext, x: Buffer, multiples: Buffer) -> Buffer:
    emit = op.emit
    plain: list[Size] = []
    dims = []
    for axis, count in enumerate(op.sizes(multiples)):
        own, times = x.dims[axis], op.dimension(count, "multiples")
        dims.append(Dimension(own.size * times.size, own.extent * times.extent))
        is_gathered = own.is_bounded and times != ONE
        plain.append(1 if is_gathered else times.extent)
        if is_gathered:
            period = emit.scalar(maximum(own.size, 1))
            sources = emit.op("FloorMod", positions(op, dims[axis].extent), period)
            x = take(op, x, axis, sources, dims[axis])
    return op.apply(dims, x, emit.vector(plain))


@remembered
def _checked_tiling(op: OpContext, shape: Dims, counts: tuple[int, ...]) -> Dims:
    if min(counts, default=0) < 0:
        raise op.error(f"multiples {list(counts)} cannot be negative")
    tiled = _tiled(shape, counts)
    guard_size(op, tiled)
    return tiled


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


@pads("Pad", "PadV2", run_time=["paddings"])
def pad_pad(op: PadContext, x: Buffer, paddings: Buffer, fill: Any = 0) -> Buffer:
    return surround(op, x, pairs(op, paddings), fill)


def pairs(op: PadContext, amounts: Buffer) -> list[tuple[Size, Size]]:
    """The rows of a matrix of paddings or crops, none of which may be negative."""
    sizes = op.sizes(amounts)
    for size in sizes:
        op.require([at_most(0, size)], "the amount {} must not be negative", size)
    return list(zip(sizes[::2], sizes[1::2], strict=True))


def surround(op: PadContext, x: Buffer, amounts: list[tuple[Size, Size]], fill: Any) -> Buffer:
    """Puts cells of `fill` before and behind the real ones."""
    dims, starts, opened = [], [], []
    for axis, (own, (low, high)) in enumerate(zip(x.dims, amounts, strict=True)):
        added = op.dimension(low + high, "paddings")
        if own.is_bounded and added.is_bounded:
            dims.append(op.dimension(own.size + low + high, "paddings"))
        else:
            dims.append(Dimension(own.size + added.size, own.extent + added.extent))
        starts.append(-minimum(maximum(low, 0), added.extent))
        opened += [axis] if high != 0 else []
    return window(op, mask(op, x, opened, fill), starts, dims, fill)


@pads("MirrorPad", run_time=["paddings"])
def pad_mirror_pad(op: PadContext, x: Buffer, paddings: Buffer) -> Buffer:
    emit = op.emit
    edge = int(op.choice("mode", "REFLECT", "SYMMETRIC") == "SYMMETRIC")
    for axis, (low, high) in enumerate(pairs(op, paddings)):
        size = x.dims[axis].size
        fits = [at_most(amount, size - 1 + edge) for amount in (low, high)]
        op.require(fits, "it cannot mirror {} and {} cells of {}", low, high, size)
        if low == high == 0:
            continue
        added = op.dimension(low + high, "paddings")
        dim = Dimension(size + added.size, x.dims[axis].extent + added.extent)
        place = emit.op("Sub", positions(op, dim.extent), emit.scalar(low))
        place = emit.op("Maximum", place, emit.op("Sub", -edge, place))
        place = emit.op("Minimum", place, emit.op("Sub", emit.scalar(2 * size - 2 + edge), place))
        x = take(op, x, axis, place, dim)
    return x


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
    pairs: list[list[int]] = value.tolist()
    if min(map(min, pairs), default=0) < 0:
        raise op.error(f"its margins {pairs} cannot be negative")
    return pairs


def _grown(shape: Dims, pairs: Sequence[Sequence[int]]) -> Dims:
    return tuple(dims.add((size, *pair)) for size, pair in zip(shape, pairs, strict=True))


def _mirror_mode(op: OpContext, shape: Sequence[int], pairs: Sequence[Sequence[int]]) -> str:
    mode: str = op.choice("mode", "REFLECT", "SYMMETRIC")
    edge = mode == "REFLECT"
    if any(max(pair) > size - edge for size, pair in zip(shape, pairs, strict=True)):
        raise op.error(f"paddings {pairs} are too wide to mirror a tensor of shape {list(shape)}")
    return mode.lower()
