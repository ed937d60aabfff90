"""The few array operations that NumPy and JAX spell differently, and the checks around them."""

import math
from collections.abc import Sequence
from typing import Any, Literal, TypeAlias, cast

import numpy as np

from ...graph import Dim, DType, NDArray
from ...graph.limits import MAX_TENSOR_BYTES
from ...graph.tensors import format_shape
from .context import Array, NodeContext, OpContext, is_static

Combiner: TypeAlias = Literal["set", "add", "multiply", "min", "max"]
_UFUNCS: dict[str, np.ufunc] = {
    "add": np.add,
    "multiply": np.multiply,
    "min": np.minimum,
    "max": np.maximum,
}


def guard_size(op: OpContext, shape: Sequence[Dim], dtype: DType | None = None) -> None:
    """Refuses an output shape that came from operand values, if it cannot be allocated."""
    sizes = [size or 0 for size in shape]
    if min(sizes, default=0) < 0:
        raise op.error(f"the shape {sizes} has a negative size")
    needed = math.prod(sizes) * (dtype or op.output_dtype()).numpy.itemsize
    if needed > MAX_TENSOR_BYTES:
        raise op.error(
            f"its output of shape {format_shape(tuple(sizes))} would take {needed >> 30:,} GiB, "
            f"and the limit is {MAX_TENSOR_BYTES >> 30} GiB. Check the sizes that reach it"
        )


def zero(dtype: np.dtype[Any]) -> NDArray:
    """A scalar zero, which for strings is the empty one."""
    return np.array(b"" if dtype.kind == "O" else 0, dtype)


def reshaped(x: Array, shape: Any) -> Array:
    """`x` in a shape that a shape rule has worked out from static ones, and so is static."""
    return x.reshape(shape)


def zeros(op: OpContext, shape: Sequence[Dim], dtype: np.dtype[Any]) -> Array:
    return op.xp.full(tuple(shape), zero(dtype), dtype)


def vector(op: NodeContext, value: NDArray, operand: str, length: int | None = None) -> list[int]:
    """A constant operand's integers, in Python's arithmetic, which cannot overflow."""
    if value.ndim != 1 or length not in (None, value.size):
        wanted = "a vector" if length is None else f"a vector of length {length}"
        raise op.error(f"'{operand}' must be {wanted}, but has shape {format_shape(value.shape)}")
    numbers: list[int] = value.tolist()
    return numbers


def require_indices(op: OpContext, indices: Array, limit: int, least: int = 0) -> None:
    """Fails unless `least <= index < limit` for every index. XLA would clamp them instead."""
    if not indices.size:
        return
    xp = np if is_static(indices) else op.xp
    low, high = indices.min().astype(op.index_dtype), indices.max().astype(op.index_dtype)
    fault = f"index {{}} is out of range for a dimension of size {limit}"
    op.require((low >= least) & (high < limit), fault, xp.where(low < least, low, high))


def take(op: OpContext, x: Array, indices: Array, axis: int = 0) -> Array:
    """The slices of `x` at indices that were already checked."""
    shape = (*x.shape[:axis], *indices.shape, *x.shape[axis + 1 :])
    if not x.size:
        return zeros(op, shape, x.dtype)
    return op.xp.take(x, indices.reshape(-1), axis=axis, mode="clip").reshape(shape)


def scatter(op: OpContext, target: Array, index: Any, updates: Array, how: Combiner) -> Array:
    """A copy of `target`, with `updates` combined into `target[index]`."""
    if not target.size or not updates.size:
        return target
    if op.compiled:
        if target.dtype == bool and how == "add":
            how = "max"  # JAX adds no booleans.
        tracer: Any = op.xp.asarray(target)
        return cast(Array, getattr(tracer.at[index], how)(updates))
    result = np.array(target)
    if how == "set":
        result[index] = updates
    else:
        _UFUNCS[how].at(result, index, updates)
    return result
