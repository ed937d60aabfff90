"""Ops that fail the run when a tensor is not as the graph's author expected."""

import re

from ...graph import ShapeAttr
from ...graph.tensors import format_shape
from ..core import (
    AbstractValue,
    Array,
    NodeContext,
    OpContext,
    SymbolicShape,
    Trait,
    dims,
    evaluates,
    infers,
)
from ..padding import Buffer, Dimension, PadContext, pads
from ..padding.masks import fit, mask
from ..sizes.symbolic import equal

_SPARE_SPACES = re.compile(r" +(?=[ ,.;])")


@evaluates("Assert", traits=Trait.UNCHECKED)
def assert_(op: OpContext, condition: Array, data: list[Array]) -> list[Array]:
    count = op.attr("summarize")
    words, values = [], []
    for item in data:
        shown = item.reshape(-1)[: count if count >= 0 else None]
        if item.dtype.kind == "O":
            words += [_escaped(text.decode(errors="replace")) for text in shown]
        else:
            words.append("{}")
            values.append(shown if item.ndim else item)
    fault = _SPARE_SPACES.sub("", " ".join(["the assertion failed:", *words]))
    op.require(condition, fault.rstrip(":. "), *values)
    return []


@pads("Assert")
def pad_assert(op: PadContext, condition: Buffer, data: list[Buffer]) -> list[Buffer]:
    """Leaves the bounded tensors out of the message, since their padding would mislead."""
    shown = [x for x in data if not x.is_bounded]
    op.repeat(condition, shown or [condition])
    return []


@evaluates("CheckNumerics", "CheckNumericsV2", traits=Trait.UNCHECKED)
def check_numerics(op: OpContext, x: Array) -> Array:
    fault = f"its input holds NaN or infinity ({_escaped(op.attr('message'))})"
    op.require(op.xp.isfinite(x).all(), fault)
    return x


@infers("CheckNumerics", "CheckNumericsV2")
def check_numerics_shape(op: NodeContext, x: AbstractValue) -> AbstractValue:
    return x


@pads("CheckNumerics", "CheckNumericsV2")
def pad_check_numerics(op: PadContext, x: Buffer) -> Buffer:
    return op.apply(x.dims, mask(op, x, x.bounded_axes, 0))


@evaluates("EnsureShape")
def ensure_shape(op: OpContext, x: Array) -> Array:
    expected = op.attr("shape").shape
    if not dims.compatible(x.shape, expected):
        raise op.error(f"it expects shape {format_shape(expected)}, not {format_shape(x.shape)}")
    return x


@infers("EnsureShape")
def ensured_shape(op: NodeContext, x: AbstractValue) -> AbstractValue | SymbolicShape:
    shape = dims.merge(op, x.sizes, op.attr("shape").shape)
    return x if shape == x.sizes else shape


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


def _escaped(text: str) -> str:
    """The graph's own text, made safe to use in a format string."""
    return text.replace("{", "{{").replace("}", "}}")
