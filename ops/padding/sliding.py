"""Windows that slide over a bounded axis, and must see what they would of its real cells alone."""

from collections.abc import Sequence
from typing import Any, NamedTuple

from ..core.windows import Window
from ..sizes.polynomials import Size, is_fixed
from ..sizes.symbolic import ceil_div, floor_div, floor_mod, less, maximum
from .buffers import Buffer, Dimension
from .context import PadContext
from .masks import conformed, mask, window


class Slide(NamedTuple):
    """How a window moves along one axis."""

    axis: int
    output: Dimension
    low: Size
    """The cells of the op's own padding that come before the input."""
    reach: Size
    """The length that a `VALID` op reads to fill the output's buffer."""


def slides_of(
    op: PadContext, geometry: Window, dims: Sequence[Dimension], kernel: Sequence[Size]
) -> list[Slide]:
    def slide(axis: int, length: Size, stride: int, dilation: int, ends: Sequence[int]) -> Slide:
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
        return Slide(axis, output, low, maximum((output.extent - 1) * stride + span, 0))

    rows = geometry.space_axes, kernel, geometry.strides, geometry.dilations, geometry.explicit
    return [slide(*row) for row in zip(*rows, strict=True)]


def valid_attrs(op: PadContext) -> dict[str, Any]:
    return {"padding": "VALID"} | (
        {"explicit_paddings": ()} if op.node.get("explicit_paddings") else {}
    )


def shifted(op: PadContext, x: Buffer, slides: Sequence[Slide], fill: Any) -> Buffer:
    """The input with the op's own padding written out, ready for a `VALID` op."""
    starts: list[Size] = [0] * x.rank
    for slide in slides:
        starts[slide.axis] = -slide.low
    masked = mask(op, x, [slide.axis for slide in slides], fill)
    return window(op, masked, starts, reached_dims(x.dims, slides), fill)


def unshifted(
    op: PadContext, x: Buffer, slides: Sequence[Slide], dims: Sequence[Dimension]
) -> Buffer:
    """The gradient of an input of `dims`, from the gradient of its shifted form."""
    lows = {slide.axis: slide.low for slide in slides}
    return window(op, x, [lows.get(axis, 0) for axis in range(x.rank)], dims)


def reached_dims(dims: Sequence[Dimension], slides: Sequence[Slide]) -> list[Dimension]:
    """The dimensions of a shifted input."""
    reached = {slide.axis: Dimension.static(slide.reach) for slide in slides}
    return [reached.get(axis, dim) for axis, dim in enumerate(dims)]


def prepared_input(
    op: PadContext, x: Buffer, slides: Sequence[Slide], fill: Any
) -> tuple[Buffer, dict[str, Any]]:
    """The input to slide over, and the attributes that change with it."""
    if all(is_fixed(slide.low) and not _moves(x, slide) for slide in slides):
        # A window of one cell never sees a neighbour.
        seen = [slide.axis for slide in slides if slide.reach != slide.output.extent]
        return mask(op, x, seen, fill), {}
    op.notes.append("SAME padding depends on the run-time size, so the data is shifted for VALID")
    return shifted(op, x, slides, fill), valid_attrs(op)


def _moves(x: Buffer, slide: Slide) -> bool:
    """Whether a size that is known now would be padded differently from its buffer."""
    dim = x.dims[slide.axis]
    return dim.is_bounded and is_fixed(dim.size)


def output_dims(
    geometry: Window, x: Buffer, slides: Sequence[Slide], features: Dimension
) -> list[Dimension]:
    dims = dict(enumerate(x.dims)) | {slide.axis: slide.output for slide in slides}
    return list((dims | {geometry.feature_axis: features}).values())


def matching_gradient(
    op: PadContext,
    geometry: Window,
    gradient: Buffer,
    dims: Sequence[Dimension],
    slides: Sequence[Slide],
) -> Buffer:
    """The gradient in the buffer that the forward op would give for an input of `dims`."""
    wanted = list(gradient.dims)
    wanted[geometry.batch_axis] = dims[geometry.batch_axis]
    for slide in slides:
        wanted[slide.axis] = slide.output
    return conformed(op, gradient, wanted)
