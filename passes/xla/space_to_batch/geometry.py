"""How long the pieces of one axis are, and what each borrows from its neighbours."""

from dataclasses import dataclass, replace

from ....ops.core.windows import Window, transposed_pads

SPACE_NAMES = {"D": "depth", "H": "height", "W": "width"}


@dataclass(frozen=True)
class XlaWindow:
    """A window's way along one axis, in the terms of an XLA convolution."""

    axis: int
    name: str
    length: int
    output: int
    taps: int
    dilation: int = 1
    stride: int = 1
    low: int = 0
    high: int = 0
    base: int = 1
    """The base dilation, which sets the input's cells apart: a transposed convolution's stride."""

    @property
    def span(self) -> int:
        return (self.taps - 1) * self.dilation + 1

    @property
    def padded(self) -> int:
        return self.length + self.high + (self.low if self.base == 1 else 0)

    @property
    def halo(self) -> int:
        if self.base > 1 and self.low == self.base:
            return self.span // self.base
        return (self.span - 1) // self.base

    @property
    def reach(self) -> tuple[int, int]:
        """How many cells the window needs before and after a piece."""
        if self.base == 1:
            return self.low, max(self.span - self.stride - self.low, 0)
        return self.low // self.base, max((self.span - 2 - self.low) // self.base + 1, 0)


@dataclass(frozen=True)
class Cut:
    """The pieces of one axis, as a window reads them."""

    slide: XlaWindow
    count: int
    piece: int
    left: int
    right: int
    """With `left`, the halo: the cells that a piece borrows from each neighbour."""
    front: int = 0
    """The zeros that go before the first cell, ahead of the split."""

    @property
    def output_piece(self) -> int:
        return self.piece * self.slide.base // self.slide.stride

    @property
    def work(self) -> float:
        """The outputs that are computed, for each that is needed."""
        return self.count * self.output_piece / self.slide.output


def forward_slides(window: Window, space: tuple[int, ...]) -> list[XlaWindow]:
    """For each space axis of a convolution or a pool whose input has these sizes."""
    names = list(SPACE_NAMES.values())[-len(space) :]
    axes = zip(window.space_axes, window.pads(space), strict=True)
    return [
        XlaWindow(
            axis,
            names[index],
            length=space[index],
            output=window.output_size(index, space[index]),
            taps=window.sizes[index],
            dilation=window.dilations[index],
            stride=window.strides[index],
            low=low,
            high=high,
        )
        for index, (axis, (low, high)) in enumerate(axes)
    ]


def transposed_slides(window: Window, space: tuple[int, ...]) -> list[XlaWindow]:
    """For each space axis of an input gradient whose result has these sizes."""
    forward = forward_slides(window, space)
    pads = transposed_pads(window, space, [slide.output for slide in forward])
    return [
        replace(s, length=s.output, output=s.length, stride=1, low=low, high=high, base=s.stride)
        for s, (low, high) in zip(forward, pads, strict=True)
    ]


def starting_cut(slide: XlaWindow, count: int, pool_stride: int = 1) -> Cut:
    """The cut of a whole input. The output's pieces are a multiple of the next pool's stride."""
    piece = _piece(slide, count, divide_up(slide.padded, count), slide.stride * pool_stride)
    if slide.base == 1:
        return Cut(slide, count, piece, 0, slide.halo, front=slide.low)
    return Cut(slide, count, piece, *slide.reach)


def continuing_cut(slide: XlaWindow, count: int, incoming: int) -> Cut:
    """The cut of an input in pieces. XLA forgets that the new ones must cover its length."""
    covering = divide_up(max(slide.length, slide.padded - slide.halo), count)
    piece = _piece(slide, count, max(covering, *slide.reach, slide.halo - slide.low), slide.stride)
    if slide.base == 1 and incoming > piece and incoming % slide.stride == 0:
        piece = incoming
    return Cut(slide, count, piece, *slide.reach)


def pool_cut(slide: XlaWindow, count: int, incoming: int) -> Cut:
    """The nearest multiple of the stride below the incoming piece that is enough, or else above."""
    below = incoming - incoming % slide.stride
    piece = _piece(slide, count, max(below, divide_up(slide.length, count)), slide.stride)
    return Cut(slide, count, piece, *slide.reach)


def filter_gradient_cut(slide: XlaWindow, count: int, gradient_piece: int) -> Cut:
    """The input's pieces, which lie under the gradient's."""
    least = max(gradient_piece * slide.stride, divide_up(slide.length, count), *slide.reach)
    return Cut(slide, count, _piece(slide, count, least, slide.stride), *slide.reach)


def _piece(slide: XlaWindow, count: int, least: int, multiple: int) -> int:
    """The shortest piece of at least `least` cells that leaves room for the whole output."""
    for_output = divide_up(divide_up(slide.output, count), slide.base) * slide.stride
    return divide_up(max(for_output, least), multiple) * multiple


def divide_up(total: int, parts: int) -> int:
    return -(-total // parts)
