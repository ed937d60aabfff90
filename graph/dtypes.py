"""TensorFlow's element types."""

from __future__ import annotations

import enum
import functools
from typing import Any

import numpy as np

from .errors import JitscopeError, UnsupportedError

_REFERENCE_OFFSET = 100


class DType(enum.Enum):
    """A member's name and value are those of TensorFlow's `DataType`, without `DT_`."""

    INVALID = 0
    FLOAT = 1
    DOUBLE = 2
    INT32 = 3
    UINT8 = 4
    INT16 = 5
    INT8 = 6
    STRING = 7
    COMPLEX64 = 8
    INT64 = 9
    BOOL = 10
    QINT8 = 11
    QUINT8 = 12
    QINT32 = 13
    BFLOAT16 = 14
    QINT16 = 15
    QUINT16 = 16
    UINT16 = 17
    COMPLEX128 = 18
    HALF = 19
    RESOURCE = 20
    VARIANT = 21
    UINT32 = 22
    UINT64 = 23
    FLOAT8_E5M2 = 24
    FLOAT8_E4M3FN = 25
    FLOAT8_E4M3FNUZ = 26
    FLOAT8_E4M3B11FNUZ = 27
    FLOAT8_E5M2FNUZ = 28
    INT4 = 29
    UINT4 = 30
    INT2 = 31
    UINT2 = 32
    FLOAT4_E2M1FN = 33

    __hash__ = object.__hash__  # Enum's own is written in Python, and types are hashed often.

    def __str__(self) -> str:
        """The name that TensorFlow's Python API uses, such as `float32`."""
        return _PYTHON_NAMES.get(self, self.name.lower())

    @property
    def short(self) -> str:
        """The name on an edge, such as `f32`."""
        return _SHORT_NAMES.get(self, str(self))

    @property
    def is_floating(self) -> bool:
        return "float" in str(self)

    @property
    def is_integer(self) -> bool:
        return self.name.startswith(("INT", "UINT"))

    @functools.cached_property
    def numpy(self) -> np.dtype[Any]:
        """Quantised types are held as their integers, and strings as objects of `bytes`."""
        if self in (DType.RESOURCE, DType.VARIANT, DType.INVALID):
            raise UnsupportedError(f"A {self} tensor has no array form.")
        if self is DType.STRING:
            return np.dtype(object)
        name = str(self).removeprefix("q")
        if hasattr(np, name):
            return np.dtype(name)
        import ml_dtypes

        extended: np.dtype[Any] = np.dtype(getattr(ml_dtypes, name))
        return extended

    @staticmethod
    def of(dtype: np.dtype[Any]) -> DType:
        """The type that holds a NumPy array's elements."""
        return DType.STRING if dtype.kind in "OSU" else DType.parse(dtype.name)

    @staticmethod
    def from_number(number: int) -> DType:
        """The type with this `DataType` number; a reference type gives its base type."""
        try:
            return DType(number % _REFERENCE_OFFSET)
        except ValueError:
            raise UnsupportedError(f"Element type number {number} is unknown.") from None

    @staticmethod
    def parse(name: str) -> DType:
        """Accepts `float32`, `f32` and `DT_FLOAT`."""
        if name not in SPELLINGS:
            raise JitscopeError(f"'{name}' is not an element type. Try float32, int32 or bool.")
        return SPELLINGS[name]


_PYTHON_NAMES = {DType.FLOAT: "float32", DType.DOUBLE: "float64", DType.HALF: "float16"}
_SHORT_NAMES = {
    DType.FLOAT: "f32",
    DType.DOUBLE: "f64",
    DType.HALF: "f16",
    DType.BFLOAT16: "bf16",
    DType.COMPLEX64: "c64",
    DType.COMPLEX128: "c128",
    **{DType[f"INT{bits}"]: f"i{bits}" for bits in (8, 16, 32, 64)},
    **{DType[f"UINT{bits}"]: f"u{bits}" for bits in (8, 16, 32, 64)},
}
SPELLINGS = {
    spelling: dtype for dtype in DType for spelling in (str(dtype), dtype.short, f"DT_{dtype.name}")
}
