"""XLA's products, gathers, sorts and other operations that take no function."""

import math
from typing import Any

import numpy as np

from ...graph import NDArray
from ..core import Array, OpContext, Trait
from ..core.numerics import FULL_PRECISION, lax, widened
from .bridge import through_jax
from .dimension_numbers import convolution_numbers, fields_of

_PRODUCT = Trait.CONTRACTS | Trait.ACCUMULATES
_GENERATORS = {1: "RNG_PHILOX", 2: "RNG_THREE_FRY", 3: "RNG_DEFAULT"}


@through_jax("XlaDot", "XlaDotV2", traits=_PRODUCT, ignores=["precision_config"])
def dot(op: OpContext, a: Array, b: Array) -> Array:
    field = fields_of(op)
    axes = (field(1), field(2)), (field(3), field(4))
    return lax().dot_general(a, b, axes, FULL_PRECISION, op.output_dtype().numpy)


@through_jax("XlaConv", "XlaConvV2", traits=_PRODUCT, ignores=["precision_config"])
def convolve(op: OpContext, x: Array, kernel: Array, *window: NDArray) -> Array:
    strides, padding, gaps, dilations, groups = (operand.tolist() for operand in window)
    dtype = op.output_dtype().numpy
    return lax().conv_general_dilated(
        x.astype(dtype),
        kernel.astype(dtype),
        strides,
        padding,
        gaps or None,
        dilations or None,
        convolution_numbers(op, (7, 8, 11), (4, 3, 6), (9, 10, 12)),
        groups,
        op.node.get("batch_group_count", 1),
        FULL_PRECISION,
    )


@through_jax("Conv", traits=_PRODUCT, ignores=["groups"])
@widened
def convolve_any_rank(op: OpContext, x: Array, kernel: Array) -> Array:
    """TensorFlow's `Conv`, which has any number of space axes and of batch axes."""
    batch, space = x.shape[: op.attr("batch_dims")], "DHW"[5 - kernel.ndim :]
    is_last = op.choice("data_format", "CHANNELS_LAST", "CHANNELS_FIRST") == "CHANNELS_LAST"
    layout, in_space = (f"N{space}C", slice(1, -1)) if is_last else (f"NC{space}", slice(2, None))
    edges, padding = op.attr("explicit_paddings"), op.choice("padding", "SAME", "VALID", "EXPLICIT")
    x = x.reshape(math.prod(batch), *x.shape[len(batch) :])
    y = lax().conv_general_dilated(
        x,
        kernel,
        op.attr("strides")[in_space],
        list(zip(edges[::2], edges[1::2], strict=True))[in_space] or padding,
        rhs_dilation=op.attr("dilations")[in_space] or None,
        dimension_numbers=(layout, f"{space}IO", layout),
        feature_group_count=x.shape[layout.index("C")] // kernel.shape[-2],
        precision=FULL_PRECISION,
    )
    return y.reshape(*batch, *y.shape[1:])


@through_jax("XlaBroadcastHelper")
def align_axes(op: OpContext, a: Array, b: Array, axes: NDArray) -> list[Array]:
    """The operand of lower rank gets axes of size 1 wherever `axes` does not put one of its own."""
    rank = max(a.ndim, b.ndim)
    new = [axis for axis in range(rank) if axis not in axes]
    return [op.xp.expand_dims(x, new) if axes.size and x.ndim < rank else x for x in (a, b)]


def index_vectors(op: OpContext, indices: Array, axis: int) -> Array:
    """The indices with their vectors along the last axis, as JAX wants them."""
    return indices[..., None] if axis == indices.ndim else op.xp.moveaxis(indices, axis, -1)


@through_jax("XlaGather", ignores=["indices_are_sorted"])
def gather(op: OpContext, x: Array, indices: Array, sizes: NDArray) -> Array:
    field = fields_of(op)
    numbers = lax().GatherDimensionNumbers(*map(field, (1, 2, 3, 5, 6)))
    starts = index_vectors(op, indices, sum(field(4)))
    return lax().gather(x, starts, numbers, sizes.tolist(), mode="clip")


@through_jax("XlaPad")
def pad(op: OpContext, x: Array, value: Array, *amounts: NDArray) -> Array:
    return lax().pad(x, value, list(map(tuple, np.stack(amounts, 1).tolist())))


@through_jax("XlaSort", "XlaKeyValueSort")
def sort(op: OpContext, *operands: Array) -> list[Array]:
    return list(lax().sort(operands))


@through_jax("XlaReducePrecision")
def reduce_precision(op: OpContext, x: Array) -> Array:
    return lax().reduce_precision(x, op.attr("exponent_bits"), op.attr("mantissa_bits"))


@through_jax("XlaRngBitGenerator")
def random_bits(op: OpContext, algorithm: NDArray, state: Array, shape: NDArray) -> list[Array]:
    if state.shape != (2,) or algorithm.item() not in _GENERATORS:
        raise op.unsupported("only a state of two words, for a known generator, is supported")
    known: Any = lax().RandomAlgorithm
    dtype, chosen = op.output_dtype(1).numpy, known[_GENERATORS[algorithm.item()]]
    state, bits = lax().rng_bit_generator(state, shape.tolist(), f"u{dtype.itemsize}", chosen)
    return [state, bits.astype(dtype)]


@through_jax("XlaDequantize")
def dequantize(op: OpContext, words: Array) -> Array:
    """Each word holds four bytes, the most significant first."""
    op.choice("mode", "MIN_COMBINED")
    dtype, low, high = op.output_dtype().numpy, op.attr("min_range"), op.attr("max_range")
    levels = ((words[..., None] >> np.array([24, 16, 8, 0], np.uint32)) & 255).astype(np.float32)
    scaled: Array = levels.reshape(*words.shape[:-1], -1) * ((high - low) / 255) + low
    values = scaled.astype(dtype)
    return values.T if op.attr("transpose_output") else values


@through_jax("ApproxTopK")
def approximate_top_k(op: OpContext, x: Array) -> list[Array]:
    search = lax().approx_max_k if op.attr("is_max_k") else lax().approx_min_k
    options = ("recall_target", "reduction_input_size_override", "aggregate_to_topk")
    return list(search(x, op.attr("k"), op.attr("reduction_dimension"), *map(op.attr, options)))
