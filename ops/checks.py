"""Ops that fail the run when a tensor is not as the graph's author expected."""

import re

from ..graph import Shape
from ..graph.tensors import format_shape
from . import dims
from .context import Array, Known, NodeContext, OpContext
from .registry import evaluates, infers

_SPARE_SPACES = re.compile(r" +(?=[ ,.;])")


@evaluates("Assert")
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


@evaluates("CheckNumerics", "CheckNumericsV2")
def check_numerics(op: OpContext, x: Array) -> Array:
    fault = f"its input holds NaN or infinity ({_escaped(op.attr('message'))})"
    op.require(op.xp.isfinite(x).all(), fault)
    return x


@infers("CheckNumerics", "CheckNumericsV2")
def check_numerics_shape(op: NodeContext, x: Known) -> Known:
    return x


@evaluates("EnsureShape")
def ensure_shape(op: OpContext, x: Array) -> Array:
    expected = op.attr("shape").shape
    if not dims.compatible(x.shape, expected):
        raise op.error(f"it expects shape {format_shape(expected)}, not {format_shape(x.shape)}")
    return x


@infers("EnsureShape")
def ensured_shape(op: NodeContext, x: Known) -> Known | Shape:
    shape = dims.merge(op, x.shape, op.attr("shape").shape)
    return x if shape == x.shape else shape


def _escaped(text: str) -> str:
    """The graph's own text, made safe to use in a format string."""
    return text.replace("{", "{{").replace("}", "}}")
