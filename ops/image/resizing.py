"""Image resizing. Sizes are static, so the host works out which cells each result mixes."""

import functools
from collections.abc import Callable, Sequence

import numpy as np

from ...graph import DType, NDArray, Shape, TensorRef
from ..core import AbstractValue, Array, NodeContext, OpContext, Trait, evaluates, infers, mark
from ..core.arrays import guard_size, vector
from ..core.dims import with_rank
from ..core.numerics import along, cast, matmul, widen
from ..padding import Buffer, Dimension, PadContext, masks, pads
from ..padding.buffers import replaced
from ..padding.masks import positions, take
from ..sizes.symbolic import less, select

Taps = tuple[NDArray, NDArray]
"""Source indices and their weights, both of shape `[taps, new size]`."""

_CUBIC_STEPS = 1024
"""TensorFlow looks its cubic weights up in a table, and so rounds positions to these steps."""


_SPACE = (1, 2)


def _scale(op: NodeContext, old: int, new: int) -> np.float32:
    corners = int(op.attr("align_corners") and new > 1)
    return np.float32(old - corners) / np.float32(new - corners)


def _centers(op: NodeContext, old: int, new: int) -> NDArray:
    """Where each new cell falls in the old image. TensorFlow computes it in float32."""
    cells, scale = np.arange(new, dtype=np.float32), _scale(op, old, new)
    if not op.attr("half_pixel_centers"):
        return cells * scale
    if op.attr("align_corners"):
        raise op.error("align_corners and half_pixel_centers cannot both be set")
    shift = 0 if "Nearest" in op.node.op else 0.5
    return (cells + 0.5) * scale - shift


def _nearest(op: NodeContext, old: int, new: int) -> Taps:
    centers = _centers(op, old, new).astype(np.float64)
    cells = np.floor(centers + 0.5 if op.attr("align_corners") else centers)
    return np.clip(cells, 0, old - 1).astype(np.int32)[None], np.ones((1, new), np.float32)


def _linear(op: NodeContext, old: int, new: int) -> Taps:
    centers = _centers(op, old, new)
    cells, fraction = np.stack([np.floor(centers), np.ceil(centers)]), centers - np.floor(centers)
    return np.clip(cells, 0, old - 1).astype(np.int32), np.stack([1 - fraction, fraction])


def _cubic(op: NodeContext, old: int, new: int) -> Taps:
    centers, offsets = _centers(op, old, new), np.arange(-1, 3)[:, None]
    cells = np.floor(centers).astype(np.int32) + offsets
    distance = np.abs(np.rint(centers % 1 * _CUBIC_STEPS) / _CUBIC_STEPS - offsets)
    a = -0.5 if op.attr("half_pixel_centers") else -0.75
    near = ((a + 2) * distance - (a + 3)) * distance**2 + 1
    far = ((distance - 5) * distance + 8) * distance * a - 4 * a
    weights = np.where(distance <= 1, near, far)
    if op.attr("half_pixel_centers"):
        weights *= (cells >= 0) & (cells < old)
        weights /= weights.sum(axis=0)
    return np.clip(cells, 0, old - 1).astype(np.int32), weights.astype(np.float32)


def _area(op: NodeContext, old: int, new: int) -> Taps:
    scale = _scale(op, old, new)
    edges = np.arange(new + 1, dtype=np.float32) * scale
    cells = np.floor(edges[:-1]) + np.arange(np.ceil(scale) + 1, dtype=np.float32)[:, None]
    overlap = np.minimum(cells + 1, edges[1:]) - np.maximum(cells, edges[:-1])
    return np.clip(cells, 0, old - 1).astype(np.int32), np.maximum(overlap, 0) / scale


_METHODS: dict[str, Callable[[NodeContext, int, int], Taps]] = {
    "ResizeArea": _area,
    "ResizeBicubic": _cubic,
    "ResizeBilinear": _linear,
    "ResizeNearestNeighbor": _nearest,
}


def _new_sizes(op: OpContext, images: Array, size: Array) -> list[int]:
    sizes = vector(op, op.constant(size, "size"), "size", 2)
    batch, *old, features = with_rank(op, images.shape, 4)
    if min(sizes) < 1 or 0 in old:
        raise op.error(f"an image of size {old} cannot be resized to {sizes}")
    guard_size(op, (batch, *sizes, features))
    return sizes


def _pick(op: OpContext, images: Array, cells: NDArray, axis: int) -> Array:
    """XLA fuses a repeat into its consumer more readily than a gather."""
    times = len(cells) // images.shape[axis]
    if np.array_equal(cells, np.arange(images.shape[axis]).repeat(times)):
        return op.xp.repeat(images, times, axis)
    return op.xp.take(images, cells, axis, mode="clip")


mark(Trait.ACCUMULATES, *_METHODS.keys() - {"ResizeNearestNeighbor"})


@evaluates(*_METHODS)
def resize(op: OpContext, images: Array, size: Array) -> Array:
    height, width = _new_sizes(op, images, size)
    images = cast(images, op.output_dtype().numpy)
    for axis, new in ((2, width), (1, height)):
        cells, weights = _METHODS[op.node.op](op, images.shape[axis], new)
        picked = [_pick(op, images, row, axis) for row in cells]
        terms = (x * along(w, axis, 4) for x, w in zip(picked, weights, strict=True))
        images = picked[0] if len(picked) == 1 else functools.reduce(op.xp.add, terms)
    return images


@infers(*_METHODS, "ResizeNearestNeighborGrad")
def resize_shape(op: NodeContext, images: AbstractValue, size: AbstractValue) -> Shape:
    batch, _, _, features = with_rank(op, images.shape, 4)
    return (batch, *with_rank(op, size.ints, 2), features)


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
    sample = _blended_cells if op.node.op == "ResizeBilinear" else _nearest_cells
    for axis, dim in reversed(list(zip(_SPACE, dims, strict=True))):
        x = sample(op, x, axis, dim)
    return x


def _source_places(op: PadContext, old: Dimension, new: Dimension) -> TensorRef:
    """Where each output cell lies in the input, in TensorFlow's own float32 steps."""
    emit = op.emit
    corners = select(less(1, new.size), 1, 0) if op.attr("align_corners") else 0
    ratio = (emit.cast(emit.scalar(dim.size - corners), DType.FLOAT) for dim in (old, new))
    place = emit.cast(positions(op, new.extent), DType.FLOAT)
    if op.attr("half_pixel_centers"):
        place = emit.op("AddV2", place, 0.5)
    return emit.op("Mul", place, emit.op("RealDiv", *ratio))


def _inside(op: PadContext, whole: TensorRef, dim: Dimension) -> TensorRef:
    """The index of the real cell that is nearest to each of some whole numbers."""
    index = op.emit.op("Maximum", op.emit.cast(whole, DType.INT32), 0)
    return op.emit.op("Minimum", index, op.emit.scalar(dim.size - 1))


def _cells_at(op: PadContext, x: Buffer, axis: int, whole: TensorRef, dim: Dimension) -> Buffer:
    return take(op, x, axis, _inside(op, whole, x.dims[axis]), dim)


def _nearest_cells(op: PadContext, x: Buffer, axis: int, dim: Dimension) -> Buffer:
    place = _source_places(op, x.dims[axis], dim)
    if op.attr("align_corners"):
        place = op.emit.op("AddV2", place, 0.5)
    return _cells_at(op, x, axis, op.emit.op("Floor", place), dim)


def _neighbours(op: PadContext, old: Dimension, new: Dimension) -> tuple[TensorRef, ...]:
    """For each output cell: the input's cells on either side, and the weight of the second."""
    emit, place = op.emit, _source_places(op, old, new)
    if op.attr("half_pixel_centers"):
        place = emit.op("Sub", place, 0.5)
    floor = emit.op("Floor", place)
    return floor, emit.op("Ceil", place), emit.op("Sub", place, floor)


def _blend(op: PadContext, low: TensorRef, high: TensorRef, weight: TensorRef) -> TensorRef:
    return op.emit.op("AddV2", low, op.emit.op("Mul", op.emit.op("Sub", high, low), weight))


def _blended_cells(op: PadContext, x: Buffer, axis: int, dim: Dimension) -> Buffer:
    *ends, weight = _neighbours(op, x.dims[axis], dim)
    low, high = (_cells_at(op, x, axis, whole, dim).ref for whole in ends)
    blend = _blend(op, low, high, masks.along(op, weight, axis, x.rank))
    return x.held_in(blend, replaced(x.dims, axis, dim))


def _gather_back(op: OpContext, gradient: Array, sizes: Sequence[int]) -> Array:
    """Resizing is a matrix product along each axis, so its gradient is the transposed one."""
    method, gradient = _METHODS[op.node.op.removesuffix("Grad")], widen(gradient)
    for axis, old in enumerate(sizes, start=1):
        new = gradient.shape[axis]
        cells, weights = method(op, old, new)
        matrix = np.zeros((new, old), gradient.dtype)
        np.add.at(matrix, (np.arange(new), cells), weights.astype(matrix.dtype))
        gradient = matmul(op, gradient.swapaxes(axis, -1), matrix).swapaxes(axis, -1)
    return cast(gradient, op.output_dtype().numpy)


@evaluates("ResizeNearestNeighborGrad", traits=Trait.ACCUMULATES)
def resize_nearest_grad(op: OpContext, gradient: Array, size: Array) -> Array:
    return _gather_back(op, gradient, _new_sizes(op, gradient, size))


@evaluates("ResizeBilinearGrad", traits=Trait.ACCUMULATES)
def resize_bilinear_grad(op: OpContext, gradient: Array, images: Array) -> Array:
    return _gather_back(op, gradient, images.shape[1:3])


@infers("ResizeBilinearGrad")
def resize_bilinear_grad_shape(
    op: NodeContext, gradient: AbstractValue, images: AbstractValue
) -> Shape:
    return with_rank(op, images.shape, 4)


@pads("ResizeBilinearGrad")
def pad_resize_grad(op: PadContext, gradient: Buffer, x: Buffer) -> Buffer:
    """Along each axis, it multiplies by the matrix of the weights that the resize blends with."""
    emit = op.emit
    for axis in (0, 3):
        gradient, x = masks.align(op, (gradient, axis), (x, axis))
    space = [y.dims[axis] for y in (gradient, x) for axis in _SPACE]
    if not any(dim.is_bounded for dim in space):
        return op.apply(x.dims, gradient, x)
    op.require((less(0, dim.size) for dim in space), "an image must not be empty")
    for axis, equation in zip(_SPACE, ("bowc,oh->bhwc", "bhoc,ow->bhwc"), strict=True):
        old = x.dims[axis]
        *ends, weight = _neighbours(op, old, gradient.dims[axis])
        low, high = (
            emit.op(
                "OneHot", _inside(op, end, old), emit.scalar(old.extent), 1.0, 0.0, T=DType.FLOAT
            )
            for end in ends
        )
        matrix = _blend(op, low, high, masks.along(op, weight, 0, 2))
        spread = emit.op("Einsum", [masks.mask(op, gradient, [axis], 0), matrix], equation=equation)
        gradient = gradient.held_in(spread, replaced(gradient.dims, axis, old))
    return x.held_in(emit.cast(gradient.ref, x.dtype))
