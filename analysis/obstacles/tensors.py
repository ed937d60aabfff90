"""What TensorFlow's XLA kernels see of a tensor or a list while they compile."""

from __future__ import annotations

import dataclasses
import math
from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Any, NamedTuple, TypeAlias

import numpy as np

from ...graph import DType, NDArray, TensorType
from ...ops import AbstractValue


class Elements(NamedTuple):
    """What XLA's value inference says of each element."""

    low: NDArray
    high: NDArray
    varies: NDArray
    unbounded: NDArray

    @staticmethod
    def constant(value: NDArray) -> Elements:
        never = np.broadcast_to(False, value.shape)
        return Elements(value, value, never, never)


@dataclass(frozen=True, eq=False)
class XlaTensor:
    dtype: DType | None
    extents: tuple[int, ...] | None = None
    """For each axis its size or its bound. None if jitscope cannot tell."""
    bounded: Mapping[int, str] = field(default_factory=dict)
    """The axes with a run-time size, each with the node that made it so."""
    elements: Elements | None = None
    """None if no element has a bound, or if a constant was too large to compute."""
    varies: bool = True
    """Whether any of it is known only at run time."""
    from_signature: bool = False

    @staticmethod
    def of(dtype: DType | None, elements: Elements) -> XlaTensor:
        return XlaTensor(dtype, elements.high.shape, {}, elements, bool(elements.varies.any()))

    @property
    def shape(self) -> tuple[int, ...]:
        assert self.extents is not None
        return self.extents

    @property
    def size(self) -> int:
        return math.prod(self.shape)

    @property
    def value(self) -> NDArray | None:
        return None if self.varies or self.elements is None else self.elements.high

    @property
    def upper(self) -> NDArray | None:
        """The value, with upper bounds where it varies, if each element has one."""
        is_known = self.elements is not None and not self.elements.unbounded.any()
        return self.elements.high if self.elements and is_known else None

    @property
    def varying(self) -> list[bool]:
        """For each element, whether it is known only at run time."""
        flags = self.elements.varies if self.elements else np.full(self.shape, self.varies)
        return list(flags.ravel().tolist())

    @property
    def origin(self) -> str:
        return next(iter(self.bounded.values()), "")

    def as_compiled(self) -> AbstractValue:
        return AbstractValue(TensorType(self.dtype, self.extents), self.upper)

    def as_declared(self) -> AbstractValue:
        """With each size and element unknown that only a run decides."""
        shape = tuple(None if axis in self.bounded else n for axis, n in enumerate(self.shape))
        entries = None
        if self.varies and self.upper is not None and self.upper.dtype.kind == "i":
            pairs = zip(self.upper.ravel().tolist(), self.varying, strict=True)
            entries = tuple(None if varies else entry for entry, varies in pairs)
        return AbstractValue(TensorType(self.dtype, shape), self.value, entries)

    def at_its_bounds(self) -> XlaTensor:
        """As a constant, if each element has a bound."""
        if self.upper is None or not self.varies:
            return self
        return self.replace(elements=Elements.constant(self.upper), varies=False)

    def at_run_time(self) -> XlaTensor:
        return XlaTensor(self.dtype, self.extents, self.bounded)

    def replace(self, **fields: Any) -> XlaTensor:
        return dataclasses.replace(self, **fields)

    def __str__(self) -> str:
        sizes = (f"{'<=' * (axis in self.bounded)}{n}" for axis, n in enumerate(self.shape))
        return f"{self.dtype.short if self.dtype else '?'}[{','.join(sizes)}]"


@dataclass(frozen=True, eq=False)
class XlaList:
    """A TensorList, which XLA holds as one buffer."""

    capacity: int
    element: XlaValue | None = None
    """None until the elements' shape is known."""
    bounded_by: str = ""
    """The node that gave it a run-time length, if it has one."""

    def holding(self, element: XlaValue) -> XlaList:
        return XlaList(self.capacity, element.at_run_time(), self.bounded_by)

    def at_run_time(self) -> XlaList:
        return self

    def __str__(self) -> str:
        return f"a list of {self.capacity} {self.element or 'elements'}"


XlaValue: TypeAlias = XlaTensor | XlaList


def is_followed(value: XlaValue) -> bool:
    """False after an obstacle, or after an op whose result jitscope cannot tell."""
    return isinstance(value, XlaList) or value.extents is not None


def same_extents(a: XlaValue | None, b: XlaValue | None) -> bool:
    if isinstance(a, XlaList) and isinstance(b, XlaList):
        return a.capacity == b.capacity and same_extents(a.element, b.element)
    if isinstance(a, XlaTensor) and isinstance(b, XlaTensor):
        return a.extents == b.extents
    return a is b
