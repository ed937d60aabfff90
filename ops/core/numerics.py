"""What the arithmetic rules share: working precision, and access to JAX's primitives."""

import functools
import importlib
import typing
from collections.abc import Callable
from typing import Any

import numpy as np

from ...graph import NDArray
from .context import Array, ArrayModule, OpContext

FULL_PRECISION = "highest"
"""The precision without which a GPU or TPU multiplies float32 matrices in fewer bits."""


def lax() -> ArrayModule:
    """`jax.lax`. Only compiled rules may ask, so that a host run never loads JAX."""
    return typing.cast(ArrayModule, importlib.import_module("jax.lax"))


def is_integer(x: Array) -> bool:
    return x.dtype.kind in "iu"


def widen(x: Array) -> Array:
    """A float of 16 bits or fewer as float32; anything else as it is."""
    # NumPy files bfloat16 and the 8-bit floats under the kind "V".
    narrow = x.dtype.kind in "fV" and x.dtype.itemsize < 4
    return x.astype(np.float32) if narrow else x


def cast(x: Array, dtype: np.dtype[Any]) -> Array:
    return x if x.dtype == dtype else x.astype(dtype)


def saturated(op: OpContext, whole: Array, dtype: np.dtype[Any]) -> Array:
    """Whole floats as the nearest integers of a type, whose largest may be no float."""
    limits = np.iinfo(dtype)
    beyond = whole.dtype.type(limits.max + 1)
    inside = op.xp.clip(whole, whole.dtype.type(limits.min), np.nextafter(beyond, -beyond))
    return op.xp.where(whole >= beyond, highest(dtype), inside.astype(dtype))


def widened(rule: Callable[..., Array]) -> Callable[..., Array]:
    """Makes a rule work in at least float32 and round once, to the type of its first output."""

    @functools.wraps(rule)
    def rounded(op: OpContext, *operands: Array) -> Array:
        return cast(rule(op, *map(widen, operands)), op.output_dtype().numpy)

    return rounded


def lowest(dtype: np.dtype[Any]) -> NDArray:
    return np.array(np.iinfo(dtype).min if dtype.kind in "iu" else -np.inf, dtype)


def highest(dtype: np.dtype[Any]) -> NDArray:
    return np.array(np.iinfo(dtype).max if dtype.kind in "iu" else np.inf, dtype)


def along(vector: Array, axis: int, rank: int) -> Array:
    """A vector shaped to broadcast along one axis of a tensor."""
    trailing = rank - 1 - axis % rank
    return vector.reshape(vector.shape + (1,) * trailing) if trailing else vector


def matmul(op: OpContext, a: Array, b: Array) -> Array:
    return op.xp.matmul(a, b, precision=FULL_PRECISION) if op.compiled else np.matmul(a, b)
