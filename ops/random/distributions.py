"""Random ops. Every run draws the same values, but they need not be TensorFlow's."""

import math
import zlib
from collections.abc import Callable, Sequence

import numpy as np

from ...graph import NDArray, Shape
from ..array.ranges import pad_fill
from ..core import (
    AbstractValue,
    Array,
    NodeContext,
    OpContext,
    SymbolicShape,
    Trait,
    evaluates,
    infers,
    mark,
)
from ..core.arrays import guard_size, vector
from ..core.dims import as_shape, count, with_rank
from ..core.numerics import along, cast, saturated, widen
from ..core.traits import has_trait
from ..math.special import scipy_function
from ..padding import Buffer, Dimension, PadContext, pads
from ..padding.masks import mask
from .philox import ZERO, Stream, join, split, working

_PHILOX, THREEFRY = 1, 2
_RUN_SHIFT = 4
"""A run's number stands at this bit of the counter's second word, which leaves it 2**36 steps."""
_FAR_TAIL = -12
"""Deviations. Just beyond, the normal distribution function is zero in float32."""
_WITHIN_TWO_DEVIATIONS = math.erf(math.sqrt(2))


def _next_stream(op: OpContext) -> Stream:
    """A fresh stretch of a stateful op's sequence. A node with no seed takes one from its name."""
    seeds = op.attr("seed"), op.attr("seed2")
    key, high = np.array(seeds if any(seeds) else (zlib.crc32(op.node.name.encode()), 1), np.int64)
    return Stream(op, split(key), (ZERO, op.count_run() << _RUN_SHIFT, *split(high)))


def _stream(op: OpContext, operands: tuple[Array, ...]) -> tuple[Stream, tuple[Array, ...]]:
    """The stream that an op's leading operands name, and the operands that remain."""
    if has_trait(op.node.op, Trait.RANDOM):
        return _next_stream(op), operands
    if not op.node.op.endswith("V2"):
        return Stream.of_seed(op, operands[0]), operands[1:]
    key, counter, algorithm = operands[:3]
    if algorithm == THREEFRY:
        raise op.unsupported("only the Philox generator is supported, not ThreeFry")
    return Stream.of_state(op, key, counter), operands[3:]


def _uniform(stream: Stream, size: int, dtype: np.dtype[np.generic]) -> Array:
    return stream.uniform(size, dtype)


def _normal(stream: Stream, size: int, dtype: np.dtype[np.generic]) -> Array:
    return stream.normal(size, dtype)


def _truncated_normal(stream: Stream, size: int, dtype: np.dtype[np.generic]) -> Array:
    quantiles = (2 * stream.uniform(size, working(dtype)) - 1) * _WITHIN_TWO_DEVIATIONS
    return math.sqrt(2) * scipy_function(stream.op, "erfinv")(quantiles)


def _bounded_normal(
    stream: Stream, size: int, dtype: np.dtype[np.generic], shape: list[int], *parameters: Array
) -> Array:
    """By the inverse of the distribution function, in the lower tail, where that is precise."""
    op, xp, precise = stream.op, stream.op.xp, working(dtype)
    mean, deviation, *ends = (x.astype(precise) for x in parameters)
    low, high = ((end - mean) / deviation for end in ends)
    side = 1 - 2 * (low > 0).astype(precise)
    shares = stream.uniform(size, precise).reshape(shape)
    first, last = (scipy_function(op, "ndtr")(side * end) for end in (low, high))
    limits = np.finfo(precise)
    quantiles = xp.clip(first + (last - first) * shares, limits.tiny, 1 - limits.epsneg)
    # Far out, the tail is that of Rayleigh's distribution, whose inverse needs no tiny numbers.
    near, far = xp.maximum(side * low, side * high), xp.minimum(side * low, side * high)
    tail = -xp.sqrt(near**2 - 2 * xp.log1p(shares * xp.expm1((near**2 - far**2) / 2)))
    standard = xp.where(near < _FAR_TAIL, tail, scipy_function(op, "ndtri")(quantiles))
    return cast(xp.clip(mean + deviation * side * standard, *ends), dtype)


def _integers(stream: Stream, size: int, dtype: np.dtype[np.generic], *ends: Array) -> Array:
    """Between two ends, or over the whole type."""
    bits = stream.bits(size, dtype)
    if not ends:
        return bits
    if size:
        stream.op.require(ends[0] < ends[1], "minval {} is not below maxval {}", *ends)
    low, high = (end.astype(bits.dtype) for end in ends)
    return low + bits % (high - low)


_STATEFUL: dict[str, Callable[..., Array]] = {
    "RandomStandardNormal": _normal,
    "RandomUniform": _uniform,
    "RandomUniformInt": _integers,
    "TruncatedNormal": _truncated_normal,
}
_DISTRIBUTIONS: dict[str, Callable[..., Array]] = {
    **_STATEFUL,
    **{
        f"Stateless{name}{version}": distribution
        for version in ("", "V2")
        for name, distribution in {
            "RandomNormal": _normal,
            "RandomUniform": _uniform,
            "RandomUniformFullInt": _integers,
            "RandomUniformInt": _integers,
            "TruncatedNormal": _truncated_normal,
        }.items()
    },
}


mark(Trait.RANDOM, *_STATEFUL, "Multinomial")
mark(Trait.SEEDED, *_DISTRIBUTIONS.keys() - _STATEFUL.keys(), "StatelessMultinomial")


@evaluates(*_DISTRIBUTIONS)
def sample(op: OpContext, shape: NDArray, *operands: Array) -> Array:
    sizes, dtype = vector(op, shape, "shape"), op.output_dtype().numpy
    guard_size(op, sizes)
    stream, parameters = _stream(op, operands)
    values = _DISTRIBUTIONS[op.node.op](stream, math.prod(sizes), dtype, *parameters)
    return cast(values, dtype).reshape(sizes)


mark(Trait.RANDOM, "ParameterizedTruncatedNormal")


@evaluates("ParameterizedTruncatedNormal", "StatelessParameterizedTruncatedNormal")
def sample_between(op: OpContext, shape: NDArray, *operands: Array) -> Array:
    """The stateful op's parameters go with the first axis, and the stateless op's with the last."""
    sizes = vector(op, shape, "shape")
    guard_size(op, sizes)
    stream, parameters = _stream(op, operands)
    if has_trait(op.node.op, Trait.RANDOM):
        parameters = tuple(along(x.reshape(-1), 0, len(sizes)) for x in parameters)
    return _bounded_normal(stream, math.prod(sizes), op.output_dtype().numpy, sizes, *parameters)


@evaluates("StochasticCastToInt")
def round_at_random(op: OpContext, x: Array, key: Array, counter: Array, _: NDArray) -> Array:
    """Rounds up with the chance that the fraction gives."""
    dtype, x = op.output_dtype().numpy, widen(x)
    noise = Stream.of_state(op, key, counter).uniform(x.size, x.dtype).reshape(x.shape)
    return saturated(op, op.xp.nan_to_num(op.xp.floor(x) + (noise < x - op.xp.floor(x))), dtype)


@infers(*_DISTRIBUTIONS, "ParameterizedTruncatedNormal", "StatelessParameterizedTruncatedNormal")
def sample_shape(op: NodeContext, shape: AbstractValue, *_: AbstractValue) -> SymbolicShape:
    return as_shape(shape)


@evaluates("Multinomial", "StatelessMultinomial")
def multinomial(op: OpContext, logits: Array, samples: NDArray, *seed: Array) -> Array:
    """Draws classes: each is the one with the largest logit once Gumbel noise is added."""
    rows, classes = logits.shape
    shape = (rows, samples.item(), classes)
    guard_size(op, shape)
    noise = _stream(op, seed)[0].uniform(math.prod(shape), np.dtype(np.float32)).reshape(shape)
    scores = widen(logits)[:, None] - op.xp.log(-op.xp.log(op.xp.maximum(noise, 1e-30)))
    return cast(op.xp.argmax(scores, axis=-1), op.output_dtype().numpy)


@infers("Multinomial", "StatelessMultinomial")
def multinomial_shape(
    op: NodeContext, logits: AbstractValue, samples: AbstractValue, *_: AbstractValue
) -> SymbolicShape:
    return (with_rank(op, logits.sizes, 2)[0], count(samples))


@evaluates("RandomShuffle", traits=Trait.RANDOM)
def shuffle(op: OpContext, x: Array) -> Array:
    stream = _next_stream(op)
    return op.xp.asarray(x)[op.xp.argsort(stream.words(len(x)), stable=True)] if x.ndim else x


@infers("RandomShuffle", "StochasticCastToInt")
def shuffle_shape(op: NodeContext, x: AbstractValue, *_: AbstractValue) -> Shape:
    return x.shape


@evaluates("StatelessRandomGetKeyCounter", "StatelessRandomGetKeyCounterAlg")
def key_and_counter(op: OpContext, seed: Array) -> list[Array]:
    stream = Stream.of_seed(op, seed)
    counter = op.xp.stack([join(*stream.counter[:2]), join(*stream.counter[2:])])
    state = [join(*stream.key).reshape(1), counter]
    return [*state, algorithm(op)] if op.node.op.endswith("Alg") else state


@infers("StatelessRandomGetKeyCounter", "StatelessRandomGetKeyCounterAlg")
def key_and_counter_shape(op: NodeContext, seed: AbstractValue) -> list[Shape]:
    return [(1,), (2,), ()] if op.node.op.endswith("Alg") else [(1,), (2,)]


@evaluates("StatelessRandomGetAlg")
def algorithm(op: OpContext) -> Array:
    return np.array(_PHILOX, np.int32)


@infers("StatelessRandomGetAlg")
def algorithm_shape(op: NodeContext) -> Shape:
    return ()


@pads(*_DISTRIBUTIONS, run_time=["shape"])
def pad_sample(op: PadContext, shape: Buffer, *others: Buffer) -> Buffer:
    result = pad_fill(op, shape, *others)
    _require_same_draws(op, result.dims)
    return result


@pads("Multinomial", "StatelessMultinomial", run_time=["num_samples"])
def pad_multinomial(op: PadContext, logits: Buffer, samples: Buffer, *seed: Buffer) -> Buffer:
    drawn = op.dimension(op.sizes(samples)[0], "num_samples")
    _require_same_draws(op, (*logits.dims, drawn))
    real = mask(op, mask(op, logits, [0], 0), [1], -np.inf)
    return op.apply([logits.dims[0], drawn], real, op.emit.scalar(drawn.extent), *seed)


def _require_same_draws(op: PadContext, dims: Sequence[Dimension]) -> None:
    if op.bucketed and not op.is_drop_in:
        op.require_static(dims, "shape, which decides the numbers that a seed gives")
