"""Reads a convolution, and says whether it may be split."""

import math
from dataclasses import dataclass

from ....graph import JitscopeError, Node
from ....graph.wording import counted
from ....ops.core.windows import Window, window_of
from ....ops.nn.convolution import FILTER_GRADIENT_OPS, FORWARD_OPS, INPUT_GRADIENT_OPS
from ...base import Declined
from .cutter import Cutter
from .geometry import SPACE_NAMES, XlaWindow, divide_up, forward_slides, transposed_slides
from .options import SpaceToBatchOptions
from .split import BATCH, FEATURE, Split

CONVOLUTION_OPS = frozenset(FORWARD_OPS + INPUT_GRADIENT_OPS + FILTER_GRADIENT_OPS)


@dataclass(frozen=True)
class Convolution:
    window: Window
    slot: int
    """The activation's slot: that of the input, or of a transposed convolution's `out_backprop`."""
    batch: int
    forward_input: tuple[int, ...]
    """The shape of the forward convolution's input, which a transposed one produces."""
    filter_shape: tuple[int, ...]
    slides: tuple[XlaWindow, ...]
    """Along the axes that the knobs choose."""
    products: int
    """How many multiplications it takes."""

    @property
    def labels(self) -> str:
        space = list(SPACE_NAMES)[-len(self.window.space_axes) :]
        return "".join(self.window.shape(BATCH, space, FEATURE))

    @property
    def other_pads(self) -> dict[int, tuple[int, int]]:
        """The forward convolution's padding on the axes that stay whole."""
        window, chosen = self.window, {slide.axis for slide in self.slides}
        pads = zip(window.space_axes, window.pads(window.space(self.forward_input)), strict=True)
        return {axis: pair for axis, pair in pads if axis not in chosen}

    def require_own_axes(self, x: Split) -> None:
        if x.batch != 0 or x.pieces.keys() != {slide.axis for slide in self.slides}:
            raise Declined(
                f"its operand is split on axes {sorted(x.pieces)} with the batch on {x.batch}, "
                f"and it would split {[slide.axis for slide in self.slides]} with the batch on 0"
            )


def read_convolution(cutter: Cutter) -> Convolution:
    node = cutter.node
    is_transposed, is_gradient = node.op in INPUT_GRADIENT_OPS, node.op in FILTER_GRADIENT_OPS
    whole = cutter.shape(node.output() if is_transposed else node.inputs[0])
    filter_shape = cutter.shape(node.output() if is_gradient else node.inputs[1])
    convolved = cutter.shape(node.output() if node.op in FORWARD_OPS else node.inputs[2])
    window = _window(node).with_sizes(filter_shape[:-2])
    if {len(whole), len(filter_shape), len(convolved)} != {window.rank}:
        raise Declined(f"its operands do not all have {window.rank} dimensions")
    slides = (transposed_slides if is_transposed else forward_slides)(window, window.space(whole))
    return Convolution(
        window,
        slot=2 if is_transposed else 0,
        batch=whole[0],
        forward_input=whole,
        filter_shape=filter_shape,
        slides=_chosen(slides, cutter.options),
        products=math.prod(convolved) * math.prod(filter_shape) // convolved[window.feature_axis],
    )


def _window(node: Node) -> Window:
    try:
        return window_of(node)
    except JitscopeError as error:
        raise Declined(f"its window cannot be read. {error}".removesuffix(".")) from None


def _chosen(slides: list[XlaWindow], options: SpaceToBatchOptions) -> tuple[XlaWindow, ...]:
    from_end, count = options.dimension_from_end_to_convert, options.count_of_dimensions_to_convert
    stop = len(slides) - from_end + 1
    if stop < count:
        raise Declined(
            f"it has {len(slides)} space axes, and dimension_from_end_to_convert = {from_end} with "
            f"count_of_dimensions_to_convert = {count} needs {from_end + count - 1}"
        )
    return tuple(slides[stop - count : stop])


def require_candidate(convolution: Convolution, options: SpaceToBatchOptions) -> None:
    """Declines with the first condition that fails. Each axis is tested by its own numbers."""
    slides = convolution.slides
    for slide in slides:
        if min(slide.low, slide.high) < 0:
            raise Declined(
                f"its padding of the {slide.name}, {slide.low}/{slide.high}, is negative"
            )
    for slide in slides:
        if slide.dilation > 1 and slide.taps >= slide.output:
            raise Declined(
                f"it is dilated by {slide.dilation} along the {slide.name}, "
                f"where its {slide.taps} taps are not fewer than "
                f"its {counted(slide.output, 'output')}"
            )
    for slide in slides:
        if slide.base > 1:
            _require_simple_base_dilation(slide, options)
    if convolution.batch > options.limit_on_batch_size:
        raise Declined(
            f"its batch of {convolution.batch} is larger than "
            f"limit_on_batch_size = {options.limit_on_batch_size}"
        )
    for slide in slides:
        share = divide_up(slide.padded, options.number_of_splits)
        if slide.halo > share:
            raise Declined(
                f"its halo of {slide.halo} is longer than a piece: the padded {slide.name} of "
                f"{slide.padded} in {options.number_of_splits} pieces gives {share}"
            )


def _require_simple_base_dilation(slide: XlaWindow, options: SpaceToBatchOptions) -> None:
    subject = f"it has a base dilation of {slide.base} along the {slide.name}"
    if not options.enable_propagations_on_base_dilations:
        raise Declined(f"{subject}, and enable_propagations_on_base_dilations is off")
    if slide.low == slide.base:
        least = 3 * options.number_of_splits
        if slide.padded < least:
            raise Declined(
                f"{subject} and as much low padding, which needs a padded {slide.name} of {least}, "
                f"not {slide.padded}"
            )
    elif slide.low != slide.base - 1 and (slide.low, slide.span) != (0, 1):
        raise Declined(
            f"{subject}, which needs a low padding of {slide.base - 1} or {slide.base}, "
            f"not {slide.low}"
        )
