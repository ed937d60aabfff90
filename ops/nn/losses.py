"""Softmax and the losses built on it."""

import dataclasses

import numpy as np

from ...graph import DType, Shape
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
from ..core.broadcasting import broadcast_shape
from ..core.dims import merge_dim, with_rank
from ..core.numerics import cast, lowest, widen, widened
from ..padding import Buffer, Dimension, PadContext, pads
from ..padding.indices import require_inside
from ..padding.masks import align, align_all, mask


def _shifted(op: OpContext, logits: Array) -> Array:
    """The logits less their largest, so that no exponential overflows."""
    if logits.ndim == 0:
        raise op.error("its logits must have at least one dimension")
    return logits - logits.max(axis=-1, keepdims=True) if logits.size else logits


@evaluates("Softmax", traits=Trait.ACCUMULATES)
@widened
def softmax(op: OpContext, logits: Array) -> Array:
    weights = op.xp.exp(_shifted(op, logits))
    return weights / weights.sum(axis=-1, keepdims=True)


def _log_probabilities(op: OpContext, logits: Array) -> Array:
    shifted = _shifted(op, widen(logits))
    return shifted - op.xp.log(op.xp.sum(op.xp.exp(shifted), axis=-1, keepdims=True))


@evaluates("LogSoftmax", traits=Trait.ACCUMULATES)
def log_softmax(op: OpContext, logits: Array) -> Array:
    return cast(_log_probabilities(op, logits), logits.dtype)


@infers("Softmax", "LogSoftmax")
def softmax_shape(op: NodeContext, logits: AbstractValue) -> SymbolicShape:
    return logits.sizes


@pads("Softmax", "LogSoftmax")
def pad_softmax(op: PadContext, x: Buffer) -> Buffer:
    last = x.rank - 1
    result = op.apply(x.dims, mask(op, x, [last], lowest(x.dtype.numpy)))
    # An empty row is all NaN, but in self-attention there is then no row at all.
    is_square = op.node.op == "Softmax" and x.dims[last] in x.dims[:last]
    return dataclasses.replace(result, weightless=frozenset({last})) if is_square else result


@evaluates("SoftmaxCrossEntropyWithLogits", traits=Trait.ACCUMULATES)
def cross_entropy(op: OpContext, logits: Array, labels: Array) -> list[Array]:
    logits, labels = op.xp.broadcast_arrays(logits, widen(labels))
    with_rank(op, logits.shape, 2)
    logs = _log_probabilities(op, logits)
    loss, gradient = -op.xp.sum(labels * logs, axis=-1), op.xp.exp(logs) - labels
    return [cast(loss, logits.dtype), cast(gradient, logits.dtype)]


@infers("SoftmaxCrossEntropyWithLogits")
def cross_entropy_shape(
    op: NodeContext, logits: AbstractValue, labels: AbstractValue
) -> list[SymbolicShape]:
    shape = with_rank(op, broadcast_shape(op, logits, labels), 2)
    return [shape[:1], shape]


@pads("SoftmaxCrossEntropyWithLogits", "SparseSoftmaxCrossEntropyWithLogits")
def pad_cross_entropy(op: PadContext, logits: Buffer, labels: Buffer) -> list[Buffer]:
    if labels.rank == 1:
        logits, labels = align(op, (logits, 0), (labels, 0))
        labels = mask(op, labels, [0], 0)
    else:
        logits, labels = align_all(op, [logits, labels])
    if (classes := logits.dims[1]).is_bounded:
        # A finite number, since the label 0 times an infinity would be NaN.
        least = -3e4 if logits.dtype is DType.HALF else -1e30
        logits = mask(op, logits, [1], least)
        labels = mask(op, labels, [1], 0) if labels.rank > 1 else _past_padding(op, labels, classes)
    node = op.repeat(logits, labels)
    return [logits.held_in(node.output(0), logits.dims[:1]), logits.held_in(node.output(1))]


@evaluates("SparseSoftmaxCrossEntropyWithLogits", traits=Trait.ACCUMULATES)
def sparse_cross_entropy(op: OpContext, logits: Array, labels: Array) -> list[Array]:
    if logits.ndim != 2 or labels.shape != logits.shape[:1]:
        raise op.error(f"labels {list(labels.shape)} do not fit logits {list(logits.shape)}")
    classes = logits.shape[1]
    op.require((labels >= 0) & (labels < classes), f"a label is outside [0, {classes})")
    chosen = labels[:, None] == np.arange(classes, dtype=labels.dtype)
    logs = _log_probabilities(op, logits)
    loss = -op.xp.sum(op.xp.where(chosen, logs, 0), axis=-1)
    gradient = op.xp.exp(logs) - chosen.astype(logs.dtype)
    return [cast(loss, logits.dtype), cast(gradient, logits.dtype)]


@infers("SparseSoftmaxCrossEntropyWithLogits")
def sparse_cross_entropy_shape(
    op: NodeContext, logits: AbstractValue, labels: AbstractValue
) -> list[Shape]:
    rows, classes = with_rank(op, logits.shape, 2)
    rows = merge_dim(op, rows, *with_rank(op, labels.shape, 1))
    return [(rows,), (rows, classes)]


@evaluates("L2Loss", traits=Trait.ACCUMULATES)
@widened
def l2_loss(op: OpContext, x: Array) -> Array:
    return op.xp.sum(x * x) / 2


@infers("L2Loss")
def l2_loss_shape(op: NodeContext, x: AbstractValue) -> Shape:
    return ()


def _past_padding(op: PadContext, labels: Buffer, classes: Dimension) -> Buffer:
    """A label that names no real class must not name a padded one."""
    size, extent = (
        op.emit.cast(op.emit.scalar(n), labels.dtype) for n in (classes.size, classes.extent)
    )
    is_real = op.emit.op("Less", labels, size)
    require_inside(op, mask(op, op.result(is_real, labels.dims), [0], True).ref, 1, [classes])
    return mask(op, labels.held_in(op.emit.op("SelectV2", is_real, labels, extent)), [0], 0)


@pads("L2Loss")
def pad_l2_loss(op: PadContext, x: Buffer) -> Buffer:
    return op.apply((), mask(op, x, x.bounded_axes, 0))
