"""Batch normalisation and local response normalisation."""

import functools
import math
from collections.abc import Sequence

import numpy as np

from ...graph import Shape, TensorRef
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
from ..core.dims import merge_dim, with_rank
from ..core.numerics import along, cast, widen, widened
from ..core.terms import Term
from ..math.reductions import mean_of_real
from ..padding import Buffer, Dimension, PadContext, masks, pads
from ..padding.masks import mask
from ..sizes.polynomials import product
from ..sizes.symbolic import maximum

BATCH_NORM_OPS = ("FusedBatchNorm", "FusedBatchNormV2", "FusedBatchNormV3")
_BATCH_NORM_GRADS = ("FusedBatchNormGrad", "FusedBatchNormGradV2", "FusedBatchNormGradV3")


def feature_axis(op: NodeContext) -> int:
    """A batch normalisation's feature axis: 1 or -1."""
    return 1 if op.choice("data_format", "NHWC", "NCHW", "NDHWC", "NCDHW")[1] == "C" else -1


def _other_axes(op: OpContext, x: Array, *vectors: Array) -> tuple[int, ...]:
    """The axes that statistics are taken over. Each of `vectors` must have one entry a feature."""
    if x.ndim not in (4, 5):
        raise op.error(f"its input {list(x.shape)} must have 4 or 5 dimensions")
    kept = feature_axis(op) % x.ndim
    for vector in vectors:
        if vector.shape != (x.shape[kept],):
            raise op.error(f"an operand {list(vector.shape)} does not fit {x.shape[kept]} features")
    return tuple(axis for axis in range(x.ndim) if axis != kept)


@evaluates(*BATCH_NORM_OPS, traits=Trait.ACCUMULATES)
def batch_norm(
    op: OpContext, x: Array, scale: Array, offset: Array, mean: Array, variance: Array
) -> list[Array]:
    """Returns the result, the running statistics, and the statistics that the gradient needs."""
    training = op.attr("is_training")
    axes = _other_axes(op, x, scale, offset, *(() if training else (mean, variance)))
    per_feature = functools.partial(along, axis=feature_axis(op), rank=x.ndim)
    wide, running = widen(x), [mean, variance]
    if training:
        count = math.prod(x.shape[axis] for axis in axes)
        mean = op.xp.sum(wide, axes) / count
        variance = op.xp.sum(op.xp.square(wide - per_feature(mean)), axes) / count
        running = _updated(op, running, [mean, variance * (count / max(count - 1, 1))])
    factor = scale / op.xp.sqrt(variance + op.attr("epsilon"))
    y = (wide - per_feature(mean)) * per_feature(factor) + per_feature(offset)
    spare = [np.zeros((), scale.dtype)] if op.node.op == "FusedBatchNormV3" else []
    return [cast(y, x.dtype), *running, mean, variance, *spare]


def _updated(op: OpContext, running: list[Array], batch: list[Array]) -> list[Array]:
    weight = op.attr("exponential_avg_factor")
    if weight == 1:
        return batch
    return [(1 - weight) * old + weight * new for old, new in zip(running, batch, strict=True)]


def _feature_shape(op: NodeContext, x: AbstractValue, scale: AbstractValue) -> Shape:
    features = x.shape[feature_axis(op)] if x.shape else None
    return (merge_dim(op, features, *with_rank(op, scale.shape, 1)),)


@infers(*BATCH_NORM_OPS)
def batch_norm_shape(
    op: NodeContext, x: AbstractValue, scale: AbstractValue, *_: AbstractValue
) -> list[SymbolicShape]:
    spare = [()] if op.node.op == "FusedBatchNormV3" else []
    return [x.sizes, *[_feature_shape(op, x, scale)] * 4, *spare]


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


def _spread(op: PadContext, vector: TensorRef, x: Buffer) -> TensorRef:
    return masks.along(op, vector, feature_axis(op) % x.rank, x.rank)


def _moments(op: PadContext, x: Buffer, axes: Sequence[int]) -> tuple[TensorRef, TensorRef]:
    """The mean and the variance of the real cells. The gradient shares them with its op."""

    def make() -> tuple[TensorRef, TensorRef]:
        centre = mean_of_real(op, x, axes, keep=False)
        squares = op.emit.op("SquaredDifference", x, _spread(op, centre, x))
        return centre, mean_of_real(op, x.held_in(squares), axes, keep=False)

    return op.emit.once(("moments", x, *axes), make)


def _batch_statistics(
    op: PadContext, x: Buffer, feature: int, scale: Buffer, offset: Buffer, *running: Buffer
) -> list[TensorRef]:
    """The outputs of a batch norm in training, from the real cells only."""
    emit, dtype = op.emit, scale.dtype
    axes = [axis for axis in range(x.rank) if axis != feature]
    wide = op.result(emit.cast(x.ref, dtype), x.dims)
    centre, variance = _moments(op, wide, axes)
    centred = emit.op("Sub", wide, _spread(op, centre, x))
    gain = emit.op("Mul", scale, emit.op("Rsqrt", emit.op("AddV2", variance, op.attr("epsilon"))))
    y = emit.op("AddV2", emit.op("Mul", centred, _spread(op, gain, x)), _spread(op, offset.ref, x))
    count = product(x.dims[axis].size for axis in axes)
    counts = (emit.cast(emit.scalar(maximum(n, 1)), dtype) for n in (count, count - 1))
    reported = [centre, emit.op("Mul", variance, emit.op("RealDiv", *counts))]
    if (weight := op.attr("exponential_avg_factor")) != 1:
        reported = [
            emit.op("AddV2", emit.op("Mul", new, weight), emit.op("Mul", old, 1 - weight))
            for new, old in zip(reported, running, strict=True)
        ]
    return [emit.cast(y, x.dtype), *reported, centre, variance, variance]


@evaluates(*_BATCH_NORM_GRADS, traits=Trait.ACCUMULATES)
def batch_norm_grad(
    op: OpContext, gradient: Array, x: Array, scale: Array, mean: Array, variance: Array, *_: Array
) -> list[Array]:
    axes = _other_axes(op, x, scale, mean, variance)
    per_feature = functools.partial(along, axis=feature_axis(op), rank=x.ndim)
    inverse = 1 / op.xp.sqrt(variance + op.attr("epsilon"))
    gradient, normal = widen(gradient), (widen(x) - per_feature(mean)) * per_feature(inverse)
    to_scale, to_offset = op.xp.sum(gradient * normal, axes), op.xp.sum(gradient, axes)
    if op.attr("is_training"):
        count = math.prod(x.shape[axis] for axis in axes)
        gradient = gradient - (per_feature(to_offset) + normal * per_feature(to_scale)) / count
    unused = np.zeros(0, scale.dtype)
    to_x = cast(gradient * per_feature(scale * inverse), x.dtype)
    return [to_x, to_scale, to_offset, unused, unused]


@infers(*_BATCH_NORM_GRADS)
def batch_norm_grad_shape(
    op: NodeContext,
    gradient: AbstractValue,
    x: AbstractValue,
    scale: AbstractValue,
    *_: AbstractValue,
) -> list[Shape]:
    features = _feature_shape(op, x, scale)
    return [x.shape, features, features, (0,), (0,)]


@pads(*_BATCH_NORM_GRADS)
def pad_batch_norm_grad(
    op: PadContext, gradient: Buffer, x: Buffer, scale: Buffer, *saved: Buffer
) -> list[Buffer]:
    """In training it takes the statistics anew, since what a kernel saves is up to the device."""
    emit, feature, dtype = op.emit, feature_axis(op) % x.rank, x.dtype
    op.require_static([x.dims[feature]], "feature axis")
    axes = [axis for axis in range(x.rank) if axis != feature]
    gradient, x = (
        op.result(emit.cast(item.ref, scale.dtype), item.dims)
        for item in masks.align_all(op, [gradient, x])
    )

    def term(ref: TensorRef) -> Term:
        return Term(emit.build, ref)

    def summed(cells: Term) -> TensorRef:
        return emit.op("Sum", mask(op, x.held_in(cells.ref), axes, 0), emit.vector(axes))

    def spread(vector: TensorRef) -> Term:
        return term(_spread(op, vector, x))

    is_training = op.attr("is_training")
    centre, variance = _moments(op, x, axes) if is_training else (saved[0].ref, saved[1].ref)
    inverse = (spread(variance) + op.attr("epsilon")).apply("Rsqrt")
    normal, to_x = (term(x.ref) - spread(centre)) * inverse, term(gradient.ref)
    to_scale, to_offset = summed(to_x * normal), summed(to_x)
    if is_training:
        count = emit.scalar(product(x.dims[axis].size for axis in axes))
        shared = spread(to_offset) + normal * spread(to_scale)
        to_x = to_x - shared / term(emit.cast(count, scale.dtype))
    to_x = to_x * spread(scale.ref) * inverse
    unused = op.result(emit.build.const([], scale.dtype), [Dimension.static(0)])
    vectors = (op.result(ref, scale.dims) for ref in (to_scale, to_offset))
    return [op.result(emit.cast(to_x.ref, dtype), x.dims), *vectors, unused, unused]


@evaluates("BatchNormWithGlobalNormalization", traits=Trait.ACCUMULATES)
@widened
def global_batch_norm(
    op: OpContext, x: Array, mean: Array, variance: Array, offset: Array, scale: Array
) -> Array:
    factor = 1 / op.xp.sqrt(variance + op.attr("variance_epsilon"))
    if op.attr("scale_after_normalization"):
        factor = factor * scale
    return (x - mean) * factor + offset


def _neighbour_sums(op: OpContext, x: Array) -> Array:
    """For each feature, the sum over those within `depth_radius` of it."""
    depth = with_rank(op, x.shape, 4)[-1] or 0
    radius = min(op.attr("depth_radius"), depth)
    padded = op.xp.pad(x, [(0, 0)] * 3 + [(radius, radius)])
    return functools.reduce(
        op.xp.add, (padded[..., at : at + depth] for at in range(2 * radius + 1))
    )


def _response(op: OpContext, x: Array) -> Array:
    return float(op.attr("bias")) + float(op.attr("alpha")) * _neighbour_sums(op, x * x)


@evaluates("LRN", traits=Trait.ACCUMULATES)
@widened
def local_response_norm(op: OpContext, x: Array) -> Array:
    return x * _response(op, x) ** -float(op.attr("beta"))


@evaluates("LRNGrad", traits=Trait.ACCUMULATES)
@widened
def local_response_norm_grad(op: OpContext, gradient: Array, x: Array, y: Array) -> Array:
    response, beta = _response(op, x), op.attr("beta")
    shared = _neighbour_sums(op, gradient * y / response)
    return op.xp.subtract(gradient * response**-beta, 2 * op.attr("alpha") * beta * x * shared)


@infers("BatchNormWithGlobalNormalization", "LRN", "LRNGrad")
def image_shape(op: NodeContext, x: AbstractValue, *_: AbstractValue) -> Shape:
    return with_rank(op, x.shape, 4)


@pads("LRN")
def pad_local_response(op: PadContext, x: Buffer) -> Buffer:
    return op.apply(x.dims, mask(op, x, [x.rank - 1], 0))


@pads("LRNGrad")
def pad_local_response_grad(op: PadContext, *images: Buffer) -> Buffer:
    masked = [mask(op, x, [x.rank - 1], 0) for x in masks.align_all(op, images)]
    return op.apply(masked[0].dims, *masked)
