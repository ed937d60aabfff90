"""Ops that repeat, surround or turn round the cells of an axis."""

from typing import Any

from ...dims import normalize_axis
from ..buffers import ONE, Buffer, Dimension
from ..cells import align, mask, positions, take, window
from ..context import PadContext, pads
from ..polynomials import Size
from ..sizes import at_most, maximum, minimum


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
        if low == high == 0:
            continue
        size, added = x.dims[axis].size, op.dimension(low + high, "paddings")
        fits = [at_most(amount, maximum(size - 1 + edge, 0)) for amount in (low, high)]
        op.require(fits, "it cannot mirror {} and {} cells of {}", low, high, size)
        dim = Dimension(size + added.size, x.dims[axis].extent + added.extent)
        place = emit.op("Sub", positions(op, dim.extent), emit.scalar(low))
        place = emit.op("Maximum", place, emit.op("Sub", -edge, place))
        place = emit.op("Minimum", place, emit.op("Sub", emit.scalar(2 * size - 2 + edge), place))
        x = take(op, x, axis, place, dim)
    return x


@pads("ReverseV2")
def pad_reverse(op: PadContext, x: Buffer, axes: Buffer) -> Buffer:
    turned = op.axes(axes, x.rank)
    gaps = [dim.extent - dim.size if axis in turned else 0 for axis, dim in enumerate(x.dims)]
    return window(op, op.apply(x.dims, x, axes), gaps, x.dims)


@pads("ReverseSequence")
def pad_reverse_sequence(op: PadContext, x: Buffer, lengths: Buffer) -> Buffer:
    emit = op.emit
    batch, steps = (normalize_axis(op, op.attr(name), x.rank) for name in ("batch_dim", "seq_dim"))
    x, lengths = align(op, (x, batch), (lengths, 0))
    lengths = mask(op, lengths, [0], 0)
    size = x.dims[steps].size
    fits = emit.op("LessEqual", lengths, emit.cast(emit.scalar(size), lengths.dtype))
    op.require_tensor(emit.op("All", fits, [0]), "a length is above the size {}", size)
    return op.apply(x.dims, x, lengths)


@pads("Roll", run_time=["shift"])
def pad_roll(op: PadContext, x: Buffer, shift: Buffer, axes: Buffer) -> Buffer:
    emit = op.emit
    for axis, amount in zip(op.axes(axes, x.rank), op.sizes(shift), strict=True):
        dim = x.dims[axis]
        place = emit.op("Sub", positions(op, dim.extent), emit.scalar(amount))
        x = take(op, x, axis, emit.op("FloorMod", place, emit.scalar(maximum(dim.size, 1))), dim)
    return x
