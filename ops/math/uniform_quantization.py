"""The `Uniform*` ops, in which an integer stands for `scale * (integer - zero point)`."""

import numpy as np

from ...graph import NDArray, Shape
from ..core import (
    AbstractValue,
    Array,
    NodeContext,
    OpContext,
    Trait,
    dims,
    evaluates,
    infers,
    mark,
)
from ..core.numerics import along, lax, matmul, saturated
from ..core.traits import has_trait
from ..xla.bridge import through_jax
from ..xla.dimension_numbers import convolution_numbers

# From qint32 to qint32, a float32 in between would lose the last eight bits.
_BETWEEN_INTEGERS = ("Requantize", "QuantizedAdd", "QuantizedDot", "QuantizedConvolution")
mark(Trait.NEEDS_64_BITS, *(f"Uniform{name}" for name in _BETWEEN_INTEGERS))


def _ranges(*prefixes: str) -> list[str]:
    return [f"{prefix}quantization_{end}_val" for prefix in prefixes for end in ("min", "max")]


def _spread(op: OpContext, prefix: str, rank: int, parameter: Array) -> Array:
    """A scale or a zero point, ready to broadcast."""
    axis = op.attr(f"{prefix}quantization_axis")
    return along(parameter, axis, rank) if axis >= 0 else parameter


def _real(op: OpContext, prefix: str, x: Array, *parameters: Array) -> Array:
    scale, zero = (_spread(op, prefix, x.ndim, parameter) for parameter in parameters)
    precise = np.float64 if has_trait(op.node.op, Trait.NEEDS_64_BITS) else np.float32
    return (x.astype(precise) - zero.astype(precise)) * scale


def _steps(op: OpContext, prefix: str, x: Array, scale: Array) -> Array:
    return op.xp.floor(x / _spread(op, prefix, x.ndim, scale) + 0.5)


def _stored(op: OpContext, prefix: str, steps: Array, zero: Array) -> Array:
    least, most = map(op.attr, _ranges(prefix))
    levels = steps + _spread(op, prefix, steps.ndim, zero).astype(steps.dtype)
    return op.xp.clip(saturated(op, levels, op.output_dtype().numpy), least, most)


def _quantized(op: OpContext, prefix: str, x: Array, scale: Array, zero: Array) -> Array:
    return _stored(op, prefix, _steps(op, prefix, x, scale), zero)


@evaluates("UniformQuantize")
def quantize(op: OpContext, x: Array, scale: NDArray, zero: NDArray) -> Array:
    return _quantized(op, "", x, scale, zero)


@evaluates("UniformDequantize", ignores=_ranges(""))
def dequantize(op: OpContext, x: Array, scale: NDArray, zero: NDArray) -> Array:
    return _real(op, "", x, scale, zero).astype(op.output_dtype().numpy)


@evaluates("UniformRequantize", ignores=_ranges("input_"))
def requantize(op: OpContext, x: Array, *parameters: NDArray) -> Array:
    return _quantized(op, "output_", _real(op, "input_", x, *parameters[:2]), *parameters[2:])


@evaluates("UniformQuantizedClipByValue", ignores=_ranges(""))
def clip(op: OpContext, x: Array, low: Array, high: Array, *_: NDArray) -> Array:
    return op.xp.clip(x, *(_spread(op, "", x.ndim, end) for end in (low, high))).astype(x.dtype)


@infers("UniformQuantize", "UniformDequantize", "UniformRequantize", "UniformQuantizedClipByValue")
def same_shape(op: NodeContext, x: AbstractValue, *_: AbstractValue) -> Shape:
    return x.shape


def _operands(op: OpContext, a: Array, b: Array, parameters: tuple[Array, ...]) -> list[Array]:
    return [_real(op, "lhs_", a, *parameters[:2]), _real(op, "rhs_", b, *parameters[2:4])]


@evaluates("UniformQuantizedAdd", ignores=_ranges("lhs_", "rhs_"))
def add(op: OpContext, a: Array, b: Array, *parameters: NDArray) -> Array:
    """Each operand is rounded to the output's scale first."""
    terms = op.xp.broadcast_arrays(*_operands(op, a, b, parameters))
    first, second = (_steps(op, "output_", term, parameters[4]) for term in terms)
    return _stored(op, "output_", first + second, parameters[5])


@infers("UniformQuantizedAdd")
def add_shape(op: NodeContext, a: AbstractValue, b: AbstractValue, *_: AbstractValue) -> Shape:
    return dims.broadcast(op, a.shape, b.shape)


@evaluates("UniformQuantizedDot", traits=Trait.CONTRACTS, ignores=_ranges("lhs_", "rhs_"))
def dot(op: OpContext, a: Array, b: Array, *parameters: NDArray) -> Array:
    return _quantized(op, "output_", matmul(op, *_operands(op, a, b, parameters)), *parameters[4:])


@infers("UniformQuantizedDot")
def dot_shape(op: NodeContext, a: AbstractValue, b: AbstractValue, *_: AbstractValue) -> Shape:
    return dims.size_along(a.shape, 0), dims.size_along(b.shape, 1)


@through_jax("UniformQuantizedConvolution", traits=Trait.CONTRACTS, ignores=_ranges("lhs_", "rhs_"))
def convolve(op: OpContext, x: Array, kernel: Array, *parameters: NDArray) -> Array:
    numbers = convolution_numbers(op, (1, 2, 3), (5, 4, 6), (7, 8, 9))
    edges, padding = op.attr("explicit_padding"), op.choice("padding", "SAME", "VALID", "EXPLICIT")
    result = lax().conv_general_dilated(
        *_operands(op, x, kernel, parameters),
        op.attr("window_strides") or (1,) * (x.ndim - 2),
        list(zip(edges[::2], edges[1::2], strict=True)) if padding == "EXPLICIT" else padding,
        op.attr("lhs_dilation") or None,
        op.attr("rhs_dilation") or None,
        numbers if op.attr("dimension_numbers") else None,
        op.attr("feature_group_count"),
        op.attr("batch_group_count"),
    )
    return _quantized(op, "output_", result, *parameters[4:])
