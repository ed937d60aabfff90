"""Ops that combine the cells along an axis, so its padding must first be made neutral."""

from collections.abc import Sequence
from typing import Any

from ....graph import DType, TensorRef
from ..buffers import ONE, Buffer, Dimension, replaced
from ..cells import align, align_all, along, highest, lowest, mask
from ..context import PadContext, pads
from ..polynomials import product
from ..sizes import less, maximum

_NEUTRAL: dict[str, Any] = {
    "Sum": 0,
    "EuclideanNorm": 0,
    "Cumsum": 0,
    "Any": False,
    "Prod": 1,
    "Cumprod": 1,
    "All": True,
    "Max": lowest,
    "ArgMax": lowest,
    "CumulativeLogsumexp": lowest,
    "Min": highest,
    "ArgMin": highest,
}


def _neutral(op: PadContext, x: Buffer, axes: Sequence[int]) -> Buffer:
    fill = _NEUTRAL[op.node.op]
    return mask(op, x, axes, fill(x.dtype) if callable(fill) else fill)


def _reduced(x: Buffer, axes: Sequence[int], keep: bool) -> list[Dimension]:
    dims = [ONE if axis in axes else dim for axis, dim in enumerate(x.dims)]
    return [dim for axis, dim in enumerate(dims) if keep or axis not in axes]


@pads("Sum", "Prod", "Max", "Min", "All", "Any", "EuclideanNorm")
def pad_reduction(op: PadContext, x: Buffer, axes: Buffer) -> Buffer:
    over = op.axes(axes, x.rank)
    return op.apply(_reduced(x, over, op.attr("keep_dims")), _neutral(op, x, over), axes)


@pads("Mean")
def pad_mean(op: PadContext, x: Buffer, axes: Buffer) -> Buffer:
    over, keep = op.axes(axes, x.rank), op.attr("keep_dims")
    if set(over).isdisjoint(x.bounded_axes):
        return op.apply(_reduced(x, over, keep), x, axes)
    return x.held_in(mean(op, x, over, keep), _reduced(x, over, keep))


def mean(op: PadContext, x: Buffer, axes: Sequence[int], keep: bool) -> TensorRef:
    """Of the real cells. Like the plain op, it sums narrow types in a wider one."""
    emit = op.emit
    wide = DType.FLOAT if x.dtype in (DType.HALF, DType.BFLOAT16) else x.dtype
    count = product(x.dims[axis].size for axis in set(axes))
    if x.dtype.is_integer:
        wide, count = DType.INT64, maximum(count, 1)
    cells = emit.cast(mask(op, x, axes, 0).ref, wide)
    total = emit.op("Sum", cells, emit.vector(sorted(set(axes))), keep_dims=keep)
    divide = "TruncateDiv" if x.dtype.is_integer else "RealDiv"
    return emit.cast(emit.op(divide, total, emit.cast(emit.scalar(count), wide)), x.dtype)


@pads("ArgMax", "ArgMin")
def pad_arg_reduction(op: PadContext, x: Buffer, axis: Buffer) -> Buffer:
    over = op.axis(axis, x.rank)
    op.require([less(0, x.dims[over].size)], f"its axis {over} is empty")
    if x.dtype is DType.BOOL:
        x = op.result(op.emit.cast(x.ref, DType.INT32), x.dims)
    return op.apply(replaced(x.dims, over), _neutral(op, x, [over]), axis)


@pads("Cumsum", "Cumprod", "CumulativeLogsumexp")
def pad_scan(op: PadContext, x: Buffer, axis: Buffer) -> Buffer:
    behind = op.axes(axis, x.rank) if op.attr("reverse") else []
    return op.apply(x.dims, _neutral(op, x, behind), axis)


@pads("L2Loss")
def pad_l2_loss(op: PadContext, x: Buffer) -> Buffer:
    return op.apply((), mask(op, x, x.bounded_axes, 0))


@pads("Softmax", "LogSoftmax")
def pad_softmax(op: PadContext, x: Buffer) -> Buffer:
    return op.apply(x.dims, mask(op, x, [x.rank - 1], lowest(x.dtype)))


@pads("SoftmaxCrossEntropyWithLogits", "SparseSoftmaxCrossEntropyWithLogits")
def pad_cross_entropy(op: PadContext, logits: Buffer, labels: Buffer) -> list[Buffer]:
    if labels.rank == 1:
        logits, labels = align(op, (logits, 0), (labels, 0))
        labels = mask(op, labels, [0], 0)
    else:
        logits, labels = align_all(op, [logits, labels])
    op.require_static(logits.dims[1:], "number of classes")
    node = op.repeat(logits, labels)
    return [logits.held_in(node.output(0), logits.dims[:1]), logits.held_in(node.output(1))]


@pads("LRN")
def pad_local_response(op: PadContext, x: Buffer) -> Buffer:
    return op.apply(x.dims, mask(op, x, [x.rank - 1], 0))


@pads("FusedBatchNorm", "FusedBatchNormV2", "FusedBatchNormV3")
def pad_batch_norm(op: PadContext, x: Buffer, *vectors: Buffer) -> list[Buffer]:
    feature = op.attr("data_format").index("C")
    features = [x.dims[feature]]
    op.require_static([*features, *(dim for v in vectors for dim in v.dims)], "feature axis")
    if op.attr("is_training"):
        y, *statistics = _batch_statistics(op, x, feature, *vectors)
    else:
        node = op.repeat(x, *vectors)
        y, *statistics = map(node.output, range(6))
    count = 6 if op.node.op == "FusedBatchNormV3" else 5
    return [x.held_in(y), *(op.result(ref, features) for ref in statistics[: count - 1])]


def _batch_statistics(
    op: PadContext, x: Buffer, feature: int, scale: Buffer, offset: Buffer, *running: Buffer
) -> list[TensorRef]:
    """The outputs of a batch norm in training, from the real cells only."""
    emit, dtype = op.emit, scale.dtype
    axes = [axis for axis in range(x.rank) if axis != feature]

    def spread(vector: TensorRef) -> TensorRef:
        return along(op, vector, feature, x.rank)

    wide = op.result(emit.cast(x.ref, dtype), x.dims)
    centre = mean(op, wide, axes, keep=False)
    centred = emit.op("Sub", wide, spread(centre))
    variance = mean(op, wide.held_in(emit.op("Square", centred)), axes, keep=False)
    gain = emit.op("Mul", scale, emit.op("Rsqrt", emit.op("AddV2", variance, op.attr("epsilon"))))
    y = emit.op("AddV2", emit.op("Mul", centred, spread(gain)), spread(offset.ref))
    count = product(x.dims[axis].size for axis in axes)
    counts = (emit.cast(emit.scalar(maximum(n, 1)), dtype) for n in (count, count - 1))
    reported = [centre, emit.op("Mul", variance, emit.op("RealDiv", *counts))]
    if (weight := op.attr("exponential_avg_factor")) != 1:
        reported = [
            emit.op("AddV2", emit.op("Mul", new, weight), emit.op("Mul", old, 1 - weight))
            for new, old in zip(reported, running, strict=True)
        ]
    return [emit.cast(y, x.dtype), *reported, centre, variance, variance]
