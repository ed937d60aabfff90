"""StridedSlice: a marked Slice cuts out each moving span, and a constant StridedSlice follows."""

from dataclasses import dataclass
from typing import Any

from ....graph import DType
from ....ops.array.strided import Index, expand_masks
from ....ops.sizes.polynomials import Size
from ....ops.sizes.symbolic import at_most, clip, floor_div, less, maximum, select
from ...base import Declined
from .window import Length, WindowRewrite

_MASKS = ("begin_mask", "end_mask", "ellipsis_mask", "new_axis_mask", "shrink_axis_mask")


@dataclass
class _Rest:
    """The constant StridedSlice, which strides, drops shrunk axes and adds new ones."""

    begin: list[int]
    end: list[int]
    strides: list[int]
    masks: dict[str, Any]
    is_needed: bool = False


def rewrite_strided_slice(window: WindowRewrite) -> str:
    node = window.node
    strides = window.shapes[node.inputs[3]].value
    if strides is None or not strides.all():
        raise Declined("its strides are not constants other than 0")
    rank, zeros = window.rank(), [0] * len(strides)
    rest = _Rest(zeros, list(zeros), strides.tolist(), {name: node.attr(name) for name in _MASKS})
    firsts: list[Length] = []
    spans: list[Length] = []
    for index in expand_masks(node, rank, len(strides)):
        if index.kind == "new":
            rest.is_needed = True
            continue
        axis = len(spans)
        first, span = _cut(window, axis, index, rest) or (0, window.whole_extent(axis, rank))
        firsts.append(first)
        spans.append(span)
    last = window.marked_slice(window.input, firsts, spans)
    if rest.is_needed:
        operands = last.output(), rest.begin, rest.end, rest.strides
        build = window.inside.build
        last = build.node("StridedSlice", *operands, Index=DType.INT64, **rest.masks)
    window.finish(last)
    return "takes its position at run time; its extent is worked out on the host"


def _cut(window: WindowRewrite, axis: int, index: Index, rest: _Rest) -> tuple[Size, Size] | None:
    """The first cell and the span of an axis that moves. Any other axis is left to `rest`."""
    position = index.position
    if position is None:
        return None
    stride, is_shrunk = rest.strides[position], index.kind == "shrink"
    at = (position,), (len(rest.strides),)
    begin = window.entry(1, *at) if index.has_begin or is_shrunk else None
    end = window.entry(2, *at) if index.has_end and not is_shrunk else None
    rest.is_needed |= is_shrunk or stride != 1
    if isinstance(begin, int | None) and isinstance(end, int | None):
        rest.begin[position], rest.end[position] = begin or 0, end or 0
        rest.is_needed |= begin is not None or end is not None
        return None
    extent = window.host.extent(window.input, axis, window.rank())
    if is_shrunk and begin is not None:
        rest.end[position] = 1
        return _single(window, axis, begin, extent), 1
    rest.masks["begin_mask"] |= 1 << position
    rest.masks["end_mask"] |= 1 << position
    return _range(begin, end, stride, extent)


def _wrapped(index: Size, extent: Size) -> Size:
    return select(less(index, 0), index + extent, index)


def _single(window: WindowRewrite, axis: int, index: Size, extent: Size) -> Size:
    """The cell that a lone index names. It wraps once, and is not clipped."""
    first = _wrapped(index, extent)
    window.require(
        [at_most(0, first), less(first, extent)],
        *("index", index, f"is outside axis {axis}, of size", extent),
    )
    return first


def _range(begin: Size | None, end: Size | None, stride: int, extent: Size) -> tuple[Size, Size]:
    """A range's lowest cell and its span. Ranges of one count and stride have the same span."""
    low, high = (0, extent) if stride > 0 else (-1, extent - 1)

    def clipped(index: Size | None, extreme: Size) -> Size:
        return extreme if index is None else clip(_wrapped(index, extent), low, high)

    start = clipped(begin, low if stride > 0 else high)
    stop = clipped(end, high if stride > 0 else low)
    distance = stop - start if stride > 0 else start - stop
    span = maximum(floor_div(distance - 1, abs(stride)) * abs(stride) + 1, 0)
    return (start if stride > 0 else start + 1 - span), span
