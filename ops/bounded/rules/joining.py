"""Ops that join tensors, or take them apart."""

import itertools
from collections.abc import Sequence

from ...dims import normalize_axis
from ..buffers import Buffer, Dimension, inserted, replaced
from ..cells import align_all, fit_axis, positions, rebound, take, window
from ..context import PadContext, pads
from ..polynomials import Size, total
from ..sizes import at_most, equal, floor_div, floor_mod, less, select


@pads("Pack")
def pad_pack(op: PadContext, xs: list[Buffer]) -> Buffer:
    xs = align_all(op, xs)
    axis = normalize_axis(op, op.attr("axis"), xs[0].rank + 1)
    return op.apply(inserted(xs[0].dims, axis, Dimension.static(len(xs))), xs)


@pads("Unpack")
def pad_unpack(op: PadContext, x: Buffer) -> list[Buffer]:
    axis, count = normalize_axis(op, op.attr("axis"), x.rank), op.attr("num")
    size = x.dims[axis].size
    op.require([equal(size, count)], f"it cannot unpack {{}} slices into {count}", size)
    node = op.repeat(fit_axis(op, x, axis, Dimension.static(count)))
    return [x.held_in(node.output(port), replaced(x.dims, axis)) for port in range(count)]


@pads("ConcatV2")
def pad_concat(op: PadContext, xs: list[Buffer], axis: Buffer) -> Buffer:
    emit = op.emit
    along = op.axis(axis, xs[0].rank)
    xs = align_all(op, xs, skip=along)
    parts = [x.dims[along] for x in xs]
    whole = Dimension(total(dim.size for dim in parts), total(dim.extent for dim in parts))
    dims = replaced(xs[0].dims, along, whole)
    if not any(dim.is_bounded for dim in parts[:-1]):
        return op.apply(dims, xs, axis) if op.node.op == "ConcatV2" else op.apply(dims, axis, xs)
    op.notes.append("each operand is moved up to the real end of the one before")
    sources = place = positions(op, whole.extent)
    for dim, end in zip(parts[:-1], itertools.accumulate(dim.size for dim in parts), strict=False):
        if dim.is_bounded:
            is_past = emit.op("GreaterEqual", place, emit.scalar(end))
            gap = emit.op("SelectV2", is_past, emit.scalar(dim.extent - dim.size), 0)
            sources = emit.op("AddV2", sources, gap)
    return take(op, xs[0].held_in(emit.op("ConcatV2", xs, axis), dims), along, sources, whole)


@pads("Concat")
def pad_concat_v1(op: PadContext, axis: Buffer, xs: list[Buffer]) -> Buffer:
    return pad_concat(op, xs, axis)


@pads("Split")
def pad_split(op: PadContext, axis: Buffer, x: Buffer) -> list[Buffer]:
    along, count = op.axis(axis, x.rank), op.attr("num_split")
    whole = x.dims[along]
    part = whole.map(lambda size: floor_div(size, count))
    if not whole.is_bounded:
        node = op.repeat(axis, x)
        return [x.held_in(node.output(at), replaced(x.dims, along, part)) for at in range(count)]
    fault = f"it cannot split {{}} into {count} equal parts"
    op.require([equal(floor_mod(whole.size, count), 0)], fault, whole.size)
    return _pieces(op, x, along, [part] * count)


@pads("SplitV", run_time=["size_splits"])
def pad_split_v(op: PadContext, x: Buffer, lengths: Buffer, axis: Buffer) -> list[Buffer]:
    along, wanted = op.axis(axis, x.rank), op.sizes(lengths)
    whole = x.dims[along]
    rest = whole.size - total(select(less(size, 0), 0, size) for size in wanted)
    sizes = [select(less(size, 0), rest, size) for size in wanted]
    fits = [equal(total(sizes), whole.size), *(at_most(0, size) for size in sizes)]
    op.require(fits, "its size_splits do not add up to {}", whole.size)
    return _pieces(op, x, along, [rebound(op, whole, size) for size in sizes])


def _pieces(op: PadContext, x: Buffer, axis: int, parts: Sequence[Dimension]) -> list[Buffer]:
    starts: list[Size] = [0] * x.rank
    pieces = []
    for part in parts:
        pieces.append(window(op, x, starts, replaced(x.dims, axis, part)))
        starts[axis] += part.size
    return pieces
