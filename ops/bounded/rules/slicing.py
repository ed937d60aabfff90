"""Slices, whose indices are resolved against the run-time size and not the bound."""

from ....graph.attributes import CONSTANT_INPUTS
from ...strided import Index, expand_masks
from ..buffers import ONE, Buffer, Dimension
from ..cells import positions, rebound, reinterpret, take, window
from ..context import PadContext, pads
from ..polynomials import Size, is_fixed
from ..sizes import (
    at_most,
    ceil_div,
    clip,
    less,
    maximum,
    minimum,
    never_exceeds,
    select,
    upper_bound,
)


@pads("Slice", run_time=["begin", "size"])
def pad_slice(op: PadContext, x: Buffer, begin: Buffer, size: Buffer) -> Buffer | None:
    starts, wanted = op.sizes(begin), op.sizes(size)
    if not (op.bucketed or x.is_bounded) and all(isinstance(n, int) and n >= 0 for n in wanted):
        return None
    is_explicit = CONSTANT_INPUTS in op.node.attrs
    dims = []
    for axis, (dim, start, count) in enumerate(zip(x.dims, starts, wanted, strict=True)):
        fault = f"a window at {{}} of size {{}} is outside axis {axis}, whose size is {{}}"
        values = start, count, dim.size
        fits = [at_most(0, start), at_most(-1, count)]
        if not is_explicit or isinstance(count, int):
            count = select(less(count, 0), dim.size - start, count)
        op.require([*fits, at_most(0, count), at_most(start + count, dim.size)], fault, *values)
        dims.append(Dimension.static(count) if is_fixed(count) else rebound(op, dim, count))
        room = dim.extent - count if is_fixed(count) else dim.extent
        starts[axis] = start if is_fixed(start) else clip(start, 0, maximum(room, 0))
    return window(op, x, starts, dims)


@pads("StridedSlice", run_time=["begin", "end"])
def pad_strided_slice(
    op: PadContext, x: Buffer, begin: Buffer, end: Buffer, strides: Buffer
) -> Buffer | None:
    steps = op.ints(strides)
    entries = expand_masks(op.node, x.rank, len(steps))
    has_range = any(item.kind == "range" and (item.has_begin or item.has_end) for item in entries)
    if not (op.bucketed or x.is_bounded or has_range):
        return None
    if 0 in steps:
        raise op.error("a stride cannot be 0")
    begins, ends = op.sizes(begin), op.sizes(end)
    starts: list[Size] = [0] * x.rank
    dims = list(x.dims)
    for axis, entry in enumerate(entry for entry in entries if entry.kind != "new"):
        at = entry.position
        if at is None:
            continue
        if entry.kind == "shrink":
            starts[axis], dims[axis] = _single_index(op, begins[at], dims[axis]), ONE
            continue
        first, dims[axis] = _range(op, entry, dims[axis], begins[at], ends[at], steps[at])
        if steps[at] == 1:
            starts[axis] = first
        else:
            offsets = op.emit.op("Mul", positions(op, dims[axis].extent), steps[at])
            x = take(op, x, axis, op.emit.op("AddV2", offsets, op.emit.scalar(first)), dims[axis])
    sliced = iter(dims)
    shape = [ONE if entry.kind == "new" else next(sliced) for entry in entries]
    kept = [dim for dim, entry in zip(shape, entries, strict=True) if entry.kind != "shrink"]
    return reinterpret(op, window(op, x, starts, dims), kept)


def _wrapped(index: Size, dim: Dimension) -> Size:
    return select(less(index, 0), index + dim.size, index)


def _single_index(op: PadContext, index: Size, dim: Dimension) -> Size:
    inside = [at_most(-dim.size, index), less(index, dim.size)]
    op.require(inside, "the index {} is outside an axis of size {}", index, dim.size)
    return clip(_wrapped(index, dim), 0, maximum(dim.extent - 1, 0))


def _range(
    op: PadContext, entry: Index, dim: Dimension, begin: Size, end: Size, step: int
) -> tuple[Size, Dimension]:
    """The first index of `begin:end:step`, and the axis that it leaves."""
    if step > 0:
        first = maximum(_wrapped(begin, dim), 0) if entry.has_begin else 0
        span = (minimum(_wrapped(end, dim), dim.size) if entry.has_end else dim.size) - first
        asked = (end if entry.has_end else 0) - begin
    else:
        first = minimum(_wrapped(begin, dim), dim.size - 1) if entry.has_begin else dim.size - 1
        span = first - (maximum(_wrapped(end, dim), -1) if entry.has_end else -1)
        asked = (begin if entry.has_end else -1) - end
    count = ceil_div(maximum(span, 0), abs(step))
    if is_fixed(count):
        return first, Dimension.static(count)
    # Wrapping and clipping can only shorten `x[i : i + 3]` or `x[-3:]`.
    longest = dim.extent
    is_window = entry.has_begin and (entry.has_end or (step > 0 and less(begin, 0) == 1))
    if is_window and never_exceeds(0, asked) and (bound := upper_bound(asked)) is not None:
        longest = minimum(longest, bound)
    return first, rebound(op, Dimension.static(ceil_div(longest, abs(step))), count)
