"""Convolutions and their gradients, on pieces."""

from collections.abc import Mapping, Sequence

from ....graph import TensorRef
from ....ops.nn.convolution import INPUT_GRADIENT_OPS
from ...base import Declined
from .candidates import Convolution, read_convolution, require_candidate
from .cutter import Cutter
from .geometry import Cut, XlaWindow, continuing_cut, filter_gradient_cut, starting_cut
from .lookahead import SMALL_CHAIN, nearest_opaque_ops, next_pool
from .pools import pool_strides
from .split import Split, SplitResult


def start(cutter: Cutter) -> SplitResult:
    """Splits a convolution's whole input."""
    convolution = read_convolution(cutter)
    require_candidate(convolution, cutter.options)
    _require_worth_starting(cutter, convolution)
    pool = next_pool(cutter.work.graph, cutter.node)
    strides = pool_strides(Cutter(cutter.work, pool), convolution.window.rank) if pool else {}
    cuts = tuple(starting_cut(s, cutter.count, strides.get(s.axis, 1)) for s in convolution.slides)
    x = cutter.split(
        cutter.node.inputs[convolution.slot],
        convolution.labels,
        {cut.slide.axis: cut.piece for cut in cuts},
        front={cut.slide.axis: cut.front for cut in cuts},
    )
    result = cutter.mask(_convolve(cutter, convolution, x, cuts), 0)
    batch = f"its batch of {convolution.batch} becomes {result.stacked_shape[0]}"
    return SplitResult(result, f"{batch}; {_describe(cuts)}", cuts)


def _require_worth_starting(cutter: Cutter, convolution: Convolution) -> None:
    for slide in convolution.slides:
        if slide.padded < 2 * cutter.count:
            raise Declined(
                f"its padded {slide.name} of {slide.padded} is less than "
                f"2 cells for each of {cutter.count} pieces"
            )
    graph = cutter.work.graph
    if cutter.options.disable_starting_on_small_chains:
        obstacle = nearest_opaque_ops(graph).get(cutter.node.name)
        if obstacle and obstacle.between <= SMALL_CHAIN:
            raise Declined(
                "its chain would be small, and disable_starting_on_small_chains is on: "
                f"'{obstacle.name}' ({graph[obstacle.name].op}) is opaque, and the convolutions "
                f"and matmuls in between number {obstacle.between}, not {SMALL_CHAIN + 1} or more"
            )


def carry_on(cutter: Cutter) -> SplitResult:
    """A convolution whose input comes in pieces."""
    convolution = read_convolution(cutter)
    require_candidate(convolution, cutter.options)
    incoming = cutter.require(convolution.slot)
    convolution.require_own_axes(incoming)
    cuts = tuple(
        continuing_cut(s, cutter.count, incoming.pieces[s.axis]) for s in convolution.slides
    )
    result = _convolve(cutter, convolution, cutter.take(convolution.slot), cuts)
    return SplitResult(result, _describe(cuts, incoming.pieces), cuts)


def _convolve(cutter: Cutter, convolution: Convolution, x: Split, cuts: Sequence[Cut]) -> Split:
    cells = cutter.fit(x, cuts, 0)
    pieces = {**x.pieces, **{cut.slide.axis: cut.output_piece for cut in cuts}}
    shape = cutter.shape(cutter.node.output())
    run = _transposed if cutter.node.op in INPUT_GRADIENT_OPS else _forward
    return Split(run(cutter, convolution, cells, cuts), shape, convolution.labels, x.count, pieces)


def _forward(
    cutter: Cutter,
    convolution: Convolution,
    cells: TensorRef,
    cuts: Sequence[Cut],
    others: Mapping[int, TensorRef] = {},
) -> TensorRef:
    """Runs the node with no padding on the split axes. `SAME` would pad each piece."""
    # A padding wider than the window lets a piece reach outputs that belong to the next.
    kept = {
        cut.slide.axis: range(cut.piece - cut.slide.stride + cut.slide.span)
        for cut in cuts
        if cut.left >= cut.slide.span
    }
    cells, pads = cutter.crop(cells, kept), convolution.other_pads
    edges = tuple(n for axis in range(convolution.window.rank) for n in pads.get(axis, (0, 0)))
    if any(edges) and cutter.has_explicit_padding:
        return cutter.again({0: cells, **others}, padding="EXPLICIT", explicit_paddings=edges)
    return cutter.again_unpadded({0: cutter.pad(cells, pads), **others})


def _transposed(
    cutter: Cutter, convolution: Convolution, cells: TensorRef, cuts: Sequence[Cut]
) -> TensorRef:
    """Produces every cell that a piece touches, and keeps those that are its own."""
    held, sizes = cutter.shape(cells), list(convolution.forward_input)
    sizes[0], kept = held[0], {}
    for axis, (low, high) in convolution.other_pads.items():
        kept[axis] = range(low, low + sizes[axis])
        sizes[axis] += low + high
    for cut in cuts:
        slide = cut.slide
        first = slide.span - 1 - slide.low % slide.base
        kept[slide.axis] = range(first, first + cut.output_piece)
        sizes[slide.axis] = held[slide.axis] * slide.base + slide.span - 1
    input_sizes = cutter.const(sizes, like=cutter.node.inputs[0])
    return cutter.crop(cutter.again_unpadded({0: input_sizes, 2: cells}), kept)


def filter_gradient(cutter: Cutter) -> SplitResult:
    """A filter's gradient, which sums over the batch and so over the pieces, with no join."""
    convolution = read_convolution(cutter)
    x, dy = cutter.find(0), cutter.find(2)
    _require_plain_gradient(cutter, convolution, both_split=bool(x and dy))
    for operand in filter(None, (x, dy)):
        convolution.require_own_axes(operand)
    cuts = tuple(
        filter_gradient_cut(slide, cutter.count, _gradient_piece(slide, x, dy))
        for slide in convolution.slides
    )
    by_axis = {cut.slide.axis: cut for cut in cuts}
    order = (dy or cutter.require(0)).pieces

    def in_pieces(slot: int, pieces: Mapping[int, int]) -> Split:
        if cutter.find(slot):
            return cutter.recut(cutter.take(slot), pieces)
        return cutter.split(cutter.node.inputs[slot], convolution.labels, pieces)

    cells = cutter.fit(in_pieces(0, {axis: by_axis[axis].piece for axis in order}), cuts, 0)
    gradient = cutter.mask(in_pieces(2, {axis: by_axis[axis].output_piece for axis in order}), 0)
    result = _forward(cutter, convolution, cells, cuts, {2: gradient.ref})
    reason = f"{_describe(cuts)}; it sums over the pieces, so it needs no join"
    return SplitResult(result, reason, cuts)


def _require_plain_gradient(cutter: Cutter, convolution: Convolution, both_split: bool) -> None:
    options, slides = cutter.options, convolution.slides
    if not options.enable_propagations_on_window_dilations:
        raise Declined("enable_propagations_on_window_dilations is off")
    if (dilation := max(slide.dilation for slide in slides)) > 1:
        raise Declined(f"its forward convolution is dilated by {dilation}")
    features = convolution.forward_input[convolution.window.feature_axis]
    is_depthwise = cutter.node.op.startswith("Depthwise")
    if (groups := features // (1 if is_depthwise else convolution.filter_shape[-2])) > 1:
        raise Declined(f"its forward convolution has {groups} groups")
    is_trivial = all(slide.stride == 1 for slide in slides)
    if is_trivial and not (both_split or options.enable_propagations_on_trivial_window_dilations):
        raise Declined(
            "its window dilation is 1 and only one operand is split, "
            "and enable_propagations_on_trivial_window_dilations is off"
        )


def _gradient_piece(slide: XlaWindow, x: Split | None, dy: Split | None) -> int:
    """The piece of the gradient that the split operands call for."""
    held = x.pieces[slide.axis] if x else 0
    if dy is None:
        if held % slide.stride:
            raise Declined(f"its stride of {slide.stride} does not divide pieces of {held}")
        return held // slide.stride
    piece = dy.pieces[slide.axis]
    if held > slide.stride * piece:
        raise Declined(
            f"its input's pieces of {held} are longer than its gradient's of {piece} "
            f"at a stride of {slide.stride}"
        )
    return piece


def _describe(cuts: Sequence[Cut], incoming: Mapping[int, int] = {}) -> str:
    sentences = []
    for cut in cuts:
        slide = cut.slide
        before = incoming.get(slide.axis, cut.piece)
        recut = f" (re-cut from {before})" if before != cut.piece else ""
        sentences.append(
            f"the {slide.name} of {slide.length} is in {cut.count} pieces of "
            f"{cut.piece}{recut} with a halo of {cut.left}/{cut.right}, "
            f"which give {cut.count} × {cut.output_piece} outputs for {slide.output}"
        )
    return "; ".join(sentences)
