"""Pad: pad both sides by the total, then cut the result out with a marked Slice."""

from ....graph import DType
from ....ops.sizes.symbolic import at_most
from ...base import Declined
from .window import Length, WindowRewrite


def rewrite_pad(window: WindowRewrite) -> str:
    node, inside, rank = window.node, window.inside, window.rank(1)
    sides = [[window.entry(1, (axis, end), (rank, 2)) for end in (0, 1)] for axis in range(rank)]
    if all(isinstance(low, int) for low, _ in sides):
        raise Declined("its data never moves, so its paddings already change only with its size")
    rows = []
    firsts: list[Length] = []
    spans: list[Length] = []
    for axis, (low, high) in enumerate(sides):
        window.require(
            [at_most(0, low), at_most(0, high)],
            *("the paddings", low, "and", high, f"of axis {axis} must not be negative"),
        )
        total, moves = window.operand(low + high), not isinstance(low, int)
        rows.append(window.vector([total, total] if moves else [low, high], "sides"))
        firsts.append(high if moves else 0)
        whole = window.whole_extent(axis, rank)
        spans.append(inside.op("AddV2", whole, total, T=DType.INT64) if total else whole)
    paddings = inside.op("Pack", rows, name="paddings")
    padded = inside.op(node.op, window.input, paddings, *node.inputs[2:])
    window.finish(window.marked_slice(padded, firsts, spans))
    return "pads by its total on both sides and slices at run time, so only the total is constant"
