"""What value inference knows of one tensor."""

from __future__ import annotations

import dataclasses
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from ...graph import DType, NDArray

_EXACT = 2.0**53
"""The size past which a float64 cannot tell neighbouring integers apart."""


@dataclass(frozen=True, eq=False)
class ValueRange:
    """The arrays have the tensor's shape. If that is not static, one entry stands for all."""

    dtype: DType
    dynamic: NDArray
    known: NDArray
    """The value of each element that is not dynamic."""
    lower: NDArray
    upper: NDArray
    """The bounds, in float64, with an infinity for none. They say nothing of a NaN."""
    is_whole: bool = True
    origin: str = ""
    """Where the bounds came from, in words."""
    terms: NDArray | None = None
    """Each element of a small integer tensor as a `Size`, so that equal ones are seen to be."""

    @staticmethod
    def of(array: NDArray, dtype: DType) -> ValueRange:
        static = np.broadcast_to(False, array.shape)
        if not is_real(dtype):
            return ValueRange.unknown(dtype, array.shape).replace(dynamic=static, known=array)
        numbers = array.astype(np.float64)
        return ValueRange(dtype, static, array, numbers, numbers)

    @staticmethod
    def unknown(dtype: DType, shape: Sequence[int] | None) -> ValueRange:
        return ValueRange.between(dtype, shape, -np.inf, np.inf)

    @staticmethod
    def between(dtype: DType, shape: Sequence[int] | None, lower: Any, upper: Any) -> ValueRange:
        """A dynamic tensor. Bounds that the type cannot hold mean that it may have wrapped."""
        lower, upper = _representable(dtype, np.asarray(lower, float), np.asarray(upper, float))
        if shape is None:
            lower, upper = lower.min(initial=np.inf), upper.max(initial=-np.inf)
        filler = np.ones((), dtype.numpy if is_real(dtype) else bool)
        arrays = (np.broadcast_to(item, shape or ()) for item in (True, filler, lower, upper))
        dynamic, known, lower, upper = arrays
        return ValueRange(dtype, dynamic, known, lower, upper, is_whole=shape is not None)

    @property
    def shape(self) -> tuple[int, ...] | None:
        return self.dynamic.shape if self.is_whole else None

    @property
    def constant(self) -> NDArray | None:
        """The value, if every element is static."""
        return self.known if self.is_whole and not self.dynamic.any() else None

    @property
    def bound(self) -> NDArray | None:
        """The upper bounds in the tensor's own type, if every element has one."""
        if not (self.is_whole and is_real(self.dtype) and np.isfinite(self.upper).all()):
            return None
        return np.where(self.dynamic, self.upper.astype(self.dtype.numpy), self.known)

    def with_static(self, where: NDArray, known: NDArray) -> ValueRange:
        """The same, but with known values in some places."""
        if not (self.is_whole and where.any()):
            return self
        exact = ValueRange.of(known, self.dtype)
        return self.replace(
            dynamic=self.dynamic & ~where,
            known=np.where(where, known, self.known),
            lower=np.where(where, exact.lower, self.lower),
            upper=np.where(where, exact.upper, self.upper),
        )

    def replace(self, **fields: Any) -> ValueRange:
        return dataclasses.replace(self, **fields)


def is_real(dtype: DType) -> bool:
    return dtype.is_integer or dtype.is_floating or dtype is DType.BOOL


def join(values: Sequence[ValueRange], shape: Sequence[int] | None) -> ValueRange:
    """One of several tensors, chosen at run time. Each element is dynamic."""
    if any(value.shape != shape for value in values):
        values = [ValueRange.between(item.dtype, None, item.lower, item.upper) for item in values]
    lower = np.minimum.reduce([value.lower for value in values])
    upper = np.maximum.reduce([value.upper for value in values])
    return ValueRange.between(values[0].dtype, shape, lower, upper)


def _representable(dtype: DType, lower: NDArray, upper: NDArray) -> tuple[NDArray, NDArray]:
    lower, upper = (
        np.where(np.isnan(lower), -np.inf, lower),
        np.where(np.isnan(upper), np.inf, upper),
    )
    if dtype is DType.BOOL:
        return np.clip(lower, 0, 1), np.clip(upper, 0, 1)
    if dtype.is_floating:
        # Rounding never reorders numbers, so the rounded ends bound the rounded results.
        with np.errstate(over="ignore"):
            return lower.astype(dtype.numpy).astype(float), upper.astype(dtype.numpy).astype(float)
    if not dtype.is_integer:
        return np.array(-np.inf), np.array(np.inf)
    info = np.iinfo(dtype.numpy)
    least, most = max(info.min, -_EXACT), min(info.max, _EXACT)
    wraps = np.zeros((), bool)
    for end in (lower, upper):
        wraps = wraps | (np.isfinite(end) & ((end < least) | (end > most)))
    if info.bits < 32 or info.min == 0:
        # Such a type's own limits are too near to be ignored.
        wraps = wraps | np.isinf(lower) | np.isinf(upper)
        if info.bits < 32:
            return np.where(wraps, least, lower), np.where(wraps, most, upper)
    return np.where(wraps, -np.inf, lower), np.where(wraps, np.inf, upper)
