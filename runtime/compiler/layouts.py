"""The fixed form that a value needs in order to pass through a loop or out of a branch."""

from dataclasses import dataclass, replace
from typing import Any, TypeAlias

import numpy as np

from ...graph import DType, TensorType
from ...graph.tensors import format_shape
from .lists import BufferList


@dataclass(frozen=True, slots=True)
class ListLayout:
    capacity: int
    element_shape: tuple[int, ...] | None
    """The shape of an element; None until one is written."""
    length: int | None
    """The number of elements; None if it is known only at run time."""

    def __str__(self) -> str:
        return f"a list with room for {self.capacity} of {format_shape(self.element_shape)}"


Layout: TypeAlias = TensorType | ListLayout


def layout_of(value: Any) -> Layout:
    if not isinstance(value, BufferList):
        return TensorType(DType.of(value.dtype), value.shape)
    element_shape = None if value.buffer is None else value.buffer.shape[1:]
    return ListLayout(value.capacity, element_shape, value.static_length)


def joined(a: Layout, b: Layout) -> Layout | None:
    """The layout that holds values of both, if there is one."""
    if not (isinstance(a, ListLayout) and isinstance(b, ListLayout)):
        return a if a == b else None
    shapes = {a.element_shape, b.element_shape} - {None}
    if a.capacity != b.capacity or len(shapes) > 1:
        return None
    length = a.length if a.length == b.length else None
    return ListLayout(a.capacity, next(iter(shapes), None), length)


def in_layout(value: Any, layout: Layout) -> Any:
    if not isinstance(layout, ListLayout):
        return value
    if layout.element_shape is not None:
        value = value.allocated(layout.element_shape)
    if layout.length is None and value.static_length is not None:
        value = replace(value, static_length=None, traced_length=np.int32(value.static_length))
    # What a list was declared to hold may differ between branches, and JAX compares it.
    return replace(value, declared=layout.element_shape) if value.buffer is not None else value
