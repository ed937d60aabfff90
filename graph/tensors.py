"""Shapes, tensor types and constant values."""

from __future__ import annotations

import functools
import math
from dataclasses import dataclass
from typing import Any, TypeAlias

import numpy as np
import numpy.typing as npt

from . import limits
from .dtypes import DType
from .errors import JitscopeError

NDArray: TypeAlias = npt.NDArray[Any]
Dim: TypeAlias = int | None
"""A dimension's size, or None if it is unknown."""
Shape: TypeAlias = tuple[Dim, ...] | None
"""A tensor's sizes; None if even its rank is unknown."""


def format_shape(shape: Shape, bounds: tuple[Dim, ...] = ()) -> str:
    """`[2,?,<=8]`, or `[*]` for an unknown rank."""
    if shape is None:
        return "[*]"
    sizes = ["?" if size is None else str(size) for size in shape]
    for axis, bound in enumerate(bounds):
        if bound is not None:
            sizes[axis] = f"<={bound}"
    return f"[{','.join(sizes)}]"


def static_shape(shape: Shape) -> tuple[int, ...] | None:
    """The shape if every size is known, else None."""
    if shape is None or None in shape:
        return None
    return tuple(size for size in shape if size is not None)


@dataclass(frozen=True, slots=True)
class TensorType:
    """What flows along an edge."""

    dtype: DType | None
    shape: Shape = None
    bounds: tuple[Dim, ...] = ()
    """Empty, or one entry an axis: the bound of a bounded axis, whose size in `shape` is None."""

    def __str__(self) -> str:
        return (self.dtype.short if self.dtype else "?") + format_shape(self.shape, self.bounds)

    @staticmethod
    def of(array: NDArray) -> TensorType:
        return TensorType(DType.of(array.dtype), array.shape)


_shared_type = functools.lru_cache(1024)(TensorType)


@dataclass(frozen=True, eq=False)
class Constant:
    """A tensor stored in a graph. It is expanded only when `array` is first read."""

    dtype: DType
    shape: tuple[int, ...]
    stored: NDArray
    """The leading elements, flat. As in TensorFlow the last repeats, and none means zeros."""
    unread: bytes = b""
    """The whole `TensorProto` of a variant or a resource, whose elements are not decoded."""

    @staticmethod
    def of(value: npt.ArrayLike, dtype: DType | None = None) -> Constant:
        """The constant for a value. Without a dtype, ints and floats are 32-bit, as in
        TensorFlow."""
        array = np.asarray(value)
        if dtype is None:
            dtype = DType.of(array.dtype)
            if not isinstance(value, np.ndarray | np.generic):
                dtype = {DType.INT64: DType.INT32, DType.DOUBLE: DType.FLOAT}.get(dtype, dtype)
        if array.dtype.kind == "U":
            array = np.char.encode(array)
        return Constant(dtype, array.shape, array.astype(dtype.numpy).ravel())

    @property
    def size(self) -> int:
        return math.prod(self.shape)

    @property
    def type(self) -> TensorType:
        return _shared_type(self.dtype, self.shape)

    @functools.cached_property
    def array(self) -> NDArray:
        """The whole value, read-only."""
        if len(self.shape) > limits.MAX_RANK:
            fault = f"has {len(self.shape)} axes, over the limit of {limits.MAX_RANK}"
            raise JitscopeError(f"A constant {fault}. Reshape it.")
        # An empty array's other axes must fit too, as NumPy has it.
        needed = math.prod(filter(None, self.shape)) * self.stored.itemsize
        way_out = "Make it smaller, or compute it from the inputs."
        limits.require_size(
            f"The constant {self.type} takes", needed, limits.MAX_TENSOR_BYTES, way_out
        )
        array = self._leading(self.size).reshape(self.shape)
        array.flags.writeable = False
        return array

    def __eq__(self, other: object) -> bool:
        """Bit for bit, so NaN equals itself and 0.0 differs from -0.0."""
        if not isinstance(other, Constant) or self.type != other.type:
            return False
        count = max(len(self.stored), len(other.stored))
        return _content(self._leading(count)) == _content(other._leading(count))

    def __hash__(self) -> int:
        return hash(self.type)

    def _leading(self, count: int) -> NDArray:
        """The first elements, flat; at least as many as are stored."""
        if count == len(self.stored):
            return self.stored
        zero = b"" if self.dtype is DType.STRING else 0
        flat = np.empty(count, self.dtype.numpy)
        flat[: len(self.stored)] = self.stored
        flat[len(self.stored) :] = self.stored[-1] if len(self.stored) else zero
        return flat


def _content(array: NDArray) -> object:
    return array.tolist() if array.dtype.kind == "O" else array.tobytes()
