"""Pools and the gradient of a maximum pool, on pieces."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass

from ....graph import JitscopeError, TensorRef
from ....ops import NodeContext
from ....ops.core.windows import WINDOW_OPS, Window, read_window, window_of
from ....ops.math.reductions import identity
from ...base import Declined
from .cutter import Cutter
from .geometry import Cut, XlaWindow, forward_slides, pool_cut
from .split import Split, SplitResult

POOL_OPS = frozenset({"MaxPool", "MaxPoolV2", "MaxPool3D", "AvgPool", "AvgPool3D"})
POOL_OF_GRADIENT = {
    "MaxPoolGrad": "MaxPool",
    "MaxPoolGradV2": "MaxPoolV2",
    "MaxPool3DGrad": "MaxPool3D",
}


@dataclass(frozen=True)
class _Pool:
    cuts: tuple[Cut, ...]
    others: tuple[XlaWindow, ...]
    """Along the axes that stay whole."""
    fill: float

    @property
    def output_pieces(self) -> dict[int, int]:
        return {cut.slide.axis: cut.output_piece for cut in self.cuts}


def pool_strides(cutter: Cutter, rank: int) -> Mapping[int, int]:
    """By axis; empty if the pool has another rank."""
    try:
        window = _window(cutter)
    except Declined:
        return {}
    return dict(zip(window.space_axes, window.strides, strict=True)) if window.rank == rank else {}


def pool(cutter: Cutter) -> SplitResult:
    plan, shape = _plan(cutter), cutter.shape(cutter.node.output())
    x = cutter.take(0)
    pooled = cutter.again_unpadded({0: _cells(cutter, x, plan)})
    result = Split(pooled, shape, x.labels, x.count, plan.output_pieces)
    return SplitResult(result, _describe(plan.cuts), plan.cuts)


def max_pool_gradient(cutter: Cutter) -> SplitResult:
    node, plan = cutter.node, _plan(cutter)
    _require_matching_gradient(cutter, plan)
    x = cutter.take(0)
    cells = _cells(cutter, x, plan)
    gradient = cutter.mask(cutter.recut(cutter.take(2), plan.output_pieces), 0)
    # The forward result is computed again, since its junk would not match the masked input.
    attrs = {name: node.get(name) for name in ("ksize", "strides", "data_format") if node.get(name)}
    pooled = cutter.op(POOL_OF_GRADIENT[node.op], cells, *node.inputs[3:], padding="VALID", **attrs)
    routed = cutter.again_unpadded({0: cells, 1: pooled, 2: gradient.ref})
    with cutter.card("return", "halo return"):
        routed = cutter.crop(routed, {s.axis: range(s.low, s.low + s.length) for s in plan.others})
        for cut in plan.cuts:
            routed = _return_halo(cutter, routed, x, cut)
    return SplitResult(x.replace(ref=routed, junk=None), _describe(plan.cuts), plan.cuts)


def _return_halo(cutter: Cutter, routed: TensorRef, x: Split, cut: Cut) -> TensorRef:
    """Adds what fell on borrowed cells to the head of the piece that lent them."""
    if not cut.right:
        return routed
    axis = cut.slide.axis
    halos = cutter.crop(routed, {axis: range(cut.piece, cut.piece + cut.right)})
    heads = cutter.pad(cutter.shift(halos, x, axis, 1, 0), {axis: (0, cut.piece - cut.right)})
    return cutter.op("AddV2", cutter.crop(routed, {axis: range(cut.piece)}), heads)


def _cells(cutter: Cutter, x: Split, plan: _Pool) -> TensorRef:
    """The other axes get a pad of their own, since XLA compiles no pool with `EXPLICIT`."""
    margins = {slide.axis: (slide.low, slide.high) for slide in plan.others}
    return cutter.pad(cutter.fit(x, plan.cuts, plan.fill), margins, plan.fill)


def _window(cutter: Cutter) -> Window:
    node = cutter.node
    try:
        if node.op in WINDOW_OPS:
            return window_of(node)
        if node.op in ("MaxPoolV2", "MaxPoolGradV2"):
            sizes, strides = (cutter.value(slot).tolist() for slot in (-2, -1))
            return read_window(NodeContext(node), 2, strides, sizes)
    except JitscopeError:
        pass
    raise Declined("its window does not lie on the space axes alone")


def _plan(cutter: Cutter) -> _Pool:
    x, window = cutter.require(0), _window(cutter)
    if x.batch != window.batch_axis or window.feature_axis in x.pieces:
        raise Declined("a transpose has moved the batch or a split axis out of its place")
    slides = {slide.axis: slide for slide in forward_slides(window, window.space(x.shape))}
    is_average = cutter.node.op.startswith("Avg")
    if is_average and any(slide.low or slide.high for slide in slides.values()):
        raise Declined("it pads, and an average must not count the padding")
    for axis, piece in x.pieces.items():
        slide = slides[axis]
        if slide.low or slide.high > slide.taps:
            raise Declined(
                f"it pads the {slide.name} by {slide.low}/{slide.high}, "
                f"and only 0/{slide.taps} or less keeps its windows in step with the pieces"
            )
        if piece < slide.taps:
            raise Declined(f"its window of {slide.taps} is longer than a piece of {piece}")
    return _Pool(
        tuple(pool_cut(slides[axis], x.count, piece) for axis, piece in x.pieces.items()),
        tuple(slide for axis, slide in slides.items() if axis not in x.pieces),
        0 if is_average else identity("Max", cutter.dtype(x.ref).numpy).item(),
    )


def _require_matching_gradient(cutter: Cutter, plan: _Pool) -> None:
    x, dy = cutter.require(0), cutter.require(2)
    if not cutter.dtype(x.ref).is_floating:
        raise Declined("its input is not of a floating-point type")
    if (x.batch, x.pieces.keys()) != (dy.batch, dy.pieces.keys()):
        raise Declined("its input and its gradient are split on different axes")
    for cut in plan.cuts:
        slide = cut.slide
        piece, found = x.pieces[slide.axis], dy.pieces[slide.axis]
        if piece != cut.piece:
            raise Declined(f"its stride of {slide.stride} needs pieces of {cut.piece}, not {piece}")
        if found not in (cut.output_piece, (piece + slide.high) // slide.stride):
            raise Declined(f"its gradient comes in pieces of {found}, not {cut.output_piece}")


def _describe(cuts: Sequence[Cut]) -> str:
    return "; ".join(
        f"pieces of {cut.piece} along the {cut.slide.name}, "
        f"with a halo of {cut.right}, give {cut.output_piece} outputs each"
        for cut in cuts
    )
