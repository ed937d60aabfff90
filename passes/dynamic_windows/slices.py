"""Slice: a size of -1 becomes explicit, on the host."""

from ..hosting import Integer
from .window import Window


def rewrite_slice(window: Window) -> str:
    host, output = window.host, window.node.output()
    rank = window.shapes[window.input].rank
    axes = range(window.length(1, 2) if rank is None else rank)
    firsts = [window.entry(1, axis) for axis in axes]
    spans = []
    for axis, first in enumerate(firsts):
        size = window.entry(2, axis)
        if (first, size) == (0, -1):
            spans.append(window.whole_extent(axis))
            host.same_extents[output, axis] = window.input, axis
        else:
            spans.append(_span(window, axis, first, size))
            host.known_extents[output, axis] = spans[-1]
    window.finish(window.marked_slice(window.input, firsts, spans))
    return "takes its begin at run time; its size is worked out and checked on the host"


def _span(window: Window, axis: int, first: Integer, size: Integer) -> Integer:
    if first == 0 and isinstance(size, int):
        return size  # XLA itself refuses a size that cannot fit.
    on_host = window.outside
    extent = window.host.extent(window.input, axis)
    rest = on_host.subtract(extent, first)
    span = on_host.select(on_host.equal(size, -1), lambda: rest, size)
    window.require(
        [on_host.at_most(0, first), on_host.at_most(0, span), on_host.at_most(span, rest)],
        *("begin", first, "and size", size, f"do not fit axis {axis}, of size", extent),
    )
    return span
