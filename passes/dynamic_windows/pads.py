"""Pad: pad both sides by the total, then cut the result out with a marked Slice."""

from ..hosting import Integer
from .window import Declined, Window


def rewrite_pad(window: Window) -> str:
    node, on_host, inside = window.node, window.outside, window.inside
    rank = window.shapes[window.input].rank
    axes = range(window.length(1) if rank is None else rank)
    sides = [(window.entry(1, axis, 0), window.entry(1, axis, 1)) for axis in axes]
    if all(isinstance(low, int) for low, _ in sides):
        raise Declined("its data never moves, so its paddings already change only with its size")
    rows = []
    firsts: list[Integer] = []
    spans: list[Integer] = []
    for axis, (low, high) in enumerate(sides):
        window.require(
            [on_host.at_most(0, low), on_host.at_most(0, high)],
            *("the paddings", low, "and", high, f"of axis {axis} must not be negative"),
        )
        total = on_host.add(low, high)
        moves = not isinstance(low, int)
        rows.append(inside.vector([total, total] if moves else [low, high], "sides"))
        firsts.append(high if moves else 0)
        spans.append(inside.add(window.whole_extent(axis), total))
    paddings = inside.build.op("Pack", rows, name="paddings")
    padded = inside.build.op(node.op, window.input, paddings, *node.inputs[2:])
    window.finish(window.marked_slice(padded, firsts, spans))
    return "pads by its total on both sides and slices at run time, so only the total is constant"
