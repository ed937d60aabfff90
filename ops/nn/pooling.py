"""Maximum and average pools, and their gradients."""

import dataclasses
import functools
from collections.abc import Sequence

import numpy as np

from ...graph import DType, NDArray, Shape
from ..core import AbstractValue, Array, NodeContext, OpContext, Trait, evaluates, infers
from ..core.dims import with_rank
from ..core.numerics import lax, lowest, widened
from ..core.windows import (
    Pads,
    Window,
    positions,
    read_window,
    slid_shape,
    spread,
    taps,
    transposed_pads,
    window_of,
)
from ..padding import Buffer, Dimension, PadContext, pads
from ..padding.buffers import ONE
from ..padding.masks import mask
from ..padding.sliding import (
    Slide,
    matching_gradient,
    output_dims,
    prepared_input,
    reached_dims,
    shifted,
    slides_of,
    unshifted,
    valid_attrs,
)


def _window(op: NodeContext, geometry: Sequence[NDArray] = ()) -> Window:
    """The V2 ops take `ksize` and `strides` as operands, the others as attributes."""
    if not geometry:
        return window_of(op.node)
    sizes, strides = geometry
    return read_window(op, 2, strides.tolist(), sizes.tolist())


def _fold(
    op: OpContext, x: Array, largest: bool, window: Window, pads: Pads, gaps: Sequence[int] = ()
) -> Array:
    """The maximum or the sum under each place of the window. `x` has its channels last."""
    gaps = gaps or (1,) * len(pads)
    neutral = lowest(x.dtype) if largest else np.zeros((), x.dtype)
    if op.compiled:
        return lax().reduce_window(
            x,
            neutral,
            lax().max if largest else lax().add,
            (1, *window.sizes, 1),
            (1, *window.strides, 1),
            ((0, 0), *pads, (0, 0)),
            base_dilation=(1, *gaps, 1),
        )
    views = taps(spread(op, x, gaps, pads, neutral), window)
    return functools.reduce(np.maximum if largest else np.add, views)


def _pool(op: OpContext, x: Array, largest: bool, window: Window) -> Array:
    space = x.shape[1:-1]
    counts = positions(op, window, space)
    if 0 in counts:
        return op.xp.zeros((x.shape[0], *counts, x.shape[-1]), x.dtype)
    return _fold(op, x, largest, window, window.pads(space))


def _real_cells(op: NodeContext, window: Window, space: Sequence[int]) -> NDArray:
    """How many cells under each place of the window are not padding; an average skips those."""
    cells = np.ones(())
    axes = zip(space, positions(op, window, space), window.pads(space), strict=True)
    for index, (size, count, (before, _)) in enumerate(axes):
        starts = np.arange(count) * window.strides[index] - before
        lengths = np.minimum(starts + window.sizes[index], size) - np.maximum(starts, 0)
        cells = np.multiply.outer(cells, lengths)
    uniform = cells.size and cells.min() == cells.max()
    return np.asarray(cells.max()) if uniform else cells[..., None]


@evaluates("MaxPool", "MaxPool3D", "MaxPoolV2")
def max_pool(op: OpContext, x: Array, *geometry: NDArray) -> Array:
    window = _window(op, geometry)
    return window.from_channels_last(op, _pool(op, window.to_channels_last(op, x), True, window))


@evaluates("AvgPool", "AvgPool3D", traits=Trait.ACCUMULATES)
@widened
def average_pool(op: OpContext, x: Array) -> Array:
    window = _window(op)
    x = window.to_channels_last(op, x)
    cells = _real_cells(op, window, x.shape[1:-1]).astype(x.dtype)
    return window.from_channels_last(op, _pool(op, x, False, window) / cells)


@infers("MaxPool", "MaxPool3D", "MaxPoolV2", "AvgPool", "AvgPool3D")
def pool_shape(op: NodeContext, x: AbstractValue, *geometry: AbstractValue) -> Shape:
    values = [operand.value for operand in geometry if operand.value is not None]
    if len(values) < len(geometry):
        return (None,) * 4
    window = _window(op, values)
    shape = with_rank(op, x.shape, window.rank)
    return slid_shape(op, window, shape, shape[window.feature_axis])


@pads("MaxPool", "MaxPool3D", "AvgPool", "AvgPool3D", interleaved=True)
def pad_pool(op: PadContext, x: Buffer) -> Buffer:
    geometry = window_of(op.node)
    slides = slides_of(op, geometry, x.dims, geometry.sizes)
    dims = output_dims(geometry, x, slides, x.dims[geometry.feature_axis])
    is_max = op.node.op.startswith("Max")
    if is_max or geometry.padding == "VALID" or set(geometry.space_axes).isdisjoint(x.bounded_axes):
        prepared, attrs = prepared_input(op, x, slides, lowest(x.dtype.numpy) if is_max else 0)
        return op.apply(dims, prepared, **attrs)
    # The share of real cells in a window is the average of ones.
    ones = _ones(op, geometry, x.dims, x.dtype)
    averages = [op.apply(dims, shifted(op, y, slides, 0), **valid_attrs(op)) for y in (x, ones)]
    return x.held_in(op.emit.op("RealDiv", *averages), dims)


def _ones(op: PadContext, geometry: Window, dims: Sequence[Dimension], dtype: DType) -> Buffer:
    """One image of one channel."""
    plane = [dim if axis in geometry.space_axes else ONE for axis, dim in enumerate(dims)]
    extents = op.emit.vector([dim.extent for dim in plane])
    return op.result(op.emit.op("Fill", extents, op.emit.build.const(1, dtype)), plane)


def _check_gradient(op: OpContext, window: Window, gradient: Array, shape: Sequence[int]) -> None:
    expected = slid_shape(op, window, shape, shape[window.feature_axis])
    if gradient.shape != expected:
        raise op.error(f"its gradient {list(gradient.shape)} does not fit the input {list(shape)}")


@evaluates("MaxPoolGrad", "MaxPool3DGrad", "MaxPoolGradV2", traits=Trait.ACCUMULATES)
@widened
def max_pool_grad(op: OpContext, x: Array, _: Array, gradient: Array, *geometry: NDArray) -> Array:
    window = _window(op, geometry)
    _check_gradient(op, window, gradient, x.shape)
    if not gradient.size:
        return op.xp.zeros_like(x)
    x, gradient = window.to_channels_last(op, x), window.to_channels_last(op, gradient)
    if op.compiled:
        import jax

        (routed,) = jax.vjp(lambda cells: _pool(op, cells, True, window), x)[1](gradient)
    else:
        routed = _route_to_largest(op, np.asarray(x), np.asarray(gradient), window)
    return window.from_channels_last(op, routed)


def _route_to_largest(op: OpContext, x: NDArray, gradient: NDArray, window: Window) -> Array:
    """Gives each window's gradient to its largest cell, or to the first of equal ones."""
    pads, ones = window.pads(x.shape[1:-1]), window.dilations
    padded, largest = spread(op, x, ones, pads, lowest(x.dtype)), _pool(op, x, True, window)
    routed, waiting = np.zeros_like(padded), np.ones(gradient.shape, bool)
    for cells, target in zip(taps(padded, window), taps(routed, window), strict=True):
        wins = waiting & (cells == largest)
        target += np.where(wins, gradient, 0)
        waiting &= ~wins
    return spread(op, routed, ones, tuple((-before, -after) for before, after in pads))


@infers("MaxPoolGrad", "MaxPool3DGrad", "MaxPoolGradV2")
def max_pool_grad_shape(op: NodeContext, x: AbstractValue, *_: AbstractValue) -> Shape:
    return x.shape


@pads("MaxPoolGrad", "MaxPool3DGrad")
def pad_max_pool_grad(op: PadContext, x: Buffer, largest: Buffer, gradient: Buffer) -> Buffer:
    geometry = window_of(op.node)
    slides = _gradient_slides(op, geometry, x.dims)
    largest, gradient = (
        mask(op, matching_gradient(op, geometry, y, x.dims, slides), geometry.space_axes, 0)
        for y in (largest, gradient)
    )
    moved = shifted(op, x, slides, lowest(x.dtype.numpy))
    routed = op.apply(moved.dims, moved, largest, gradient, **valid_attrs(op))
    return unshifted(op, routed, slides, x.dims)


def _gradient_slides(op: PadContext, geometry: Window, dims: Sequence[Dimension]) -> list[Slide]:
    op.require_static([dims[geometry.feature_axis]], "feature axis")
    return slides_of(op, geometry, dims, geometry.sizes)


@evaluates("AvgPoolGrad", "AvgPool3DGrad", traits=Trait.ACCUMULATES)
@widened
def average_pool_grad(op: OpContext, input_shape: NDArray, gradient: Array) -> Array:
    window, shape = _window(op), input_shape.tolist()
    _check_gradient(op, window, gradient, shape)
    if not gradient.size:
        return op.xp.zeros(shape, gradient.dtype)
    space = window.space(shape)
    cells = _real_cells(op, window, space).astype(gradient.dtype)
    shares = window.to_channels_last(op, gradient) / cells
    pads = transposed_pads(window, space, shares.shape[1:-1])
    dense = dataclasses.replace(window, strides=(1,) * len(space))
    return window.from_channels_last(op, _fold(op, shares, False, dense, pads, window.strides))


@infers("AvgPoolGrad", "AvgPool3DGrad")
def average_pool_grad_shape(
    op: NodeContext, input_shape: AbstractValue, gradient: AbstractValue
) -> Shape:
    return with_rank(op, input_shape.ints, _window(op).rank)


@pads("AvgPoolGrad", "AvgPool3DGrad", run_time=["orig_input_shape"])
def pad_average_pool_grad(op: PadContext, input_shape: Buffer, gradient: Buffer) -> Buffer:
    geometry, emit = window_of(op.node), op.emit
    dims = [op.dimension(size, "orig_input_shape") for size in op.sizes(input_shape)]
    slides = _gradient_slides(op, geometry, dims)
    gradient = matching_gradient(op, geometry, gradient, dims, slides)
    if geometry.padding == "SAME":
        ones = shifted(op, _ones(op, geometry, dims, gradient.dtype), slides, 0)
        attrs = {name: op.attr(name) for name in ("ksize", "strides", "data_format")}
        shares = emit.op(op.node.op.removesuffix("Grad"), ones, padding="VALID", **attrs)
        gradient = gradient.held_in(emit.op("RealDiv", gradient, shares))
    reached = reached_dims(dims, slides)
    operands = (
        emit.vector([dim.extent for dim in reached]),
        mask(op, gradient, geometry.space_axes, 0),
    )
    return unshifted(op, op.apply(reached, *operands, **valid_attrs(op)), slides, dims)


@evaluates("MaxPoolGradGrad", "MaxPool3DGradGrad", "MaxPoolGradGradV2")
def max_pool_grad_grad(
    op: OpContext, x: Array, _: Array, gradient: Array, *geometry: NDArray
) -> Array:
    """For each window, the gradient at its largest cell, or at the first of equal ones."""
    window = _window(op, geometry)
    x, gradient = window.to_channels_last(op, x), window.to_channels_last(op, gradient)
    pads, largest = window.pads(x.shape[1:-1]), _pool(op, x, True, window)
    cells = taps(spread(op, x, window.dilations, pads, lowest(x.dtype)), window)
    offers = taps(spread(op, gradient, window.dilations, pads), window)
    chosen = op.xp.zeros_like(largest)
    for cell, offer in reversed(list(zip(cells, offers, strict=True))):
        chosen = op.xp.where(cell == largest, offer, chosen)
    return window.from_channels_last(op, chosen)


@infers("MaxPoolGradGrad", "MaxPool3DGradGrad", "MaxPoolGradGradV2")
def max_pool_grad_grad_shape(
    op: NodeContext, x: AbstractValue, pooled: AbstractValue, *_: AbstractValue
) -> Shape:
    return pooled.shape
