"""Quantisation, real and simulated. A quantised tensor is held as its integers."""

import numpy as np

from ...graph import Shape
from ..core import AbstractValue, Array, NodeContext, OpContext, Trait, evaluates, infers
from ..core.dims import normalize_axis
from ..core.numerics import along, cast, saturated, widened

_MODES = ("MIN_COMBINED", "MIN_FIRST", "SCALED")
_FAKE = ("FakeQuantWithMinMaxArgs", "FakeQuantWithMinMaxVars", "FakeQuantWithMinMaxVarsPerChannel")
_FAKE_GRADIENTS = tuple(f"{name}Gradient" for name in _FAKE)
_ROUND_TRIPS = ("QuantizeAndDequantizeV2", "QuantizeAndDequantizeV3", "QuantizeAndDequantizeV4")


def _round(op: OpContext, x: Array, mode: str = "HALF_AWAY_FROM_ZERO") -> Array:
    if mode == "HALF_TO_EVEN":
        return op.xp.rint(x)
    if mode == "HALF_UP":
        return op.xp.floor(x + 0.5)
    whole = op.xp.trunc(x)
    return whole + op.xp.trunc(2 * (x - whole))


def _per_slice(op: OpContext, x: Array, limit: Array) -> Array:
    """A range's end, ready to broadcast. An `axis` of -1 means one range for the whole tensor."""
    if op.attr("axis") == -1:
        return limit.reshape(())
    axis = normalize_axis(op, op.attr("axis"), x.ndim)
    return along(limit.reshape(x.shape[axis]), axis, x.ndim)


def _symmetric_scale(
    op: OpContext, low: Array, high: Array, least: float | Array, most: float | Array
) -> Array:
    """The largest factor that keeps `[low, high]` within `[least, most]` and zero at zero."""
    free = np.finfo(np.float32).max
    return op.xp.minimum(
        op.xp.where(least * low > 0, least / low, free),
        op.xp.where(most * high > 0, most / high, free),
    )


def _levels(dtype: np.dtype[np.integer]) -> tuple[float, float]:
    return float(np.iinfo(dtype).min), float(np.iinfo(dtype).max)


@evaluates("Dequantize")
def dequantize(op: OpContext, x: Array, low: Array, high: Array) -> Array:
    mode, (least, most) = op.choice("mode", *_MODES), _levels(x.dtype)
    low, high, x = _per_slice(op, x, low), _per_slice(op, x, high), x.astype(np.float32)
    step = (high - low) / (most - least)
    if mode == "MIN_COMBINED":
        values = (x - least) * step + low
    elif mode == "MIN_FIRST":
        # A range whose step flushes to zero stands for one value; TensorFlow gives NaN.
        start = op.xp.where(step == 0, low, _round(op, low / step) * step)
        values = x * step + (start - least * step)
    elif least:
        values = x * op.xp.maximum(low / (least + op.attr("narrow_range")), high / most)
    else:
        values = x * (high / most)
    return cast(values, op.output_dtype().numpy)


@evaluates("QuantizeV2")
def quantize(op: OpContext, x: Array, low: Array, high: Array) -> list[Array]:
    """The range first grows to hold zero and to be at least `ensure_minimum_range` wide."""
    xp, dtype = op.xp, op.output_dtype().numpy
    mode, (least, most) = op.choice("mode", *_MODES), _levels(dtype)
    rounding = op.choice("round_mode", "HALF_AWAY_FROM_ZERO", "HALF_TO_EVEN")
    op.require(high >= low, "its max_range is below its min_range")
    shape = () if op.attr("axis") == -1 else low.shape
    low, high = _per_slice(op, x, low), _per_slice(op, x, high)
    width = xp.maximum(xp.maximum(abs(low), abs(high)), 1) * op.attr("ensure_minimum_range")
    low = xp.minimum(low, 0)
    high = xp.maximum(xp.maximum(high, low + width), 0)
    scale = (most - least) / (high - low)
    if mode == "MIN_COMBINED":
        levels = _round(op, (xp.clip(x, low, high) - low) * scale + least)
    elif mode == "MIN_FIRST":
        levels = _round(op, x * scale) - _round(op, low * scale) + least
    else:
        least += op.attr("narrow_range")
        scale = _symmetric_scale(op, low, high, least, most)
        low, high, levels = least / scale, most / scale, _round(op, x * scale, rounding)
    levels = saturated(op, xp.maximum(levels, least), dtype)
    return [levels, low.reshape(shape), high.reshape(shape)]


@infers("QuantizeV2")
def quantize_shape(
    op: NodeContext, x: AbstractValue, low: AbstractValue, high: AbstractValue
) -> list[Shape]:
    ends = () if op.attr("axis") == -1 else low.shape
    return [x.shape, ends, ends]


def _nudged(op: OpContext, ends: tuple[Array, ...]) -> tuple[Array, Array, Array, Array]:
    """The range as given, and then as it is nudged so that zero is one of the levels."""
    low, high = ends or (np.float32(op.attr("min")), np.float32(op.attr("max")))
    least, most = int(op.attr("narrow_range")), 2 ** op.attr("num_bits") - 1
    step = (high - low) / (most - least)
    zero = _round(op, op.xp.clip(least - low / step, least, most))
    return op.xp.asarray(low), op.xp.asarray(high), (least - zero) * step, (most - zero) * step


@evaluates(*_FAKE)
def fake_quantize(op: OpContext, x: Array, *ends: Array) -> Array:
    low, high, start, stop = _nudged(op, ends)
    steps: int = 2 ** op.attr("num_bits") - 1 - op.attr("narrow_range")
    levels = op.xp.floor((op.xp.clip(x, start, stop) - start) * (steps / (high - low)) + 0.5)
    return op.xp.where((low == 0) & (high == 0), 0, levels * ((high - low) / steps) + start)


@evaluates(*_FAKE_GRADIENTS, traits=Trait.ACCUMULATES)
def fake_quantize_gradient(op: OpContext, gradient: Array, x: Array, *ends: Array) -> list[Array]:
    """The gradient passes through inside the range, and outside it goes to the nearer end."""
    _, _, start, stop = _nudged(op, ends)
    below, above = x < start, x > stop
    summed = tuple(range(x.ndim - start.ndim))
    to_ends = [op.xp.sum(op.xp.where(side, gradient, 0), summed) for side in (below, above)]
    return [op.xp.where(below | above, 0, gradient), *to_ends[: len(ends)]]


@infers(*_FAKE_GRADIENTS)
def fake_gradient_shape(op: NodeContext, _: AbstractValue, *operands: AbstractValue) -> list[Shape]:
    return [operand.shape for operand in operands]


@evaluates(*_ROUND_TRIPS)
@widened
def round_trip(op: OpContext, x: Array, low: Array, high: Array, *bits: Array) -> Array:
    """V3 takes its number of bits as an operand, and always rounds halves to even."""
    count = 2.0 ** (bits[0] if bits else np.array(op.attr("num_bits"))).astype(x.dtype)
    rounding = "HALF_TO_EVEN" if bits else op.choice("round_mode", "HALF_TO_EVEN", "HALF_UP")
    least, most = 0 * count, count - 1
    if op.attr("signed_input"):
        least, most = op.attr("narrow_range") - count / 2, count / 2 - 1
    if op.attr("range_given"):
        low, high = _per_slice(op, x, low), _per_slice(op, x, high)
    elif x.size:
        others = tuple(axis for axis in range(x.ndim) if axis != op.attr("axis"))
        low, high = op.xp.min(x, others, keepdims=True), op.xp.max(x, others, keepdims=True)
    scale = _symmetric_scale(op, low, high, least, most)
    scaled = op.xp.clip(x * scale, least, most) if op.attr("range_given") else x * scale
    return _round(op, scaled, rounding) / scale


@infers("Dequantize", *_FAKE, *_ROUND_TRIPS)
def same_shape(op: NodeContext, x: AbstractValue, *_: AbstractValue) -> Shape:
    return x.shape
