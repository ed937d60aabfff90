"""Slice: a size of -1 becomes explicit, on the host."""

from ....ops.sizes.polynomials import Size
from ....ops.sizes.symbolic import at_most, equal, select
from .window import Length, WindowRewrite


def rewrite_slice(window: WindowRewrite) -> str:
    rank = window.rank(1, 2)
    firsts = [window.entry(1, (axis,), (rank,)) for axis in range(rank)]
    spans: list[Length] = []
    for axis, first in enumerate(firsts):
        size = window.entry(2, (axis,), (rank,))
        if (first, size) == (0, -1):
            spans.append(window.whole_extent(axis, rank))
        else:
            span = _span(window, axis, rank, first, size)
            window.host.known_extents[window.node.output(), axis] = span
            spans.append(span)
    window.finish(window.marked_slice(window.input, firsts, spans))
    return "takes its begin at run time; its size is worked out and checked on the host"


def _span(window: WindowRewrite, axis: int, rank: int, first: Size, size: Size) -> Size:
    if first == 0 and isinstance(size, int):
        return size  # XLA itself refuses a size that cannot fit.
    extent = window.host.extent(window.input, axis, rank)
    span = select(equal(size, -1), extent - first, size)
    window.require(
        [at_most(0, first), at_most(0, span), at_most(span, extent - first)],
        *("begin", first, "and size", size, f"do not fit axis {axis}, of size", extent),
    )
    return span
