"""The kernels of TensorLists. XLA must know a list's capacity, and one shape for its elements."""

import numpy as np

from ...graph import DType
from ...ops import NodeContext
from .kernels import models, only_result
from .records import Refused
from .tensors import Elements, XlaList, XlaTensor, XlaValue, same_extents


@models("EmptyTensorList", "TensorListReserve")
def create(op: NodeContext, element_shape: XlaTensor, count: XlaTensor) -> XlaList:
    assert count.upper is not None
    if count.upper < 0:
        raise Refused(
            "list",
            "XLA needs a limit on the list's length. A loop keeps its values in such a list for "
            "its gradient, and has that limit only if it has maximum_iterations",
            "Give the loop maximum_iterations, or the list a fixed size.",
        )
    items = XlaList(int(count.upper), None, op.node.name * count.varies)
    sizes = element_shape.value
    if sizes is None or not sizes.ndim or (sizes < 0).any():
        return items
    return items.holding(XlaTensor(op.attr("element_dtype"), tuple(sizes.tolist())))


@models("TensorListFromTensor")
def from_tensor(op: NodeContext, x: XlaTensor, element_shape: XlaTensor) -> XlaList:
    bounded = {axis - 1: origin for axis, origin in x.bounded.items() if axis}
    return XlaList(x.shape[0], XlaTensor(x.dtype, x.shape[1:], bounded), x.bounded.get(0, ""))


@models("TensorListSplit")
def split(op: NodeContext, x: XlaTensor, element_shape: XlaTensor, lengths: XlaTensor) -> XlaList:
    assert lengths.value is not None
    if len(set(rows := lengths.value.tolist())) != 1:
        raise Refused("list", f"XLA needs elements of one length, not {rows}", "Pad them to one.")
    return XlaList(len(rows), XlaTensor(x.dtype, (rows[0], *x.shape[1:])))


@models("TensorListSetItem", "TensorListPushBack")
def write(op: NodeContext, items: XlaList, *operands: XlaValue) -> XlaList:
    item = operands[-1]
    if items.element is None:
        return items.holding(item)
    if isinstance(item, XlaTensor) and not same_extents(items.element, item):
        fault = f"it writes {item} into {items}, and XLA needs one shape for all the elements"
        raise Refused("list", fault, "Pad the elements to one size.", item.origin)
    return items


def _element(items: XlaList) -> XlaValue:
    if items.element is None:
        fault = "it reads a list before any write, so XLA cannot tell the shape of its elements"
        raise Refused("list", fault, "Give the TensorArray an element_shape.")
    return items.element


def _stacked(items: XlaList, count: int, bounded_by: str) -> XlaTensor:
    item = _element(items)
    if isinstance(item, XlaList):
        raise Refused("list", "XLA cannot make a tensor of a list of lists", "Nest fewer lists.")
    bounded = {axis + 1: origin for axis, origin in item.bounded.items()}
    return XlaTensor(
        item.dtype, (count, *item.shape), bounded | ({0: bounded_by} if bounded_by else {})
    )


@models("TensorListGetItem")
def get_item(op: NodeContext, items: XlaList, *_: XlaTensor) -> XlaValue:
    return _element(items)


@models("TensorListPopBack")
def pop_back(op: NodeContext, items: XlaList, _: XlaTensor) -> list[XlaValue]:
    return [items, _element(items)]


@models("TensorListStack")
def stack(op: NodeContext, items: XlaList, _: XlaTensor) -> XlaTensor:
    return _stacked(items, items.capacity, items.bounded_by)


@models("TensorListGather")
def gather(op: NodeContext, items: XlaList, indices: XlaTensor, _: XlaTensor) -> XlaTensor:
    return _stacked(items, indices.size, indices.origin)


@models("TensorListConcatV2")
def concat(op: NodeContext, items: XlaList, *_: XlaTensor) -> list[XlaTensor]:
    rows = _stacked(items, items.capacity, "")
    count, length, *rest = rows.shape
    lengths = Elements.constant(np.full(count, length, np.int64))
    return [XlaTensor(rows.dtype, (count * length, *rest)), XlaTensor.of(DType.INT64, lengths)]


@models("TensorListLength")
def length(op: NodeContext, items: XlaList) -> XlaTensor:
    high, varies = np.array(items.capacity, np.int32), np.array(bool(items.bounded_by))
    return XlaTensor.of(DType.INT32, Elements(high * ~varies, high, varies, varies & False))


@models("TensorListElementShape")
def element_shape(op: NodeContext, items: XlaList) -> XlaTensor:
    sizes = np.array(_stacked(items, 0, "").shape[1:], op.output_dtype().numpy)
    return XlaTensor.of(op.output_dtype(), Elements.constant(sizes))


@models("AddN")
def add(op: NodeContext, terms: list[XlaValue]) -> XlaValue:
    tensors = [term for term in terms if isinstance(term, XlaTensor)]
    if tensors:
        return only_result(op, *tensors)
    return max(terms, key=lambda items: isinstance(items, XlaList) and items.element is not None)
