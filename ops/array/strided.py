"""`StridedSlice`, which is Python's indexing with its syntax held in five bit masks."""

from collections.abc import Iterator, Sequence
from typing import Any, Literal, NamedTuple

from ...graph import NDArray, Node, Shape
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
from ..core.arrays import guard_size, require_indices, scatter, take, vector, zeros
from ..core.context import is_static
from ..core.dims import Dims
from ..padding import Buffer, Dimension, PadContext, masks, pads
from ..padding.buffers import ONE
from ..padding.masks import positions, rebound, reinterpret, taken_as_size, window
from ..sizes.polynomials import Size, is_fixed
from ..sizes.symbolic import (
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


class Index(NamedTuple):
    """What a strided slice does to one input axis, or a `new` axis that it inserts."""

    kind: Literal["range", "shrink", "new"]
    position: int | None = None
    """Its place in `begin`, `end` and `strides`; None for a whole axis under the ellipsis."""
    has_begin: bool = False
    has_end: bool = False


class SlicedAxis(NamedTuple):
    """The cells that a slice takes along one axis."""

    first: Size
    step: int
    dim: Dimension


def expand_masks(node: Node, rank: int, count: int) -> list[Index]:
    """One entry for each input axis and each new axis, for a `begin` of length `count`."""
    op = NodeContext(node)
    ellipsis, new, shrink, no_begin, no_end = (
        op.attr(f"{name}_mask") for name in ("ellipsis", "new_axis", "shrink_axis", "begin", "end")
    )
    if ellipsis & (ellipsis - 1):
        raise op.error("it has more than one ellipsis")
    entries: list[Index] = []
    gap = count
    for position in range(count):
        bit = 1 << position
        if ellipsis & bit:
            gap = position
        elif new & bit:
            entries.append(Index("new", position))
        elif shrink & bit:
            entries.append(Index("shrink", position, has_begin=True))
        else:
            entries.append(Index("range", position, not no_begin & bit, not no_end & bit))
    indexed = sum(entry.kind != "new" for entry in entries)
    if indexed > rank:
        raise op.error(f"it indexes {indexed} axes of a tensor that has {rank}")
    entries[gap:gap] = [Index("range")] * (rank - indexed)
    return entries


@evaluates("StridedSlice", traits=Trait.MOVES, run_time=["begin", "end"])
def strided_slice(op: OpContext, x: Array, begin: Array, end: Array, strides: NDArray) -> Array:
    key = _key(op, x.shape, begin, end, strides)
    # An index that is known only at run time is taken first, so that the rest is static.
    axes = [place for place, item in enumerate(key) if item is not None]
    for axis, place in enumerate(axes):
        if not isinstance(key[place], int | slice):
            x = take(op, x, key[place].reshape(1), axis)
            key[place] = 0
    return x[(*key, ...)]


@infers("StridedSlice")
def strided_slice_shape(
    op: NodeContext,
    x: AbstractValue,
    begin: AbstractValue,
    end: AbstractValue,
    strides: AbstractValue,
) -> SymbolicShape:
    unknown = dims.merge(op, *(dims.rank_only(item.ints) for item in (begin, end, strides)))
    if x.sizes is None or unknown is None:
        return None
    operands = [item.ints or unknown for item in (begin, end, strides)]
    return tuple(
        1 if entry.kind == "new" else _extent(entry, length, *operands)
        for entry, length in _with_lengths(op, x.sizes, len(unknown))
        if entry.kind != "shrink"
    )


@pads("StridedSlice", run_time=["begin", "end"])
def pad_strided_slice(
    op: PadContext, x: Buffer, begin: Buffer, end: Buffer, strides: Buffer
) -> Buffer | None:
    entries = expand_masks(op.node, x.rank, len(op.ints(strides)))
    if is_plain_slice(op, entries, x.dims):
        return None
    taken = sliced_axes(op, entries, x.dims, begin, end, strides)
    for axis, (first, step, dim) in enumerate(taken):
        if step != 1:
            offsets = op.emit.op("Mul", positions(op, dim.extent), step)
            x = masks.take(op, x, axis, op.emit.op("AddV2", offsets, op.emit.scalar(first)), dim)
    starts = [first if step == 1 else 0 for first, step, _ in taken]
    moved = window(op, x, starts, [part.dim for part in taken])
    return reinterpret(op, moved, result_dims(entries, taken))


def result_dims(entries: Sequence[Index], taken: Sequence[SlicedAxis]) -> list[Dimension]:
    """Those of a slice: with its new axes, and without the ones that an index removes."""
    sliced = (part.dim for part in taken)
    shape = [ONE if entry.kind == "new" else next(sliced) for entry in entries]
    return [dim for dim, entry in zip(shape, entries, strict=True) if entry.kind != "shrink"]


def is_plain_slice(op: PadContext, entries: Sequence[Index], dims: Sequence[Dimension]) -> bool:
    """Whether the compiler can take the node as it is: at most a single index varies."""
    has_range = any(item.kind == "range" and (item.has_begin or item.has_end) for item in entries)
    return not (op.bucketed or has_range or any(dim.is_bounded for dim in dims))


def sliced_axes(
    op: PadContext,
    entries: Sequence[Index],
    dims: Sequence[Dimension],
    begin: Buffer,
    end: Buffer,
    strides: Buffer,
) -> list[SlicedAxis]:
    """One for each of `dims`."""
    begins, ends, steps = op.sizes(begin), op.sizes(end), op.ints(strides)
    if 0 in steps:
        raise op.error("a stride cannot be 0")

    def sliced_axis(entry: Index, dim: Dimension) -> SlicedAxis:
        if (at := entry.position) is None:
            return SlicedAxis(0, 1, dim)
        if entry.kind == "shrink":
            return SlicedAxis(_shrunk_index(op, begins[at], dim), 1, ONE)
        first, left = _sliced_range(op, entry, dim, begins[at], ends[at], steps[at])
        return SlicedAxis(first, steps[at], left)

    return list(map(sliced_axis, (entry for entry in entries if entry.kind != "new"), dims))


def _wrapped(index: Size, dim: Dimension) -> Size:
    return select(less(index, 0), index + dim.size, index)


def _shrunk_index(op: PadContext, index: Size, dim: Dimension) -> Size:
    inside = [at_most(-dim.size, index), less(index, dim.size)]
    op.require(inside, "the index {} is outside an axis of size {}", index, dim.size)
    return clip(_wrapped(index, dim), 0, maximum(dim.extent - 1, 0))


def _sliced_range(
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
    if step > 0 and entry.has_end:
        count = taken_as_size(op, count, end)
    if is_fixed(count):
        return first, Dimension.static(count)
    # Wrapping and clipping can only shorten `x[i : i + 3]` or `x[-3:]`.
    longest = dim.extent
    is_window = entry.has_begin and (entry.has_end or (step > 0 and less(begin, 0) == 1))
    if is_window and never_exceeds(0, asked) and (bound := upper_bound(asked)) is not None:
        longest = minimum(longest, bound)
    return first, rebound(op, Dimension.static(ceil_div(longest, abs(step))), count)


@evaluates("StridedSliceGrad", run_time=["begin", "end"])
def strided_slice_grad(
    op: OpContext, shape: NDArray, begin: Array, end: Array, strides: NDArray, dy: Array
) -> Array:
    sizes = vector(op, shape, "shape")
    guard_size(op, sizes)
    return strided_slice_update(op, zeros(op, sizes, dy.dtype), begin, end, strides, dy)


@infers("StridedSliceGrad")
def strided_slice_grad_shape(
    op: NodeContext, shape: AbstractValue, *others: AbstractValue
) -> SymbolicShape:
    return dims.as_shape(shape)


@evaluates("TensorStridedSliceUpdate", run_time=["begin", "end"])
def strided_slice_update(
    op: OpContext, x: Array, begin: Array, end: Array, strides: NDArray, value: Array
) -> Array:
    return scatter(op, x, (*_key(op, x.shape, begin, end, strides), ...), value, "set")


@infers("TensorStridedSliceUpdate")
def strided_slice_update_shape(op: NodeContext, x: AbstractValue, *others: AbstractValue) -> Shape:
    return x.shape


def _with_lengths(op: NodeContext, shape: Sequence[Any], count: int) -> Iterator[tuple[Index, Any]]:
    lengths = iter(shape)
    for entry in expand_masks(op.node, len(shape), count):
        yield entry, None if entry.kind == "new" else next(lengths)


def _extent(
    entry: Index, length: Size | None, begin: Dims, end: Dims, strides: Dims
) -> Size | None:
    at = entry.position
    if at is None or not (entry.has_begin or entry.has_end or strides[at] != 1):
        return length
    if not isinstance(length, int):
        return None
    if None in (strides[at], entry.has_begin and begin[at], entry.has_end and end[at]):
        return None
    start, stop = begin[at] if entry.has_begin else None, end[at] if entry.has_end else None
    return len(range(length)[start : stop : strides[at]])


def _key(
    op: OpContext, shape: tuple[int, ...], begin: Array, end: Array, strides: NDArray
) -> list[Any]:
    """What Python would have between the brackets. Only a shrunk axis's index may be a tracer."""
    steps = vector(op, strides, "strides")
    if not begin.shape == end.shape == strides.shape:
        shapes = ", ".join(format_shape(item.shape) for item in (begin, end, strides))
        raise op.error(f"begin, end and strides must have one shape, but have {shapes}")
    key: list[Any] = []
    for entry, length in _with_lengths(op, shape, len(steps)):
        at = entry.position
        if entry.kind == "new":
            key.append(None)
        elif at is None:
            key.append(slice(None))
        elif steps[at] == 0 or (entry.kind == "shrink" and steps[at] < 0):
            raise op.error(f"strides[{at}] cannot be {steps[at]}")
        elif entry.kind == "shrink":
            key.append(_single_index(op, begin[at], length))
        else:
            start = int(op.constant(begin, "begin")[at]) if entry.has_begin else None
            stop = int(op.constant(end, "end")[at]) if entry.has_end else None
            key.append(_as_slice(range(length)[start : stop : steps[at]]))
    return key


def _single_index(op: OpContext, index: Array, length: int) -> Array | int:
    """A negative index wraps once, and none is clipped."""
    require_indices(op, index, length, least=-length)
    return (int(index) if is_static(index) else index.astype(op.index_dtype)) % max(length, 1)


def _as_slice(indices: range) -> slice:
    """The same indices with every number inside the axis, however large those given were."""
    if len(indices) <= 1:
        return slice(indices[0], indices[0] + 1) if indices else slice(0, 0)
    return slice(indices.start, indices.stop if indices.stop >= 0 else None, indices.step)
