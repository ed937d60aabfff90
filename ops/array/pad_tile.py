"""Ops that grow a tensor by repeating or padding it."""

from collections.abc import Sequence
from typing import Any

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
from ..core.arrays import guard_size, scatter, vector, zero, zeros
from ..core.dims import N
from ..core.numerics import lax
from ..padding import Buffer, Dimension, PadContext, pads
from ..padding.buffers import ONE
from ..padding.masks import along, mask, positions, rebound, take, window
from ..sizes.polynomials import Size
from ..sizes.symbolic import at_most, maximum, minimum


@evaluates("Tile", traits=Trait.MOVES)
def tile(op: OpContext, x: Array, multiples: NDArray) -> Array:
    counts = vector(op, multiples, "multiples", x.ndim)
    if min(counts, default=0) < 0:
        raise op.error(f"multiples {counts} cannot be negative")
    shape = _tiled(x.shape, tuple(counts))
    guard_size(op, shape)
    if 0 in shape:
        return zeros(op, shape, x.dtype)
    return op.xp.tile(x, counts)


@infers("Tile")
def tile_shape(op: NodeContext, x: AbstractValue, multiples: AbstractValue) -> SymbolicShape:
    counts = dims.as_shape(multiples)
    if x.sizes is None or counts is None:
        return dims.rank_only(counts if x.sizes is None else x.sizes)
    return _tiled(x.sizes, counts)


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


def _tiled(shape: tuple[N | None, ...], counts: tuple[N | None, ...]) -> tuple[N | None, ...]:
    return tuple(map(dims.product, zip(shape, counts, strict=True)))


@evaluates("Pad", "PadV2", traits=Trait.MOVES)
def pad(op: OpContext, x: Array, paddings: NDArray, value: Array | None = None) -> Array:
    return padded(op, x, margins(op, paddings, x.ndim), value)


def padded(
    op: OpContext, x: Array, pairs: Sequence[Sequence[int]], value: Array | None = None
) -> Array:
    """`x` with the given number of `value`s, or of zeros, before and after each axis."""
    if not any(map(any, pairs)):
        return x
    shape = _grown(x.shape, pairs)
    guard_size(op, shape)
    value = zero(x.dtype) if value is None else value.reshape(())
    if op.compiled:
        return lax().pad(x, value, [(low, high, 0) for low, high in pairs])
    result = op.xp.full(shape, value, x.dtype)
    result[tuple(slice(low, low + n) for (low, _), n in zip(pairs, x.shape, strict=True))] = x
    return result


@evaluates("MirrorPad", traits=Trait.MOVES)
def mirror_pad(op: OpContext, x: Array, paddings: NDArray) -> Array:
    pairs = margins(op, paddings, x.ndim)
    mode = _mirror_mode(op, x.shape, pairs)
    return op.xp.pad(x, pairs, mode) if any(map(any, pairs)) else x


@infers("Pad", "PadV2", "MirrorPad")
def pad_shape(
    op: NodeContext, x: AbstractValue, paddings: AbstractValue, value: AbstractValue | None = None
) -> SymbolicShape:
    if x.sizes is not None and paddings.value is not None:
        return _grown(x.sizes, margins(op, paddings.value, len(x.sizes)))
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


def _require_mirror(op: PadContext, low: Size, high: Size, size: Size, edge: int) -> None:
    """`edge` is 1 if the outermost cell is mirrored too."""
    fits = [at_most(amount, size - 1 + edge) for amount in (low, high)]
    op.require(fits, "it cannot mirror {} and {} cells of {}", low, high, size)


@pads("MirrorPad", run_time=["paddings"])
def pad_mirror_pad(op: PadContext, x: Buffer, paddings: Buffer) -> Buffer:
    emit = op.emit
    edge = int(op.choice("mode", "REFLECT", "SYMMETRIC") == "SYMMETRIC")
    for axis, (low, high) in enumerate(pairs(op, paddings)):
        size = x.dims[axis].size
        _require_mirror(op, low, high, size, edge)
        if low == high == 0:
            continue
        added = op.dimension(low + high, "paddings")
        dim = Dimension(size + added.size, x.dims[axis].extent + added.extent)
        place = emit.op("Sub", positions(op, dim.extent), emit.scalar(low))
        place = emit.op("Maximum", place, emit.op("Sub", -edge, place))
        place = emit.op("Minimum", place, emit.op("Sub", emit.scalar(2 * size - 2 + edge), place))
        x = take(op, x, axis, place, dim)
    return x


@evaluates("MirrorPadGrad", traits=Trait.ACCUMULATES)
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
def mirror_pad_grad_shape(op: NodeContext, dy: AbstractValue, paddings: AbstractValue) -> Shape:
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


def _grown(shape: tuple[N | None, ...], pairs: Sequence[Sequence[int]]) -> tuple[N | None, ...]:
    return tuple(dims.add([size, sum(pair)]) for size, pair in zip(shape, pairs, strict=True))


def _mirror_mode(op: OpContext, shape: Sequence[int], pairs: Sequence[Sequence[int]]) -> str:
    mode: str = op.choice("mode", "REFLECT", "SYMMETRIC")
    edge = mode == "REFLECT"
    if any(max(pair) > size - edge for size, pair in zip(shape, pairs, strict=True)):
        raise op.error(f"paddings {pairs} are too wide to mirror a tensor of shape {list(shape)}")
    return mode.lower()


@pads("MirrorPadGrad", run_time=["paddings"])
def pad_mirror_pad_grad(op: PadContext, x: Buffer, paddings: Buffer) -> Buffer:
    """Each cell gets its own gradient, and those of its two mirror images."""
    emit = op.emit
    edge = int(op.choice("mode", "REFLECT", "SYMMETRIC") == "SYMMETRIC")
    for axis, (low, high) in enumerate(pairs(op, paddings)):
        if low == high == 0:
            continue
        whole = x.dims[axis].size
        dim = rebound(op, x.dims[axis], size := whole - low - high)
        _require_mirror(op, low, high, size, edge)
        place = positions(op, dim.extent)
        summed = take(op, x, axis, emit.op("AddV2", place, emit.scalar(low)), dim)
        images = (low - edge, 0, low), (low + 2 * size - 2 + edge, low + size, whole)
        for pivot, first, end in (map(emit.scalar, image) for image in images):
            at = emit.op("Sub", pivot, place)
            exists = emit.op(
                "LogicalAnd", emit.op("LessEqual", first, at), emit.op("Less", at, end)
            )
            image = take(op, x, axis, at, dim)
            added = emit.op("SelectV2", along(op, exists, axis, x.rank), image, 0)
            summed = summed.held_in(emit.op("AddV2", summed, added))
        x = summed
    return x
