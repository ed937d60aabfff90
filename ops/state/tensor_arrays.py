"""TensorArrays, the mutable lists of v1 loops. Their `flow` tensors only order the ops."""

from __future__ import annotations

import itertools
import operator
from collections.abc import Sequence
from dataclasses import dataclass, field

import numpy as np

from ...graph import DType, NDArray, Shape, TensorType
from ...graph.tensors import format_shape, static_shape
from ..core import Array
from ..core.context import Opaque, Value
from ..core.state import StateContext, fits, keeps_state

_FLOW = np.zeros((), np.float32)


@dataclass(eq=False)
class TensorArray(Opaque):
    dtype: DType
    size: int
    element_shape: Shape
    grows: bool = False
    clears: bool = True
    """An element may be read only once."""
    same_shapes: bool = False
    adds_up: bool = False
    """Writes to one index are summed, as a gradient needs."""
    elements: dict[int, Array] = field(default_factory=dict)
    shapes: dict[int, tuple[int, ...]] = field(default_factory=dict)
    """Kept after an element is cleared, since its gradient starts as zeros of that shape."""
    read: set[int] = field(default_factory=set)
    gradients: dict[str, TensorArray] = field(default_factory=dict)


def _versions(name: str) -> tuple[str, str]:
    return f"TensorArray{name}V2", f"TensorArray{name}V3"


def _with_flow(op: StateContext, array: TensorArray) -> list[Value]:
    return [array] if op.node.op.endswith("V2") else [array, _FLOW]


@keeps_state(*_versions(""))
def create(op: StateContext, size: Array) -> list[Value]:
    count = op.value(size).item()
    if count < 0:
        raise op.error(f"its size must not be negative, but is {count}")
    array = TensorArray(
        op.attr("dtype"),
        count,
        op.attr("element_shape").shape,
        grows=op.attr("dynamic_size"),
        clears=op.attr("clear_after_read"),
        same_shapes=op.node.get("identical_element_shapes", False),
    )
    return _with_flow(op, array)


@keeps_state(*_versions("Grad"), "TensorArrayGradWithShape")
def gradient(
    op: StateContext, array: TensorArray, flow: Array, prefix: Array | None = None
) -> list[Value]:
    source = op.attr("source")
    if source not in array.gradients:
        leading = () if prefix is None else tuple(op.value(prefix).tolist())
        element_shape = None if array.element_shape is None else leading + array.element_shape
        shapes = {index: leading + shape for index, shape in array.shapes.items()}
        array.grows = False
        array.gradients[source] = TensorArray(
            array.dtype, array.size, element_shape, adds_up=True, shapes=shapes
        )
    return _with_flow(op, array.gradients[source])


@keeps_state(*_versions("Size"))
def size(op: StateContext, array: TensorArray, flow: Array) -> NDArray:
    return np.asarray(array.size, np.int32)


@keeps_state(*_versions("Close"))
def close(op: StateContext, array: TensorArray) -> list[Value]:
    array.elements.clear()
    return []


@keeps_state(*_versions("Write"))
def write(op: StateContext, array: TensorArray, index: Array, value: Array, flow: Array) -> NDArray:
    _put(op, array, op.value(index).item(), value)
    return _FLOW


@keeps_state(*_versions("Read"))
def read(op: StateContext, array: TensorArray, index: Array, flow: Array) -> Array:
    return _take(op, array, op.value(index).item())


@keeps_state(*_versions("Scatter"))
def scatter(
    op: StateContext, array: TensorArray, indices: Array, value: Array, flow: Array
) -> NDArray:
    places = op.value(indices).tolist()
    if value.shape[:1] != (len(places),):
        raise op.error(f"it has {len(places)} indices for a value of {format_shape(value.shape)}")
    row_type = TensorType(array.dtype, value.shape[1:])
    for row, index in enumerate(places):
        _put(op, array, index, op.derive(operator.itemgetter((row, ...)), [value], row_type))
    return _FLOW


@keeps_state(*_versions("Split"))
def split(
    op: StateContext, array: TensorArray, value: Array, lengths: Array, flow: Array
) -> NDArray:
    counts = op.value(lengths).tolist()
    if value.shape[:1] != (sum(counts),) or min(counts, default=0) < 0:
        raise op.error(f"the lengths {counts} do not split a value of {format_shape(value.shape)}")
    if len(counts) != array.size and not (array.grows and len(counts) > array.size):
        raise op.error(f"it has {len(counts)} lengths for a TensorArray of size {array.size}")
    bounds = itertools.pairwise(itertools.accumulate(counts, initial=0))
    for index, (start, stop) in enumerate(bounds):
        piece = TensorType(array.dtype, (stop - start, *value.shape[1:]))
        _put(op, array, index, op.derive(operator.itemgetter(slice(start, stop)), [value], piece))
    return _FLOW


@keeps_state(*_versions("Gather"))
def gather(op: StateContext, array: TensorArray, indices: Array, flow: Array) -> Array:
    _narrow(op, array, op.attr("element_shape").shape)
    items = [_take(op, array, index) for index in op.value(indices).tolist()]
    if not items:
        return _empty(op, array, array.element_shape)
    stacked = TensorType(array.dtype, (len(items), *_common(op, [item.shape for item in items])))
    return op.derive(lambda *rows: np.stack(rows), items, stacked)


@keeps_state(*_versions("Concat"))
def concat(op: StateContext, array: TensorArray, flow: Array) -> list[Array]:
    items = [_take(op, array, index) for index in range(array.size)]
    if any(not item.shape for item in items):
        raise op.error("scalars cannot be concatenated. Stack them instead")
    lengths = np.asarray([item.shape[0] for item in items], np.int64)
    if not items:
        return [_empty(op, array, op.attr("element_shape_except0").shape), lengths]
    rest = _common(op, [item.shape[1:] for item in items])
    joined = TensorType(array.dtype, (int(lengths.sum()), *rest))
    return [op.derive(lambda *pieces: np.concatenate(pieces), items, joined), lengths]


def _put(op: StateContext, array: TensorArray, index: int, value: Array) -> None:
    if array.grows:
        array.size = max(array.size, index + 1)
    _require_inside(op, array, index)
    if not fits(value.shape, array.element_shape):
        raise _misfit(op, value.shape, array.element_shape)
    if array.same_shapes:
        array.element_shape = value.shape
    if index in array.read:
        raise op.error(f"index {index} cannot be written, since it has already been read")
    if index in array.elements:
        if not array.adds_up:
            raise op.error(f"index {index} has already been written. Write each index once")
        total = TensorType(array.dtype, _common(op, [array.shapes[index], value.shape]))
        value = op.derive(np.add, [array.elements[index], value], total)
    array.elements[index] = value
    array.shapes[index] = value.shape


def _take(op: StateContext, array: TensorArray, index: int) -> Array:
    _require_inside(op, array, index)
    if array.clears and index in array.read:
        raise op.error(f"index {index} was cleared by an earlier read. Set clear_after_read=False")
    if index not in array.elements:
        shape = static_shape(array.shapes.get(index, array.element_shape))
        if shape is None:
            raise op.error(f"index {index} was never written, and its shape is not fully known")
        array.elements[index] = np.zeros(shape, array.dtype.numpy)
    array.read.add(index)
    return array.elements.pop(index) if array.clears else array.elements[index]


def _require_inside(op: StateContext, array: TensorArray, index: int) -> None:
    if not 0 <= index < array.size:
        raise op.error(f"index {index} is outside a TensorArray of size {array.size}")


def _narrow(op: StateContext, array: TensorArray, shape: Shape) -> None:
    """Adds what an op declares of the elements' shape to what is known of it."""
    known = array.element_shape
    if known is None or shape is None:
        array.element_shape = shape if known is None else known
        return
    pairs = list(zip(known, shape, strict=False))
    if len(known) != len(shape) or any(None not in pair and len(set(pair)) > 1 for pair in pairs):
        raise _misfit(op, shape, known)
    array.element_shape = tuple(b if a is None else a for a, b in pairs)


def _misfit(op: StateContext, given: Shape, wanted: Shape) -> Exception:
    return op.error(f"the elements are {format_shape(wanted)}, not {format_shape(given)}")


def _common(op: StateContext, shapes: Sequence[tuple[int, ...]]) -> tuple[int, ...]:
    for shape in shapes:
        if shape != shapes[0]:
            raise _misfit(op, shape, shapes[0])
    return shapes[0]


def _empty(op: StateContext, array: TensorArray, element_shape: Shape) -> NDArray:
    shape = static_shape(element_shape)
    if shape is None:
        raise op.error(
            f"the TensorArray is empty, and its elements' shape {format_shape(element_shape)} is "
            "not fully known. Give it an element_shape"
        )
    return np.zeros((0, *shape), array.dtype.numpy)
