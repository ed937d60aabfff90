"""Contractions. Both operands are masked, since 0 times NaN is NaN."""

from ...linalg import einsum_labels
from ..buffers import Buffer, Dimension
from ..cells import align, broadcast, broadcast_dims, common, fit_axis, mask, stretch
from ..context import PadContext, pads
from ..layout import compact


@pads("MatMul", "BatchMatMul", "BatchMatMulV2", "BatchMatMulV3", interleaved=True)
def pad_matmul(op: PadContext, a: Buffer, b: Buffer) -> Buffer:
    flags = ("transpose_a", "transpose_b") if op.node.op == "MatMul" else ("adj_x", "adj_y")
    flip_a, flip_b = map(op.attr, flags)
    if flip_a or b.rank > 2:
        a = compact(op, a)
    (a, b), batch = broadcast(op, [a, b], skip=2)
    inner_a, rows = (a.rank - 2, -1) if flip_a else (a.rank - 1, -2)
    inner_b, columns = (b.rank - 1, -2) if flip_b else (b.rank - 2, -1)
    a, b = align(op, (a, inner_a), (b, inner_b))
    dims = [*batch, a.dims[rows], b.dims[columns]]
    return op.apply(dims, mask(op, a, [inner_a], 0), mask(op, b, [inner_b], 0))


@pads("Einsum")
def pad_einsum(op: PadContext, xs: list[Buffer]) -> Buffer:
    labels, kept = einsum_labels(op, [x.rank for x in xs])
    dims: dict[str, Dimension] = {}
    for label in dict.fromkeys("".join(labels)):
        places = [
            (at, axis) for at, own in enumerate(labels) for axis, x in enumerate(own) if x == label
        ]
        column = [xs[at].dims[axis] for at, axis in places]
        # Only the axes under an ellipsis broadcast.
        if label in op.attr("equation"):
            dims[label], adjust = common(op, column), fit_axis
        else:
            dims[label], adjust = broadcast_dims(op, column), stretch
        for at, axis in places:
            xs[at] = adjust(op, xs[at], axis, dims[label])
    masked = [
        mask(op, x, [axis for axis, label in enumerate(own) if label not in kept], 0)
        for x, own in zip(xs, labels, strict=True)
    ]
    return op.apply([dims[label] for label in kept], masked)


@pads("MatrixBandPart")
def pad_band_part(op: PadContext, x: Buffer, lower: Buffer, upper: Buffer) -> Buffer:
    return op.apply(x.dims, x, lower, upper)
