"""Comparing and combining what is known of tensors."""

from __future__ import annotations

import dataclasses
import math
from collections.abc import Hashable, Sequence
from dataclasses import dataclass

import numpy as np

from ...graph import Dim, DType, Shape, TensorRef, TensorType
from ...graph.tensors import static_shape
from ...ops import AbstractValue
from ...ops.array.constants import SMALL
from ...ops.core import dims
from ...ops.sizes.polynomials import Size, SizeSource
from ...ops.sizes.symbolic import fixed
from ..moves import MOST_TERMS

UNKNOWN = AbstractValue(TensorType(None))


@dataclass(frozen=True, slots=True, eq=False)
class Container(AbstractValue):
    """A TensorList, a TensorArray's flow, or the handle of a variable or a stack."""

    element: Shape = None
    length: Dim = None
    is_empty: bool = False
    """Nothing was put in yet, so `element` is only what was declared."""
    maker: str = ""
    """The node that made a stack."""

    def holding(self, shape: Shape) -> Container:
        """The container after an element of this shape was put in."""
        element = refine(shape, self.element) if self.is_empty else dims.relax(self.element, shape)
        return dataclasses.replace(self, element=element, is_empty=False)

    def with_length(self, length: Dim) -> Container:
        return dataclasses.replace(self, length=length)


def join(first: AbstractValue, second: AbstractValue) -> AbstractValue:
    """What is known of a tensor that is one or the other."""
    if first is second or fingerprint(first) == fingerprint(second):
        return first
    bounds = first.type.bounds if first.type.bounds == second.type.bounds else ()
    shape = dims.relax(first.shape, second.shape)
    common = TensorType(first.type.dtype or second.type.dtype, shape, bounds if shape else ())
    if isinstance(first, Container) and isinstance(second, Container):
        filled = [item for item in (first, second) if not item.is_empty] or [first, second]
        return Container(
            common,
            element=dims.relax(filled[0].element, filled[-1].element),
            length=first.length if first.length == second.length else None,
            is_empty=first.is_empty and second.is_empty,
            maker=first.maker if first.maker == second.maker else "",
        )
    if has_entries(first) and has_entries(second) and first.shape == second.shape:
        return with_entries(common, dims.relax(first.elements, second.elements) or ())
    sizes = dims.relax(first.sizes, second.sizes)
    return AbstractValue(common, symbols=None if sizes == shape else sizes)


def with_symbols(ref: TensorRef, known: AbstractValue, elements: bool = False) -> AbstractValue:
    """What is known of a tensor, with a new symbol for each of its unknown sizes.

    With `elements`, those of a small integer tensor become symbols too, and stand for sizes.
    """
    if known.sizes is not None and None in known.sizes:
        sizes = (
            fixed(SizeSource("dimension", ref, axis, (len(known.sizes),))) if size is None else size
            for axis, size in enumerate(known.sizes)
        )
        return dataclasses.replace(known, symbols=tuple(sizes))
    if elements and is_short(known) and known.value is None:
        shape = static_shape(known.shape) or ()
        sources = (SizeSource("element", ref, at, shape) for at in range(math.prod(shape)))
        return with_entries(known.type, list(map(fixed, sources)))
    return known


def is_short(known: AbstractValue) -> bool:
    """Whether it is a small integer tensor, such as a shape, whose elements are followed."""
    shape = static_shape(known.shape) if known.type.dtype in (DType.INT32, DType.INT64) else None
    return shape is not None and math.prod(shape) <= MOST_TERMS


def has_entries(known: AbstractValue) -> bool:
    """Whether it is an integer tensor that is known in part, or a known scalar or vector."""
    if known.value is None:
        return known.entries is not None
    return known.value.ndim <= 1 and known.value.dtype.kind == "i"


def with_entries(type_: TensorType, entries: Sequence[Size | None]) -> AbstractValue:
    if type_.dtype and all(isinstance(entry, int) for entry in entries):
        value = np.array(entries, type_.dtype.numpy)
        return AbstractValue(type_, value.reshape(static_shape(type_.shape) or ()))
    return AbstractValue(type_, entries=tuple(entries) if set(entries) != {None} else None)


def refine(shape: Shape, declared: Shape) -> Shape:
    """`shape` with its gaps filled from a declaration, unless the two disagree."""
    if shape is None:
        return declared
    if declared is None or not dims.compatible(shape, declared):
        return shape
    return tuple(b if a is None else a for a, b in zip(shape, declared, strict=True))


def likeness(known: AbstractValue) -> Hashable:
    """A key that is equal for two that may stand for each other, and that copies no weights."""
    if known.value is not None and (known.value.size > SMALL or known.value.dtype.kind == "f"):
        return known.type, id(known.value)
    return fingerprint(known)


def fingerprint(known: AbstractValue) -> Hashable:
    """Equal for two `AbstractValue`s that say the same."""
    if isinstance(known, Container):
        return known.type, known.element, known.length, known.is_empty, known.maker
    if known.value is None:
        return known.type, known.entries, known.symbols
    is_text = known.value.dtype.kind == "O"
    return known.type, tuple(known.value.flat) if is_text else known.value.tobytes()
