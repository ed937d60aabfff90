"""TensorLists on the host. The compiler lowers the same ops to buffers."""

from __future__ import annotations

import functools
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from ...graph import DType, NDArray, Shape
from ...graph.tensors import format_shape, static_shape
from ..core import Array, NodeContext, OpContext, Trait, evaluates
from ..core.context import Opaque

_on_lists = functools.partial(evaluates, traits=Trait.LIST)


@dataclass(eq=False, slots=True)
class TensorList(Opaque):
    """The value of a variant tensor that holds a list. An op that changes it makes a new one."""

    items: tuple[Any, ...]
    """The elements, with None for one that was never written."""
    element_dtype: DType
    element_shape: Shape
    limit: int | None = None

    def __len__(self) -> int:
        return len(self.items)

    def __str__(self) -> str:
        return f"list of {len(self)} {self.element_dtype.short}{format_shape(self.element_shape)}"

    def holding(self, items: Iterable[Any]) -> TensorList:
        return TensorList(tuple(items), self.element_dtype, self.element_shape, self.limit)

    def zeros_like(self) -> TensorList:
        """`ZerosLike`, with which a loop's gradient starts."""
        return self.holding(map(zeros_like_item, self.items))

    def plus(self, op: OpContext, other: TensorList) -> TensorList:
        """`AddN`, element by element."""
        op.require(len(self) == len(other), f"its lists have {len(self)} and {len(other)} elements")
        return self.holding(
            add_items(op, a, b) for a, b in zip(self.items, other.items, strict=True)
        )


def zeros_like_item(item: Any) -> Any:
    """Zeros like what a list holds: an array, another variant, or nothing."""
    if item is None:
        return None
    return np.zeros_like(item) if isinstance(item, np.ndarray) else item.zeros_like()


def add_items(op: OpContext, a: Any, b: Any) -> Any:
    if a is None or b is None:
        return b if a is None else a
    if not isinstance(a, np.ndarray):
        return a.plus(op, b)
    merge_element_shapes(op, a.shape, b.shape)
    return np.asarray(a + b)


def read_shape(operand: NDArray) -> Shape:
    """The scalar -1 is an unknown rank, and -1 in a vector an unknown size."""
    return tuple(None if n < 0 else n for n in operand.tolist()) if operand.ndim else None


def write_shape(op: NodeContext, shape: Shape) -> NDArray:
    sizes = -1 if shape is None else [-1 if size is None else size for size in shape]
    return np.asarray(sizes, op.output_dtype().numpy)


def merge_element_shapes(op: NodeContext, a: Shape, b: Shape) -> Shape:
    if a is None or b is None or a == b:
        return b if a is None else a
    pairs = list(zip(a, b, strict=False))
    if len(a) != len(b) or any(None not in pair and pair[0] != pair[1] for pair in pairs):
        raise op.error(f"the list's elements are {format_shape(a)}, not {format_shape(b)}")
    return tuple(m if n is None else n for n, m in pairs)


def require_index(op: OpContext, index: Array, length: Array | int) -> None:
    fault = "the index {} is outside its list of {} elements"
    op.require((index >= 0) & (index < length), fault, index, length)


@_on_lists("EmptyTensorList")
def empty(op: OpContext, element_shape: NDArray, max_num_elements: NDArray) -> TensorList:
    limit = int(max_num_elements) if max_num_elements >= 0 else None
    return TensorList((), op.attr("element_dtype"), read_shape(element_shape), limit)


@_on_lists("TensorListReserve")
def reserve(op: OpContext, element_shape: NDArray, num_elements: NDArray) -> TensorList:
    op.require(num_elements >= 0, "it cannot reserve {} elements", num_elements)
    return _new(op, [None] * int(num_elements), element_shape)


@_on_lists("TensorListFromTensor")
def from_tensor(op: OpContext, tensor: NDArray, element_shape: NDArray) -> TensorList:
    rows = _rows(op, tensor)
    merge_element_shapes(op, read_shape(element_shape), tensor.shape[1:])
    return _new(op, rows, element_shape)


@_on_lists("TensorListSplit")
def split(op: OpContext, tensor: NDArray, element_shape: NDArray, lengths: NDArray) -> TensorList:
    fits = tensor.ndim and (lengths >= 0).all() and lengths.sum() == len(tensor)
    op.require(fits, f"the lengths {{}} do not add up to {format_shape(tensor.shape)}", lengths)
    return _new(op, np.split(tensor, np.cumsum(lengths))[:-1], element_shape)


@_on_lists("TensorListScatter", "TensorListScatterV2", host_only=True)
def scatter(
    op: OpContext, tensor: NDArray, indices: NDArray, element_shape: NDArray, count: Any = 0
) -> TensorList:
    return scatter_into(op, _new(op, [None] * int(count), element_shape), tensor, indices)


@_on_lists("TensorListScatterIntoExistingList", host_only=True)
def scatter_into(op: OpContext, old: TensorList, tensor: NDArray, indices: NDArray) -> TensorList:
    rows = _rows(op, tensor)
    op.require(len(rows) == indices.size, f"it has {len(rows)} rows for {indices.size} indices")
    op.require(indices >= 0, "its indices {} must not be negative", indices)
    items = _resized(old.items, max(len(old), indices.max(initial=-1) + 1))
    for index, row in zip(indices.ravel().tolist(), rows, strict=True):
        items[index] = row
    return old.holding(items)


@_on_lists("TensorListLength")
def length(op: OpContext, items: TensorList) -> NDArray:
    return np.asarray(len(items), np.int32)


@_on_lists("TensorListElementShape")
def element_shape_of(op: OpContext, items: TensorList) -> NDArray:
    return write_shape(op, items.element_shape)


@_on_lists("TensorListGetItem")
def get_item(op: OpContext, items: TensorList, index: NDArray, element_shape: NDArray) -> Any:
    found = items.items[_position(op, index, len(items))]
    return (
        _read(op, items, [index.item()], read_shape(element_shape))[0] if found is None else found
    )


@_on_lists("TensorListSetItem")
def set_item(op: OpContext, old: TensorList, index: NDArray, item: Any) -> TensorList:
    grows = op.attr("resize_if_index_out_of_bounds")
    items = _resized(old.items, max(len(old), index.item() + 1)) if grows else list(old.items)
    items[_position(op, index, len(items))] = _checked(op, old, item)
    return old.holding(items)


@_on_lists("TensorListPushBack")
def push_back(op: OpContext, old: TensorList, item: Any) -> TensorList:
    op.require(
        old.limit is None or len(old) < old.limit, f"the list is full at {len(old)} elements"
    )
    return old.holding((*old.items, _checked(op, old, item)))


@_on_lists("TensorListPopBack")
def pop_back(op: OpContext, old: TensorList, element_shape: NDArray) -> list[Any]:
    op.require(len(old) > 0, "the list is empty")
    return [old.holding(old.items[:-1]), *_read(op, old, [-1], read_shape(element_shape))]


@_on_lists("TensorListResize", host_only=True)
def resize(op: OpContext, old: TensorList, size: NDArray) -> TensorList:
    op.require(size >= 0, "a list cannot have {} elements", size)
    return old.holding(_resized(old.items, int(size)))


@_on_lists("TensorListConcatLists", host_only=True)
def concat_lists(op: OpContext, first: TensorList, second: TensorList) -> TensorList:
    merge_element_shapes(op, first.element_shape, second.element_shape)
    return first.holding((*first.items, *second.items))


@_on_lists("TensorListStack")
def stack(op: OpContext, items: TensorList, element_shape: NDArray) -> NDArray:
    count = op.attr("num_elements")
    op.require(count in (-1, len(items)), f"it expects {count} elements, not {len(items)}")
    return _stacked(op, items, range(len(items)), element_shape)


@_on_lists("TensorListGather")
def gather(op: OpContext, items: TensorList, indices: NDArray, element_shape: NDArray) -> NDArray:
    require_index(op, indices, len(items))
    return _stacked(op, items, indices.tolist(), element_shape)


def _stacked(op: OpContext, items: TensorList, indices: Sequence[int], hint: NDArray) -> NDArray:
    if not indices:
        shape = _full_shape(op, items, read_shape(hint))
        return np.zeros((0, *shape), items.element_dtype.numpy)
    return np.stack(_read(op, items, indices, read_shape(hint)))


@_on_lists("TensorListConcat", host_only=True)
@_on_lists("TensorListConcatV2")
def concat(
    op: OpContext, items: TensorList, element_shape: Any = None, leading_dims: Any = ()
) -> list[NDArray]:
    """An unwritten element takes its first size from the declared shape, else `leading_dims`."""
    hint = op.attr("element_shape").shape if element_shape is None else read_shape(element_shape)
    declared = items.element_shape
    known = merge_element_shapes(op, declared and declared[1:], hint and hint[1:])
    for item in items.items:
        known = known if item is None else merge_element_shapes(op, known, item.shape[1:])
    rest = static_shape(known)
    if rest is None:
        raise op.error(f"the shape {format_shape(known)} of its rows is not fully known")
    first = next((shape[0] for shape in (declared, hint) if shape and shape[0] is not None), None)
    dtype = items.element_dtype.numpy
    parts = [
        np.zeros((leading_dims[i] if first is None else first, *rest), dtype) if x is None else x
        for i, x in enumerate(items.items)
    ]
    joined = np.concatenate([np.zeros((0, *rest), dtype), *parts])
    return [joined, np.array([len(part) for part in parts], np.int64)]


def _new(op: OpContext, items: Iterable[Any], element_shape: NDArray) -> TensorList:
    return TensorList(tuple(items), op.attr("element_dtype"), read_shape(element_shape))


def _rows(op: OpContext, tensor: NDArray) -> list[NDArray]:
    op.require(tensor.ndim > 0, "it needs a tensor with at least one axis")
    return [tensor[index, ...] for index in range(len(tensor))]


def _position(op: OpContext, index: NDArray, length: int) -> int:
    require_index(op, index, length)
    return int(index.item())


def _resized(items: Sequence[Any], length: int) -> list[Any]:
    return [*items[:length], *[None] * (length - len(items))]


def _checked(op: OpContext, items: TensorList, item: Any) -> Any:
    if isinstance(item, np.ndarray) and item.shape != items.element_shape:
        merge_element_shapes(op, items.element_shape, item.shape)
    return item


def _read(op: OpContext, items: TensorList, indices: Sequence[int], hint: Shape) -> list[Any]:
    """An element that was never written reads as zeros."""
    found = [items.items[index] for index in indices]
    if all(item is not None for item in found):
        return found
    zeros = np.zeros(_full_shape(op, items, hint), items.element_dtype.numpy)
    return [zeros if item is None else item for item in found]


def _full_shape(op: OpContext, items: TensorList, hint: Shape) -> tuple[int, ...]:
    """The shape of an unwritten element: as declared, else as the written ones have it."""
    known = merge_element_shapes(op, items.element_shape, hint)
    if static_shape(known) is None:
        for item in items.items:
            known = known if item is None else merge_element_shapes(op, known, item.shape)
    shape = static_shape(known)
    if shape is None:
        raise op.error(
            f"it reads a list before any write, and the shape {format_shape(known)} of its "
            "elements is not fully known. Give the list an element_shape"
        )
    return shape
