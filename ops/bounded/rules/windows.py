"""Convolutions and pools, whose windows must see what they would see of the real cells alone."""

from collections.abc import Sequence
from typing import Any, NamedTuple

from ...windows import Window, window_of
from ..buffers import ONE, Buffer, Dimension
from ..cells import align, common, fit, lowest, mask, window
from ..context import PadContext, pads
from ..polynomials import Size, is_fixed
from ..sizes import ceil_div, floor_div, floor_mod, less, maximum


class _Slide(NamedTuple):
    """How a window moves along one axis."""

    axis: int
    output: Dimension
    low: Size
    """The cells of the op's own padding that come before the input."""
    reach: Size
    """The length that a `VALID` op reads to fill the output's buffer."""


def _slides(
    op: PadContext, geometry: Window, dims: Sequence[Dimension], kernel: Sequence[Size]
) -> list[_Slide]:
    def slide(axis: int, length: Size, stride: int, dilation: int, ends: Sequence[int]) -> _Slide:
        dim, span = dims[axis], (length - 1) * dilation + 1
        if geometry.padding == "SAME":
            output = dim.map(lambda size: ceil_div(size, stride))
            added = maximum(span - 1 - floor_mod(dim.size + stride - 1, stride), 0)
            low = floor_div(added, 2)
        else:
            low, room = ends[0], sum(ends) - span
            output = dim.map(lambda size: maximum(floor_div(size + room, stride) + 1, 0))
            if dim.is_bounded:
                fault = "a window of {} does not fit in a size of {}"
                op.require([less(-2 * stride, dim.size + room)], fault, span, dim.size)
        return _Slide(axis, output, low, maximum((output.extent - 1) * stride + span, 0))

    rows = geometry.space_axes, kernel, geometry.strides, geometry.dilations, geometry.explicit
    return [slide(*row) for row in zip(*rows, strict=True)]


def _valid(op: PadContext) -> dict[str, Any]:
    return {"padding": "VALID"} | (
        {"explicit_paddings": ()} if op.node.get("explicit_paddings") else {}
    )


def _shifted(op: PadContext, x: Buffer, slides: Sequence[_Slide], fill: Any) -> Buffer:
    """The input with the op's own padding written out, ready for a `VALID` op."""
    starts: list[Size] = [0] * x.rank
    dims = list(x.dims)
    for slide in slides:
        starts[slide.axis], dims[slide.axis] = -slide.low, Dimension.static(slide.reach)
    return window(op, mask(op, x, [slide.axis for slide in slides], fill), starts, dims, fill)


def _prepared(
    op: PadContext, x: Buffer, slides: Sequence[_Slide], fill: Any
) -> tuple[Buffer, dict[str, Any]]:
    """The input to slide over, and the attributes that change with it."""
    if all(is_fixed(slide.low) and not _moves(x, slide) for slide in slides):
        # A window of one cell never sees a neighbour.
        seen = [slide.axis for slide in slides if slide.reach != slide.output.extent]
        return mask(op, x, seen, fill), {}
    op.notes.append("SAME padding depends on the run-time size, so the data is shifted for VALID")
    return _shifted(op, x, slides, fill), _valid(op)


def _moves(x: Buffer, slide: _Slide) -> bool:
    """Whether a size that is known now would be padded differently from its buffer."""
    dim = x.dims[slide.axis]
    return dim.is_bounded and is_fixed(dim.size)


def _output(
    geometry: Window, x: Buffer, slides: Sequence[_Slide], features: Dimension
) -> list[Dimension]:
    dims = dict(enumerate(x.dims)) | {slide.axis: slide.output for slide in slides}
    return list((dims | {geometry.feature_axis: features}).values())


def _kernel(op: PadContext, dims: Sequence[Dimension]) -> list[Size]:
    op.require_static(dims[:-2], "window in a filter")
    return [dim.size for dim in dims[:-2]]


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
        x, kernel = mask(op, x, [feature], 0), mask(op, kernel, [inputs], 0)
    slides = _slides(op, geometry, x.dims, _kernel(op, kernel.dims))
    prepared, attrs = _prepared(op, x, slides, 0)
    return op.apply(_output(geometry, x, slides, features), prepared, kernel, **attrs)


@pads("MaxPool", "MaxPool3D", "AvgPool", "AvgPool3D", interleaved=True)
def pad_pool(op: PadContext, x: Buffer) -> Buffer:
    geometry = window_of(op.node)
    slides = _slides(op, geometry, x.dims, geometry.sizes)
    dims = _output(geometry, x, slides, x.dims[geometry.feature_axis])
    is_max = op.node.op.startswith("Max")
    if is_max or geometry.padding == "VALID" or set(geometry.space_axes).isdisjoint(x.bounded_axes):
        prepared, attrs = _prepared(op, x, slides, lowest(x.dtype) if is_max else 0)
        return op.apply(dims, prepared, **attrs)
    # The share of real cells in a window is the average of ones.
    plane = [dim if axis in geometry.space_axes else ONE for axis, dim in enumerate(x.dims)]
    one = op.emit.build.const(1, x.dtype)
    ones = x.held_in(op.emit.op("Fill", op.emit.vector([dim.extent for dim in plane]), one), plane)
    averages = [op.apply(dims, _shifted(op, y, slides, 0), **_valid(op)) for y in (x, ones)]
    return x.held_in(op.emit.op("RealDiv", *averages), dims)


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
    slides = _slides(op, geometry, dims, _kernel(op, kernel.dims))
    gradient = _matching(op, geometry, gradient, dims, slides)
    if not any(dims[axis].is_bounded for axis in geometry.space_axes):
        return op.apply(dims, op.emit.vector([dim.extent for dim in dims]), kernel, gradient)
    starts: list[Size] = [0] * len(dims)
    reached = list(dims)
    for slide in slides:
        starts[slide.axis], reached[slide.axis] = slide.low, Dimension.static(slide.reach)
    extents = op.emit.vector([dim.extent for dim in reached])
    masked = mask(op, gradient, geometry.space_axes, 0)
    return window(op, op.apply(reached, extents, kernel, masked, **_valid(op)), starts, dims)


@pads("Conv2DBackpropFilter", "Conv3DBackpropFilterV2", "DepthwiseConv2dNativeBackpropFilter")
def pad_filter_gradient(op: PadContext, x: Buffer, sizes: Buffer, gradient: Buffer) -> Buffer:
    geometry = window_of(op.node)
    feature = geometry.feature_axis
    op.require_static([x.dims[feature], gradient.dims[feature]], "feature axis")
    dims = [op.dimension(size, "filter_sizes") for size in op.sizes(sizes)]
    slides = _slides(op, geometry, x.dims, _kernel(op, dims))
    summed = [geometry.batch_axis, *geometry.space_axes]
    gradient = mask(op, _matching(op, geometry, gradient, x.dims, slides), summed, 0)
    prepared, attrs = _prepared(op, mask(op, x, summed, 0), slides, 0)
    return op.apply(dims, prepared, sizes, gradient, **attrs)


def _matching(
    op: PadContext,
    geometry: Window,
    gradient: Buffer,
    dims: Sequence[Dimension],
    slides: Sequence[_Slide],
) -> Buffer:
    """The gradient in the buffer that the forward op would give for an input of `dims`."""
    wanted = list(gradient.dims)
    wanted[geometry.batch_axis] = dims[geometry.batch_axis]
    for slide in slides:
        wanted[slide.axis] = slide.output
    for pair in zip(wanted, gradient.dims, strict=True):
        common(op, pair)
    return fit(op, gradient, wanted)
