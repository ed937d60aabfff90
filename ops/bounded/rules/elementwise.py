"""Ops that work cell by cell, and so only carry sizes along."""

from ....graph import ShapeAttr
from ...constants import IDENTITY_LIST_OPS, IDENTITY_OPS
from ...elementwise import BROADCASTING, bias_axis
from ..buffers import Buffer, Dimension
from ..cells import align, align_all, broadcast, fit, mask
from ..context import PadContext, pads
from ..layout import compact
from ..sizes import equal

_SAFE_PADDING = dict.fromkeys(
    ("Div", "FloorDiv", "FloorMod", "Mod", "TruncateDiv", "TruncateMod", "Pow"), 1
)
"""On integers these fail for some second operands, such as the zeros in padding."""


@pads(*BROADCASTING, interleaved=True)
def pad_elementwise(op: PadContext, *operands: Buffer) -> Buffer:
    first, *others = operands
    if any(x.rank > 1 or x.is_bounded for x in others) or op.node.op in _SAFE_PADDING:
        first = compact(op, first)
    xs, dims = broadcast(op, [first, *others])
    if op.node.op in _SAFE_PADDING and first.dtype.is_integer:
        xs[1] = mask(op, xs[1], xs[1].bounded_axes, _SAFE_PADDING[op.node.op])
    return op.apply(dims, *xs)


@pads(*IDENTITY_OPS, "ZerosLike", "OnesLike", interleaved=True)
def pad_identity(op: PadContext, x: Buffer) -> Buffer:
    return op.apply(x.dims, x)


@pads(*IDENTITY_LIST_OPS)
def pad_identities(op: PadContext, xs: list[Buffer]) -> list[Buffer]:
    node = op.repeat(xs)
    return [x.renamed(node.output(port)) for port, x in enumerate(xs)]


@pads("AddN")
def pad_add_n(op: PadContext, xs: list[Buffer]) -> Buffer:
    xs = align_all(op, xs)
    return op.apply(xs[0].dims, xs)


@pads("Select")
def pad_select(op: PadContext, condition: Buffer, a: Buffer, b: Buffer) -> Buffer:
    if condition.rank == a.rank:
        condition, a, b = align_all(op, [condition, a, b])
    elif condition.rank:
        condition, a, b = align(op, (condition, 0), (a, 0), (b, 0))
    a, b = align_all(op, [a, b])
    return op.apply(a.dims, condition, a, b)


@pads("BiasAdd", "BiasAddV1", interleaved=True)
def pad_bias_add(op: PadContext, x: Buffer, bias: Buffer) -> Buffer:
    x, bias = align(op, (x, bias_axis(op) % x.rank), (bias, 0))
    return op.apply(x.dims, x, bias)


@pads("BiasAddGrad")
def pad_bias_add_grad(op: PadContext, x: Buffer) -> Buffer:
    axis = bias_axis(op) % x.rank
    return op.apply([x.dims[axis]], mask(op, x, set(range(x.rank)) - {axis}, 0))


@pads("CheckNumerics", "CheckNumericsV2")
def pad_check_numerics(op: PadContext, x: Buffer) -> Buffer:
    return op.apply(x.dims, mask(op, x, x.bounded_axes, 0))


@pads("EnsureShape")
def pad_ensure_shape(op: PadContext, x: Buffer) -> Buffer:
    expected = op.attr("shape").shape
    if expected is not None and len(expected) == x.rank:
        pairs = list(zip(x.dims, expected, strict=True))
        for axis, (dim, size) in enumerate(pairs):
            if size is not None:
                fault = f"it expects {size} along axis {axis}, not {{}}"
                op.require([equal(dim.size, size)], fault, dim.size)
        x = fit(op, x, [dim if size is None else Dimension.static(size) for dim, size in pairs])
    return op.apply(x.dims, x, shape=ShapeAttr(expected))
