"""Selection, casts, sums of several tensors and biases; and how elementwise ops are padded."""

import functools
from typing import Any

import numpy as np

from ...graph import DType, Shape, TensorType
from ..core import (
    AbstractValue,
    Array,
    NodeContext,
    OpContext,
    SymbolicShape,
    Trait,
    evaluates,
    infers,
)
from ..core.arrays import reshaped
from ..core.broadcasting import BROADCASTING, broadcasts
from ..core.dims import merge, merge_dim
from ..core.numerics import along, cast, widened
from ..nn import activations  # noqa: F401  They fill BROADCASTING.
from ..padding import Buffer, Dimension, PadContext, pads
from ..padding.layout import compact
from ..padding.masks import align, align_all, broadcast, mask
from ..state.padded_lists import summed_lists
from . import arithmetic, special  # noqa: F401  They fill BROADCASTING.

_SAFE_PADDING = dict.fromkeys(
    ("Div", "FloorDiv", "FloorMod", "Mod", "TruncateDiv", "TruncateMod", "Pow"), 1
)
"""What to pad the second operand with, for the ops that fail on some integers, such as 0."""


@broadcasts("SelectV2", traits=Trait.EXACT)
def select(op: OpContext, condition: Array, x: Array, y: Array) -> Array:
    return op.xp.where(condition, x, y)


@evaluates("Select")
def select_rows(op: OpContext, condition: Array, x: Array, y: Array) -> Array:
    """The first `Select` does not broadcast, but a vector condition picks whole rows."""
    if x.shape != y.shape or condition.shape not in (x.shape, x.shape[:1], ()):
        shapes = ", ".join(str(list(value.shape)) for value in (condition, x, y))
        raise op.error(f"the shapes {shapes} do not fit; only SelectV2 broadcasts")
    return op.xp.where(along(condition, 0, x.ndim) if condition.ndim == 1 else condition, x, y)


@infers("Select")
def select_rows_shape(
    op: NodeContext, condition: AbstractValue, x: AbstractValue, y: AbstractValue
) -> SymbolicShape:
    shape = merge(op, x.sizes, y.sizes)
    if condition.sizes and len(condition.sizes) > 1:
        return merge(op, shape, condition.sizes)
    if condition.sizes and shape:
        return (merge_dim(op, shape[0], condition.sizes[0]), *shape[1:])
    return shape


@pads("Select")
def pad_select(op: PadContext, condition: Buffer, a: Buffer, b: Buffer) -> Buffer:
    if condition.rank == a.rank:
        condition, a, b = align_all(op, [condition, a, b])
    elif condition.rank:
        condition, a, b = align(op, (condition, 0), (a, 0), (b, 0))
    a, b = align_all(op, [a, b])
    return op.apply(a.dims, condition, a, b)


@broadcasts("ClipByValue", traits=Trait.EXACT)
def clip_by_value(op: OpContext, x: Array, low: Array, high: Array) -> Array:
    return op.xp.maximum(op.xp.minimum(x, high), low)


@broadcasts("Bucketize")
def bucketize(op: OpContext, x: Array) -> Array:
    boundaries = np.array(op.attr("boundaries"), np.float32)
    return op.xp.sum(~(x[..., None] < boundaries), axis=-1, dtype=np.int32)


@broadcasts("Cast", traits=Trait.EXACT)
def convert(op: OpContext, x: Array) -> Array:
    source, target = op.attr("SrcT"), op.output_dtype()
    if DType.STRING in (source, target) and source != target:
        raise op.error(f"{source} cannot be cast to {target}")
    if source.is_floating and target.is_floating and target.numpy.itemsize < x.dtype.itemsize:
        op.choice("Truncate", False)
    if x.dtype.kind == "c" and target.numpy.kind != "c":
        x = op.xp.real(x)
    return cast(x, target.numpy)


@evaluates("Bitcast")
def bitcast(op: OpContext, x: Array) -> Array:
    dtype = op.output_dtype().numpy
    shape = bitcast_shape(op, AbstractValue(TensorType(None, x.shape)))
    flat = x.reshape(-1) if op.compiled else np.ascontiguousarray(x).reshape(-1)
    return reshaped(flat.view(dtype), shape)


@infers("Bitcast")
def bitcast_shape(op: NodeContext, x: AbstractValue) -> Shape:
    before, after = op.attr("T").numpy.itemsize, op.output_dtype().numpy.itemsize
    if x.shape is None or before == after:
        return x.shape
    if before > after:
        return (*x.shape, before // after)
    if x.shape[-1:] not in ((after // before,), (None,)):
        raise op.error(f"its input's last dimension must be {after // before}")
    return x.shape[:-1]


@evaluates("AddN", "AccumulateNV2", traits=Trait.ELEMENTWISE | Trait.ACCUMULATES, ignores=["shape"])
def add_n(op: OpContext, terms: list[Any]) -> Any:
    if op.attr("T") is DType.VARIANT:
        return functools.reduce(lambda total, term: total.plus(op, term), terms)
    merge(op, *(term.shape for term in terms))
    return functools.reduce(op.xp.add, terms)


@infers("AddN", "AccumulateNV2")
def add_n_shape(op: NodeContext, terms: list[AbstractValue]) -> SymbolicShape:
    return merge(op, *(term.sizes for term in terms))


@pads("AddN", lists=True)
def pad_add_n(op: PadContext, xs: list[Buffer]) -> Buffer:
    if xs[0].dtype is DType.VARIANT:
        return summed_lists(op, xs)
    xs = align_all(op, xs)
    return op.apply(xs[0].dims, xs)


def bias_axis(op: NodeContext) -> int:
    """The axis of a `BiasAdd` or its gradient that the bias runs along: 1 or -1."""
    if op.node.op == "BiasAddV1":
        return -1
    return 1 if op.choice("data_format", "NHWC", "NCHW") == "NCHW" else -1


@evaluates("BiasAdd", "BiasAddV1", traits=Trait.ACCUMULATES)
def bias_add(op: OpContext, x: Array, bias: Array) -> Array:
    axis = bias_axis(op)
    if x.ndim < 2 or bias.shape != (x.shape[axis],):
        raise op.error(f"a bias of shape {list(bias.shape)} does not fit {list(x.shape)}")
    return op.xp.add(x, along(bias, axis, x.ndim))


@infers("BiasAdd", "BiasAddV1")
def bias_add_shape(op: NodeContext, x: AbstractValue, bias: AbstractValue) -> SymbolicShape:
    if not x.sizes or not bias.sizes:
        return x.sizes
    shape, axis = list(x.sizes), bias_axis(op)
    shape[axis] = merge_dim(op, shape[axis], bias.sizes[0])
    return tuple(shape)


@pads("Bitcast")
def pad_bitcast(op: PadContext, x: Buffer) -> Buffer:
    """A wider type takes the last axis away, and a narrower one adds an axis."""
    before, after = x.dtype.numpy.itemsize, op.output_dtype().numpy.itemsize
    if before < after:
        op.require_static(x.dims[-1:], "axis of bytes")
        return op.apply(x.dims[:-1], x)
    return op.apply((*x.dims, *[Dimension.static(before // after)] * (before > after)), x)


@pads("BiasAdd", "BiasAddV1", interleaved=True)
def pad_bias_add(op: PadContext, x: Buffer, bias: Buffer) -> Buffer:
    x, bias = align(op, (x, bias_axis(op) % x.rank), (bias, 0))
    return op.apply(x.dims, x, bias)


@evaluates("BiasAddGrad", traits=Trait.ACCUMULATES)
@widened
def bias_add_grad(op: OpContext, gradient: Array) -> Array:
    kept = bias_axis(op) % gradient.ndim
    return op.xp.sum(gradient, tuple(axis for axis in range(gradient.ndim) if axis != kept))


@infers("BiasAddGrad")
def bias_add_grad_shape(op: NodeContext, gradient: AbstractValue) -> Shape:
    return (gradient.shape[bias_axis(op)] if gradient.shape else None,)


@pads("BiasAddGrad")
def pad_bias_add_grad(op: PadContext, x: Buffer) -> Buffer:
    axis = bias_axis(op) % x.rank
    return op.apply([x.dims[axis]], mask(op, x, set(range(x.rank)) - {axis}, 0))


@pads(*BROADCASTING, interleaved=True)
def pad_elementwise(op: PadContext, *operands: Buffer) -> Buffer:
    first, *others = operands
    if any(x.rank > 1 or x.is_bounded for x in others) or op.node.op in _SAFE_PADDING:
        first = compact(op, first)
    xs, dims = broadcast(op, [first, *others])
    if op.node.op in _SAFE_PADDING and first.dtype.is_integer:
        xs[1] = mask(op, xs[1], xs[1].bounded_axes, _SAFE_PADDING[op.node.op])
    return op.apply(dims, *xs)
