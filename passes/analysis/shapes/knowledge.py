"""Comparing and combining what is known of tensors."""

from __future__ import annotations

import dataclasses
from collections.abc import Hashable, Sequence
from dataclasses import dataclass
from types import NoneType

import numpy as np

from ....graph import Dim, Shape, TensorType
from ....ops import Known, dims
from ....ops.constants import SMALL

UNKNOWN = Known(TensorType(None))


@dataclass(frozen=True, slots=True, eq=False)
class Container(Known):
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


def either(first: Known, second: Known) -> Known:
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
        return with_entries(common, dims.relax(first.ints, second.ints) or ())
    return Known(common)


def has_entries(known: Known) -> bool:
    """Whether it is an integer scalar or vector of which something is known."""
    if known.value is None:
        return known.entries is not None
    return known.value.ndim <= 1 and known.value.dtype.kind == "i"


def with_entries(type_: TensorType, entries: Sequence[Dim]) -> Known:
    if type_.dtype and None not in entries:
        return Known(type_, np.array(entries, type_.dtype.numpy).reshape(-1 if type_.shape else ()))
    return Known(type_, entries=tuple(entries) if set(entries) != {None} else None)


def refine(shape: Shape, declared: Shape) -> Shape:
    """`shape` with its gaps filled from a declaration, unless the two disagree."""
    if shape is None:
        return declared
    if declared is None or not dims.compatible(shape, declared):
        return shape
    return tuple(b if a is None else a for a, b in zip(shape, declared, strict=True))


def likeness(known: Known) -> Hashable:
    """Equal for two `Known`s of which either may stand for the other. It copies no weights."""
    if known.value is not None and (known.value.size > SMALL or known.value.dtype.kind == "f"):
        return known.type, id(known.value)
    return fingerprint(known) if type(known.entries) in (tuple, NoneType) else known


def fingerprint(known: Known) -> Hashable:
    """Equal for two `Known`s that say the same."""
    if isinstance(known, Container):
        return known.type, known.element, known.length, known.is_empty, known.maker
    if known.value is None:
        return known.type, known.entries and tuple(known.entries)
    is_text = known.value.dtype.kind == "O"
    return known.type, tuple(known.value.flat) if is_text else known.value.tobytes()
