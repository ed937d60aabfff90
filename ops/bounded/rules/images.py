"""Resizes, whose scale is a ratio of run-time sizes."""

from ....graph import DType, TensorRef
from ..buffers import Buffer, Dimension, replaced
from ..cells import along, positions, take
from ..context import PadContext, pads
from ..sizes import less, select

_SPACE = (1, 2)


@pads("ResizeNearestNeighbor", "ResizeBilinear", run_time=["size"])
def pad_resize(op: PadContext, x: Buffer, size: Buffer) -> Buffer:
    dims = [op.dimension(length, "size") for length in op.sizes(size)]
    space = [*x.dims[1:3], *dims]
    if not any(dim.is_bounded for dim in space):
        extents = op.emit.vector([dim.extent for dim in dims])
        return op.apply([x.dims[0], *dims, x.dims[3]], x, extents)
    op.require((less(0, dim.size) for dim in space), "an image must not be empty")
    if op.node.op == "ResizeBilinear":
        x = op.result(op.emit.cast(x.ref, DType.FLOAT), x.dims)
    sample = _blended if op.node.op == "ResizeBilinear" else _nearest
    for axis, dim in reversed(list(zip(_SPACE, dims, strict=True))):
        x = sample(op, x, axis, dim)
    return x


def _coordinates(op: PadContext, old: Dimension, new: Dimension) -> TensorRef:
    """Where each output cell lies in the input, in TensorFlow's own float32 steps."""
    emit = op.emit
    corners = select(less(1, new.size), 1, 0) if op.attr("align_corners") else 0
    ratio = (emit.cast(emit.scalar(dim.size - corners), DType.FLOAT) for dim in (old, new))
    place = emit.cast(positions(op, new.extent), DType.FLOAT)
    if op.attr("half_pixel_centers"):
        place = emit.op("AddV2", place, 0.5)
    return emit.op("Mul", place, emit.op("RealDiv", *ratio))


def _cells(op: PadContext, x: Buffer, axis: int, whole: TensorRef, dim: Dimension) -> Buffer:
    last = op.emit.scalar(x.dims[axis].size - 1)
    return take(op, x, axis, op.emit.op("Minimum", op.emit.cast(whole, DType.INT32), last), dim)


def _nearest(op: PadContext, x: Buffer, axis: int, dim: Dimension) -> Buffer:
    place = _coordinates(op, x.dims[axis], dim)
    if op.attr("align_corners"):
        place = op.emit.op("AddV2", place, 0.5)
    return _cells(op, x, axis, op.emit.op("Floor", place), dim)


def _blended(op: PadContext, x: Buffer, axis: int, dim: Dimension) -> Buffer:
    emit = op.emit
    place = _coordinates(op, x.dims[axis], dim)
    if op.attr("half_pixel_centers"):
        place = emit.op("Sub", place, 0.5)
    floor = emit.op("Floor", place)
    low, high = (_cells(op, x, axis, whole, dim) for whole in (floor, emit.op("Ceil", place)))
    weight = along(op, emit.op("Sub", place, floor), axis, x.rank)
    blend = emit.op("AddV2", low, emit.op("Mul", emit.op("Sub", high, low), weight))
    return x.held_in(blend, replaced(x.dims, axis, dim))
