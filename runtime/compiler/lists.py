"""TensorLists in compiled code, where a list is one buffer with a row for each element."""

from __future__ import annotations

import dataclasses
from collections.abc import Callable
from dataclasses import dataclass, field
from typing import Any

import jax
import jax.numpy as jnp
import numpy as np

from ...graph import DType, Shape
from ...graph.tensors import format_shape, static_shape
from ...ops import Array
from ...ops.core.context import is_static
from ...ops.core.numerics import lax
from ...ops.state.tensor_lists import merge_element_shapes, read_shape, require_index, write_shape
from .lowering import Lowering, TracingContext

LOWERINGS: dict[str, Lowering] = {}


@jax.tree_util.register_dataclass
@dataclass(frozen=True, eq=False)
class BufferList:
    buffer: Array | None
    """A row for each element; None until the first write shows their shape."""
    dtype: DType = field(metadata={"static": True})
    declared: Shape = field(metadata={"static": True})
    capacity: int = field(metadata={"static": True})
    static_length: int | None = field(metadata={"static": True})
    traced_length: Array | None = None

    @property
    def length(self) -> Array:
        traced = self.traced_length
        return np.array(self.static_length, np.int32) if traced is None else traced

    @property
    def element_shape(self) -> Shape:
        return self.declared if self.buffer is None else self.buffer.shape[1:]

    def allocated(self, element_shape: tuple[int, ...]) -> BufferList:
        if self.buffer is not None:
            return self
        zeros = jnp.zeros((self.capacity, *element_shape), self.dtype.numpy)
        return dataclasses.replace(self, buffer=zeros)

    def zeros_like(self) -> BufferList:
        zeros = None if self.buffer is None else jnp.zeros_like(self.buffer)
        return dataclasses.replace(self, buffer=zeros)

    def plus(self, op: TracingContext, other: BufferList) -> BufferList:
        fault = "its lists have {} and {} elements"
        op.require(self.length == other.length, fault, self.length, other.length)
        if self.buffer is None or other.buffer is None:
            return other if self.buffer is None else self
        return dataclasses.replace(self, buffer=jnp.add(self.buffer, other.buffer))

    def with_length(self, length: Array) -> BufferList:
        if is_static(length):
            return dataclasses.replace(self, static_length=int(length), traced_length=None)
        return dataclasses.replace(self, static_length=None, traced_length=length)


def _lowers(name: str) -> Callable[[Callable[..., Any]], Callable[..., Any]]:
    def register(rule: Callable[..., Any]) -> Callable[..., Any]:
        def lowering(op: TracingContext, inputs: list[Any]) -> list[Any]:
            result = rule(op, *map(op.scope.on_device, inputs))
            return result if isinstance(result, list) else [result]

        LOWERINGS[name] = lowering
        return rule

    return register


@_lowers("TensorListReserve")
def _reserve(op: TracingContext, element_shape: Array, num_elements: Array) -> BufferList:
    count = int(op.constant(num_elements, "num_elements"))
    if count < 0:
        raise op.error(f"it cannot reserve {count} elements")
    return _unwritten(op, element_shape, count, count)


@_lowers("EmptyTensorList")
def _empty(op: TracingContext, element_shape: Array, max_num_elements: Array) -> BufferList:
    capacity = int(op.constant(max_num_elements, "max_num_elements"))
    if capacity < 0:
        raise op.unsupported(
            "XLA needs a limit on the list's length. Set max_num_elements, "
            "or maximum_iterations on the loop that fills it"
        )
    return _unwritten(op, element_shape, capacity, 0)


@_lowers("TensorListFromTensor")
def _from_tensor(op: TracingContext, tensor: Array, element_shape: Array) -> BufferList:
    if not tensor.ndim:
        raise op.error("it needs a tensor with at least one axis")
    merge_element_shapes(op, _declared(op, element_shape), tensor.shape[1:])
    return _holding(op, tensor)


@_lowers("TensorListSplit")
def _split(op: TracingContext, tensor: Array, element_shape: Array, lengths: Array) -> BufferList:
    rows = op.constant(lengths, "lengths").tolist()
    if len(set(rows)) != 1:
        raise op.unsupported(f"XLA needs elements of one length, not {rows}")
    if not tensor.ndim or sum(rows) != len(tensor):
        raise op.error(f"the lengths {rows} do not add up to {format_shape(tensor.shape)}")
    return _holding(op, tensor.reshape(len(rows), rows[0], *tensor.shape[1:]))


@_lowers("TensorListLength")
def _length(op: TracingContext, items: BufferList) -> Array:
    return items.length


@_lowers("TensorListElementShape")
def _element_shape(op: TracingContext, items: BufferList) -> Array:
    return write_shape(op, items.element_shape)


@_lowers("TensorListGetItem")
def _get_item(op: TracingContext, items: BufferList, index: Array, element_shape: Array) -> Array:
    require_index(op, index, items.length)
    return _row(_readable(op, items, element_shape), index)


@_lowers("TensorListGather")
def _gather(op: TracingContext, items: BufferList, indices: Array, element_shape: Array) -> Array:
    require_index(op, indices, items.length)
    return jnp.take(_not_empty(_readable(op, items, element_shape)), indices, axis=0, mode="clip")


@_lowers("TensorListSetItem")
def _set_item(op: TracingContext, items: BufferList, index: Array, item: Array) -> BufferList:
    if op.attr("resize_if_index_out_of_bounds") and not items.capacity:
        raise op.unsupported("XLA cannot grow a list. Give the TensorArray a fixed size")
    require_index(op, index, items.length)
    return _written(op, items, index, item)


@_lowers("TensorListPushBack")
def _push_back(op: TracingContext, items: BufferList, item: Array) -> BufferList:
    op.require(items.length < items.capacity, f"the list is full at {items.capacity} elements")
    return _written(op, items, items.length, item).with_length(items.length + 1)


@_lowers("TensorListPopBack")
def _pop_back(op: TracingContext, items: BufferList, element_shape: Array) -> list[Any]:
    op.require(items.length > 0, "the list is empty")
    last = items.length - 1
    return [items.with_length(last), _row(_readable(op, items, element_shape), last)]


@_lowers("TensorListStack")
def _stack(op: TracingContext, items: BufferList, element_shape: Array) -> Array:
    count = op.attr("num_elements")
    if count < 0:
        count = _static_length(op, items)
    op.require(items.length == count, f"it expects {count} elements, not {{}}", items.length)
    return _readable(op, items, element_shape)[:count]


@_lowers("TensorListConcatV2")
def _concat(
    op: TracingContext, items: BufferList, element_shape: Array, leading_dims: Array
) -> list[Array]:
    count = _static_length(op, items)
    rows = _readable(op, items, np.asarray(-1))[:count]
    if rows.ndim < 2:
        raise op.error("it cannot concatenate scalars")
    joined = rows.reshape(count * rows.shape[1], *rows.shape[2:])
    return [joined, np.full(count, rows.shape[1], np.int64)]


def _declared(op: TracingContext, element_shape: Array) -> Shape:
    return read_shape(op.constant(element_shape, "element_shape"))


def _element_dtype(op: TracingContext) -> DType:
    dtype: DType = op.attr("element_dtype")
    if dtype in (DType.VARIANT, DType.STRING):
        raise op.unsupported(f"a list of {dtype} elements cannot be compiled")
    return dtype


def _unwritten(op: TracingContext, element_shape: Array, capacity: int, length: int) -> BufferList:
    items = BufferList(None, _element_dtype(op), _declared(op, element_shape), capacity, length)
    shape = static_shape(items.declared)
    return items if shape is None else items.allocated(shape)


def _holding(op: TracingContext, rows: Array) -> BufferList:
    return BufferList(rows, _element_dtype(op), rows.shape[1:], len(rows), len(rows))


def _static_length(op: TracingContext, items: BufferList) -> int:
    if items.static_length is None:
        raise op.unsupported(
            "the list's length is known only at run time. Reserve its elements, then set them"
        )
    return items.static_length


def _readable(op: TracingContext, items: BufferList, element_shape: Array) -> Array:
    """The buffer. Elements that were never written read as zeros, if their shape is known."""
    if items.buffer is not None:
        return items.buffer
    known = merge_element_shapes(op, items.declared, _declared(op, element_shape))
    shape = static_shape(known)
    if shape is None:
        raise op.error(
            f"it reads a list before any write, and the shape {format_shape(known)} of its "
            "elements is not fully known. Give the list an element_shape"
        )
    return jnp.zeros((items.capacity, *shape), items.dtype.numpy)


def _written(op: TracingContext, items: BufferList, index: Array, item: Array) -> BufferList:
    merge_element_shapes(op, items.element_shape, item.shape)
    items = items.allocated(item.shape)
    if not items.capacity:
        return items
    buffer = lax().dynamic_update_index_in_dim(
        items.buffer, item, index.reshape(()), 0, allow_negative_indices=False
    )
    return dataclasses.replace(items, buffer=buffer)


def _row(buffer: Array, index: Array) -> Array:
    return lax().dynamic_index_in_dim(
        _not_empty(buffer), index.reshape(()), keepdims=False, allow_negative_indices=False
    )


def _not_empty(buffer: Array) -> Array:
    """The body of a loop that never runs is still traced, and may read a list with no rows."""
    return buffer if len(buffer) else jnp.zeros((1, *buffer.shape[1:]), buffer.dtype)
