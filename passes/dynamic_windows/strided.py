"""StridedSlice: a marked Slice cuts out each moving span, and a constant StridedSlice follows."""

from dataclasses import dataclass
from typing import Any

from ...graph import DType
from ...ops.strided import Index, expand_masks
from ..hosting import Integer
from .window import Declined, Window

_MASKS = ("begin_mask", "end_mask", "ellipsis_mask", "new_axis_mask", "shrink_axis_mask")


@dataclass
class _Rest:
    """The constant StridedSlice, which strides, drops shrunk axes and adds new ones."""

    begin: list[int]
    end: list[int]
    strides: list[int]
    masks: dict[str, Any]
    is_needed: bool = False


def rewrite_strided_slice(window: Window) -> str:
    node = window.node
    rank, strides = window.shapes[window.input].rank, window.shapes[node.inputs[3]].value
    if strides is None or not strides.all():
        raise Declined("its strides are not constants other than 0")
    if rank is None:
        raise Declined("the rank of its input is not known")
    zeros = [0] * len(strides)
    rest = _Rest(zeros, list(zeros), strides.tolist(), {name: node.attr(name) for name in _MASKS})
    firsts: list[Integer] = []
    spans: list[Integer] = []
    for index in expand_masks(node, rank, len(strides)):
        if index.kind == "new":
            rest.is_needed = True
            continue
        axis = len(spans)
        first, span = _cut(window, axis, index, rest) or (0, window.whole_extent(axis))
        firsts.append(first)
        spans.append(span)
    last = window.marked_slice(window.input, firsts, spans)
    if rest.is_needed:
        operands = last.output(), rest.begin, rest.end, rest.strides
        build = window.inside.build
        last = build.node("StridedSlice", *operands, Index=DType.INT64, **rest.masks)
    window.finish(last)
    return "takes its position at run time; its extent is worked out on the host"


def _cut(window: Window, axis: int, index: Index, rest: _Rest) -> tuple[Integer, Integer] | None:
    """The first cell and the span of an axis that moves. Any other axis is left to `rest`."""
    position = index.position
    if position is None:
        return None
    stride, is_shrunk = rest.strides[position], index.kind == "shrink"
    begin = window.entry(1, position) if index.has_begin or is_shrunk else None
    end = window.entry(2, position) if index.has_end and not is_shrunk else None
    rest.is_needed |= is_shrunk or stride != 1
    if isinstance(begin, int | None) and isinstance(end, int | None):
        rest.begin[position], rest.end[position] = begin or 0, end or 0
        rest.is_needed |= begin is not None or end is not None
        return None
    extent = window.host.extent(window.input, axis)
    if is_shrunk and begin is not None:
        rest.end[position] = 1
        return _single(window, axis, begin, extent), 1
    rest.masks["begin_mask"] |= 1 << position
    rest.masks["end_mask"] |= 1 << position
    return _range(window, begin, end, stride, extent)


def _wrapped(window: Window, index: Integer, extent: Integer) -> Integer:
    on_host = window.outside
    return on_host.select(on_host.less(index, 0), lambda: on_host.add(index, extent), index)


def _single(window: Window, axis: int, index: Integer, extent: Integer) -> Integer:
    """An index wraps once, and is not clipped."""
    first = _wrapped(window, index, extent)
    window.require(
        [window.outside.at_most(0, first), window.outside.less(first, extent)],
        *("index", index, f"is outside axis {axis}, of size", extent),
    )
    return first


def _range(
    window: Window, begin: Integer | None, end: Integer | None, stride: int, extent: Integer
) -> tuple[Integer, Integer]:
    """The span depends only on the count and the stride, so equal shapes share a compilation."""
    on_host = window.outside
    low, high = (0, extent) if stride > 0 else (-1, on_host.subtract(extent, 1))

    def clipped(index: Integer | None, extreme: Integer) -> Integer:
        if index is None:
            return extreme
        return on_host.minimum(on_host.maximum(_wrapped(window, index, extent), low), high)

    start = clipped(begin, low if stride > 0 else high)
    stop = clipped(end, high if stride > 0 else low)
    step = abs(stride)
    distance = on_host.subtract(stop, start) if stride > 0 else on_host.subtract(start, stop)
    if step > 1:
        gaps = on_host.floor_divide(on_host.subtract(distance, 1), step)
        distance = on_host.add(on_host.multiply(gaps, step), 1)
    span = on_host.maximum(distance, 0)
    return (start if stride > 0 else on_host.subtract(on_host.add(start, 1), span)), span
