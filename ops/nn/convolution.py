"""Convolutions and their gradients, all by way of one channels-last correlation."""

import dataclasses
import functools
import math
import operator
from collections.abc import Iterator, Sequence

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from ...graph import NDArray, Shape
from ...graph.tensors import static_shape
from ..core import AbstractValue, Array, NodeContext, OpContext, Trait, evaluates, infers
from ..core.dims import with_rank
from ..core.numerics import FULL_PRECISION, lax, widened
from ..core.windows import (
    Pads,
    Window,
    positions,
    slid_shape,
    spread,
    taps,
    transposed_pads,
    window_of,
)
from ..padding import Buffer, Dimension, PadContext, pads
from ..padding.masks import align, common, mask
from ..padding.sliding import (
    matching_gradient,
    output_dims,
    prepared_input,
    reached_dims,
    slides_of,
    unshifted,
    valid_attrs,
)
from ..sizes.polynomials import Size
from ..sizes.symbolic import less

FORWARD_OPS = ("Conv2D", "Conv3D", "DepthwiseConv2dNative")
INPUT_GRADIENT_OPS = (
    "Conv2DBackpropInput",
    "Conv3DBackpropInputV2",
    "DepthwiseConv2dNativeBackpropInput",
)
FILTER_GRADIENT_OPS = (
    "Conv2DBackpropFilter",
    "Conv3DBackpropFilterV2",
    "DepthwiseConv2dNativeBackpropFilter",
)
_PATCH_BUDGET = 1 << 22
"""About how many elements of patches the host copies out at a time."""
_UNROLL_MAX_TAPS = 49
"""The largest depthwise kernel that is summed cell by cell, which is faster on a CPU.

That sum takes longer to compile, so it pays only for a small kernel.
"""


def _is_depthwise(op: NodeContext) -> bool:
    return op.node.op.startswith("Depthwise")


def _grouped_shape(op: NodeContext, shape: Sequence[int], features: int) -> tuple[int, ...]:
    """A filter's shape as `(*sizes, inputs of one group, all outputs)`."""
    *sizes, inputs, outputs = shape
    if _is_depthwise(op):
        if inputs == features:
            return (*sizes, 1, inputs * outputs)
    elif inputs and features and features % inputs == 0 and outputs % (features // inputs) == 0:
        return tuple(shape)
    raise op.error(f"its filter {list(shape)} does not fit an input of {features} features")


def _sized_window(op: NodeContext, filter_shape: Sequence[int]) -> Window:
    window = window_of(op.node)
    with_rank(op, tuple(filter_shape), window.rank)
    return window.with_sizes(filter_shape[:-2])


@evaluates(*FORWARD_OPS, traits=Trait.CONTRACTS | Trait.ACCUMULATES, ignores=["use_cudnn_on_gpu"])
@widened
def convolve(op: OpContext, x: Array, kernel: Array) -> Array:
    window = _sized_window(op, kernel.shape)
    x = window.to_channels_last(op, x)
    kernel = kernel.reshape(_grouped_shape(op, kernel.shape, x.shape[-1]))
    space = x.shape[1:-1]
    shape = (x.shape[0], *positions(op, window, space), kernel.shape[-1])
    if 0 in shape or not x.size:
        return window.from_channels_last(op, op.xp.zeros(shape, x.dtype))
    return window.from_channels_last(op, _correlate(op, x, kernel, window, window.pads(space)))


@infers(*FORWARD_OPS)
def convolve_shape(op: NodeContext, x: AbstractValue, kernel: AbstractValue) -> Shape:
    window = window_of(op.node)
    shape = with_rank(op, x.shape, window.rank)
    *sizes, inputs, outputs = with_rank(op, kernel.shape, window.rank)
    if _is_depthwise(op):
        outputs = None if inputs is None or outputs is None else inputs * outputs
    known = static_shape(tuple(sizes))
    if known is None and window.padding != "SAME":
        return window.shape(shape[0], (None,) * len(sizes), outputs)
    return slid_shape(op, window.with_sizes(known or ()), shape, outputs)


@pads("Conv2D", "Conv3D", "DepthwiseConv2dNative", interleaved=True)
def pad_convolution(op: PadContext, x: Buffer, kernel: Buffer) -> Buffer:
    geometry = window_of(op.node)
    feature, inputs = geometry.feature_axis, kernel.rank - 2
    features = kernel.dims[-1]
    if op.node.op == "DepthwiseConv2dNative":
        op.require_static([x.dims[feature], *kernel.dims], "feature axis")
        features = Dimension.static(kernel.sizes[-2] * kernel.sizes[-1])
    elif x.dims[feature].is_bounded or kernel.dims[inputs].is_bounded:
        x, kernel = align(op, (x, feature), (kernel, inputs))
        op.require([less(0, x.dims[feature].size)], "its input has no features")
        x, kernel = mask(op, x, [feature], 0), mask(op, kernel, [inputs], 0)
    slides = slides_of(op, geometry, x.dims, _kernel_sizes(op, kernel.dims))
    prepared, attrs = prepared_input(op, x, slides, 0)
    return op.apply(output_dims(geometry, x, slides, features), prepared, kernel, **attrs)


def _channels_last_gradient(
    op: OpContext, window: Window, gradient: Array, shape: Sequence[int], outputs: int
) -> Array:
    """Checks that the gradient has the shape of the convolution's result for an input `shape`."""
    expected = window.shape(shape[0], positions(op, window, window.space(shape)), outputs)
    if gradient.shape != expected:
        raise op.error(f"its gradient has the shape {list(gradient.shape)}, not {list(expected)}")
    return window.to_channels_last(op, gradient)


@evaluates(
    *INPUT_GRADIENT_OPS, traits=Trait.CONTRACTS | Trait.ACCUMULATES, ignores=["use_cudnn_on_gpu"]
)
@widened
def input_gradient(op: OpContext, input_sizes: NDArray, kernel: Array, gradient: Array) -> Array:
    """Correlates the gradient with the mirrored filter, whose inputs and outputs swap."""
    window = _sized_window(op, kernel.shape)
    shape = input_sizes.tolist()
    if len(shape) == 2:
        shape = window.shape(gradient.shape[0], shape, kernel.shape[-2])
    with_rank(op, tuple(shape), window.rank)
    space, features = window.space(shape), shape[window.feature_axis]
    *sizes, inputs, outputs = _grouped_shape(op, kernel.shape, features)
    gradient = _channels_last_gradient(op, window, gradient, shape, outputs)
    if not gradient.size or 0 in shape:
        return op.xp.zeros(shape, gradient.dtype)
    mirrored = op.xp.flip(kernel, tuple(range(len(sizes))))
    swapped = mirrored.reshape(*sizes, inputs, features // inputs, -1).swapaxes(-1, -3)
    result = _correlate(
        op,
        gradient,
        swapped.reshape(*sizes, -1, features),
        dataclasses.replace(window, strides=(1,) * len(sizes)),
        transposed_pads(window, space, gradient.shape[1:-1]),
        gaps=window.strides,
    )
    return window.from_channels_last(op, result)


@infers(*INPUT_GRADIENT_OPS)
def input_gradient_shape(
    op: NodeContext, sizes: AbstractValue, kernel: AbstractValue, gradient: AbstractValue
) -> Shape:
    window = window_of(op.node)
    if sizes.ints is None or len(sizes.ints) != 2:
        return with_rank(op, sizes.ints, window.rank)
    batch = with_rank(op, gradient.shape, window.rank)[0]
    return window.shape(batch, sizes.ints, with_rank(op, kernel.shape, window.rank)[-2])


@pads(
    "Conv2DBackpropInput",
    "Conv3DBackpropInputV2",
    "DepthwiseConv2dNativeBackpropInput",
    run_time=["input_sizes"],
)
def pad_input_gradient(op: PadContext, sizes: Buffer, kernel: Buffer, gradient: Buffer) -> Buffer:
    geometry = window_of(op.node)
    dims = [op.dimension(size, "input_sizes") for size in op.sizes(sizes)]
    if len(dims) != gradient.rank:
        raise op.unsupported("with a bounded operand, input_sizes must have an entry for each axis")
    feature = geometry.feature_axis
    op.require_static([*kernel.dims, gradient.dims[feature]], "filter or feature axis")
    if dims[feature].is_bounded:
        dims[feature] = common(op, [dims[feature], kernel.dims[-2]])
    slides = slides_of(op, geometry, dims, _kernel_sizes(op, kernel.dims))
    gradient = matching_gradient(op, geometry, gradient, dims, slides)
    if not any(dims[axis].is_bounded for axis in geometry.space_axes):
        return op.apply(dims, op.emit.vector([dim.extent for dim in dims]), kernel, gradient)
    reached = reached_dims(dims, slides)
    extents = op.emit.vector([dim.extent for dim in reached])
    masked = mask(op, gradient, geometry.space_axes, 0)
    return unshifted(
        op, op.apply(reached, extents, kernel, masked, **valid_attrs(op)), slides, dims
    )


@evaluates(
    *FILTER_GRADIENT_OPS, traits=Trait.CONTRACTS | Trait.ACCUMULATES, ignores=["use_cudnn_on_gpu"]
)
@widened
def filter_gradient(op: OpContext, x: Array, filter_sizes: NDArray, gradient: Array) -> Array:
    """Correlates the input with the gradient: batch and features swap, as do strides and gaps."""
    shape = filter_sizes.tolist()
    window = _sized_window(op, shape)
    cells = window.to_channels_last(op, x)
    batch, *space, features = cells.shape
    *_, inputs, outputs = _grouped_shape(op, shape, features)
    gradient = _channels_last_gradient(op, window, gradient, x.shape, outputs)
    if not gradient.size or not x.size:
        return op.xp.zeros(shape, x.dtype)
    counts = gradient.shape[1:-1]
    sweep = dataclasses.replace(
        window, sizes=counts, strides=window.dilations, dilations=window.strides
    )
    axes = zip(space, window.spans, sweep.spans, window.pads(space), strict=True)
    pads = tuple((low, span + reach - 1 - size - low) for size, span, reach, (low, _) in axes)
    swapped = cells.reshape(batch, *space, -1, inputs).swapaxes(0, -1).reshape(inputs, *space, -1)
    result = _correlate(op, swapped, op.xp.moveaxis(gradient, 0, -2), sweep, pads)
    return op.xp.moveaxis(result, 0, -2).reshape(shape)


@infers(*FILTER_GRADIENT_OPS)
def filter_gradient_shape(
    op: NodeContext, x: AbstractValue, sizes: AbstractValue, gradient: AbstractValue
) -> Shape:
    return with_rank(op, sizes.ints, window_of(op.node).rank)


@pads("Conv2DBackpropFilter", "Conv3DBackpropFilterV2", "DepthwiseConv2dNativeBackpropFilter")
def pad_filter_gradient(op: PadContext, x: Buffer, sizes: Buffer, gradient: Buffer) -> Buffer:
    geometry = window_of(op.node)
    feature = geometry.feature_axis
    op.require_static([x.dims[feature], gradient.dims[feature]], "feature axis")
    dims = [op.dimension(size, "filter_sizes") for size in op.sizes(sizes)]
    slides = slides_of(op, geometry, x.dims, _kernel_sizes(op, dims))
    summed = [geometry.batch_axis, *geometry.space_axes]
    gradient = mask(op, matching_gradient(op, geometry, gradient, x.dims, slides), summed, 0)
    prepared, attrs = prepared_input(op, mask(op, x, summed, 0), slides, 0)
    return op.apply(dims, prepared, sizes, gradient, **attrs)


def _correlate(
    op: OpContext, x: Array, kernel: Array, window: Window, pads: Pads, gaps: Sequence[int] = ()
) -> Array:
    """Slides a grouped kernel over `x`, whose cells are first set `gaps` apart and padded."""
    gaps = gaps or (1,) * len(pads)
    groups = x.shape[-1] // kernel.shape[-2]
    depthwise = groups > 1 and kernel.shape[-2] == 1

    def by_taps() -> Array:
        return _scale_and_add(spread(op, x, gaps, pads), kernel, window)

    def by_xla() -> Array:
        space = "DHW"[-len(pads) :]
        return lax().conv_general_dilated(
            x,
            kernel,
            window.strides,
            pads,
            lhs_dilation=gaps,
            rhs_dilation=window.dilations,
            dimension_numbers=(f"N{space}C", f"{space}IO", f"N{space}C"),
            feature_group_count=groups,
            precision=FULL_PRECISION,
        )

    if not op.compiled:
        if depthwise:
            return by_taps()
        return _multiply_patches(
            np.asarray(spread(op, x, gaps, pads)), np.asarray(kernel), window, groups
        )
    if depthwise and math.prod(window.sizes) <= _UNROLL_MAX_TAPS:
        return lax().platform_dependent(cpu=by_taps, default=by_xla)
    return by_xla()


def _scale_and_add(x: Array, kernel: Array, window: Window) -> Array:
    """A depthwise convolution as a sum over taps, since it has no matrix product to gain from."""
    outputs = kernel.shape[-1]
    if outputs > x.shape[-1]:
        x = x.repeat(outputs // x.shape[-1], axis=-1)
    terms: Iterator[Array] = map(operator.mul, taps(x, window), kernel.reshape(-1, outputs))
    return functools.reduce(operator.iadd, terms)


def _multiply_patches(x: NDArray, kernel: NDArray, window: Window, groups: int) -> NDArray:
    """Copies out the patch under each place of the window, for one matrix product a group."""
    count = len(window.sizes)
    steps = [slice(None, None, step) for step in window.strides + window.dilations]
    patches = sliding_window_view(x, window.spans, tuple(range(1, count + 1)))
    patches = np.moveaxis(patches, count + 1, -1)[:, *steps]
    shape = patches.shape[: count + 1]
    patches = np.moveaxis(patches.reshape(*patches.shape[:-1], groups, -1), -2, 0)
    depth = math.prod(kernel.shape[:-1])
    weights = kernel.reshape(depth, groups, -1).swapaxes(0, 1)
    slabs = np.array_split(patches, min(len(x), patches.size // _PATCH_BUDGET + 1), axis=1)
    products = [(slab.reshape(groups, -1, depth) @ weights).swapaxes(0, 1) for slab in slabs]
    return np.concatenate(products).reshape(*shape, -1)


def _kernel_sizes(op: PadContext, dims: Sequence[Dimension]) -> list[Size]:
    op.require_static(dims[:-2], "window in a filter")
    return [dim.size for dim in dims[:-2]]
