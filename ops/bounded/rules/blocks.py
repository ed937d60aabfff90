"""Ops that move blocks of space into the batch or the features, and back."""

import math

from ..buffers import Buffer, Dimension
from ..cells import fit, rebound, window
from ..context import PadContext, pads
from ..layout import rearrange
from ..polynomials import Size
from ..sizes import at_most, ceil_div, equal, floor_div, floor_mod, maximum
from .spreading import pairs, surround


@pads("SpaceToBatchND", run_time=["paddings"])
def pad_space_to_batch(op: PadContext, x: Buffer, blocks: Buffer, paddings: Buffer) -> Buffer:
    lengths = op.ints(blocks)
    untouched: list[tuple[Size, Size]] = [(0, 0)] * (x.rank - 1 - len(lengths))
    x = surround(op, x, [(0, 0), *pairs(op, paddings), *untouched], 0)
    x, space = _in_whole_blocks(op, x, dict(enumerate(lengths, 1)))
    batch, count = x.dims[0], math.prod(lengths)
    merged = batch.map(lambda size: size * count)
    parts = (Dimension.static(count), batch) if batch.is_bounded else ()
    dims = [Dimension(merged.size, merged.extent, parts), *space[1:]]
    return op.apply(dims, x, blocks, [[0, 0]] * len(lengths))


@pads("BatchToSpaceND", run_time=["crops"], interleaved=True)
def pad_batch_to_space(op: PadContext, x: Buffer, blocks: Buffer, crops: Buffer) -> Buffer:
    lengths = op.ints(blocks)
    count = math.prod(lengths)
    _require_multiple(op, x.dims[0].size, count)
    batch = x.dims[0].map(lambda size: floor_div(size, count))
    split = rearrange(op, x, [Dimension.static(count), batch, *x.dims[1:]])
    merged = op.emit.op("Reshape", split, op.emit.vector([count * batch.extent, *x.extents[1:]]))
    dims = [batch, *x.dims[1:]]
    for axis, length in enumerate(lengths, 1):
        dims[axis] = Dimension(dims[axis].size * length, dims[axis].extent * length)
    whole = op.apply(dims, merged, blocks, [[0, 0]] * len(lengths))
    starts: list[Size] = [0] * x.rank
    for axis, (low, high) in enumerate(pairs(op, crops), 1):
        size = dims[axis].size
        op.require([at_most(low + high, size)], "it cannot crop {} and {} from {}", low, high, size)
        starts[axis], dims[axis] = maximum(low, 0), rebound(op, dims[axis], size - low - high)
    return window(op, whole, starts, dims)


@pads("SpaceToDepth", "DepthToSpace")
def pad_depth_blocks(op: PadContext, x: Buffer) -> Buffer:
    layout, length = op.choice("data_format", "NHWC", "NCHW"), op.attr("block_size")
    feature, space = layout.index("C"), [layout.index("H"), layout.index("W")]
    op.require_static([x.dims[feature]], "feature axis")
    if op.node.op == "SpaceToDepth":
        x, dims = _in_whole_blocks(op, x, dict.fromkeys(space, length))
        dims[feature] = dims[feature].map(lambda size: size * length**2)
    else:
        dims = [
            dim.map(lambda n: n * length) if a in space else dim for a, dim in enumerate(x.dims)
        ]
        dims[feature] = dims[feature].map(lambda size: floor_div(size, length**2))
    return op.apply(dims, x)


def _in_whole_blocks(
    op: PadContext, x: Buffer, lengths: dict[int, int]
) -> tuple[Buffer, list[Dimension]]:
    """The buffer extended to whole blocks along some axes, and its dimensions in blocks."""
    roomy, counted = list(x.dims), list(x.dims)
    for axis, length in lengths.items():
        size, blocks = x.dims[axis].size, ceil_div(x.dims[axis].extent, length)
        _require_multiple(op, size, length)
        if x.dims[axis].is_bounded:
            roomy[axis] = Dimension(size, blocks * length)
            counted[axis] = Dimension(floor_div(size, length), blocks)
        else:
            counted[axis] = Dimension.static(floor_div(size, length))
    return fit(op, x, roomy), counted


def _require_multiple(op: PadContext, size: Size, length: int) -> None:
    fault = f"the size {{}} is not a multiple of the block's {length}"
    op.require([equal(floor_mod(size, length), 0)], fault, size)
