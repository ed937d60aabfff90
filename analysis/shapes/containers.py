"""Shape rules for TensorLists, TensorArrays, stacks and variables.

Each carries the shape of its elements along its edge, as a `Container`.
"""

import dataclasses

import numpy as np

from ...graph import Dim, DType, Shape, TensorType
from ...ops import AbstractValue, NodeContext
from ...ops.array.gathering import gather_nd_shape, gather_shape
from ...ops.array.shape import known_shape
from ...ops.core import SymbolicShape, dims, infers
from ...ops.core.context import numbers
from .knowledge import Container, refine

STACK_PUSH_OPS = ("StackPush", "StackPushV2")

_LIST = TensorType(DType.VARIANT, ())
_FLOW = TensorType(DType.FLOAT, ())


def _contents(known: AbstractValue) -> Container:
    return known if isinstance(known, Container) else Container(known.type)


def _count(known: AbstractValue) -> Dim:
    count = dims.count(known)
    return count if isinstance(count, int) else None


def _declared(element_shape: AbstractValue) -> Shape:
    """A scalar, which is -1, declares nothing."""
    return numbers(dims.as_shape(element_shape)) if element_shape.rank == 1 else None


def _element(items: AbstractValue, element_shape: AbstractValue) -> Shape:
    return refine(_contents(items).element, _declared(element_shape))


def _length(container: Container) -> AbstractValue | Shape:
    return (
        () if container.length is None else AbstractValue.of(np.array(container.length, np.int32))
    )


def _joined(container: Container, rest: Shape) -> list[Shape]:
    """The shapes of the elements joined along their first axis, and of those axes' lengths."""
    rows = dims.product((container.length, dims.size_along(container.element, 0)))
    tail = refine(dims.without_leading(container.element), rest)
    return [dims.concatenate((rows,), tail), (container.length,)]


def _part(tensor: AbstractValue) -> Shape:
    """The shape of a piece cut from a tensor's first axis."""
    return dims.concatenate((None,), dims.without_leading(tensor.shape))


@infers("EmptyTensorList")
def empty_list(op: NodeContext, element_shape: AbstractValue, limit: AbstractValue) -> Container:
    return Container(_LIST, element=_declared(element_shape), length=0, is_empty=True)


@infers("TensorListReserve")
def reserved_list(
    op: NodeContext, element_shape: AbstractValue, length: AbstractValue
) -> Container:
    return empty_list(op, element_shape, length).with_length(_count(length))


@infers("TensorListFromTensor")
def list_from_tensor(
    op: NodeContext, tensor: AbstractValue, element_shape: AbstractValue
) -> Container:
    element = refine(dims.without_leading(tensor.shape), _declared(element_shape))
    return Container(_LIST, element=element, length=dims.size_along(tensor.shape, 0))


@infers("TensorListScatter", "TensorListScatterV2")
def scattered_list(
    op: NodeContext,
    tensor: AbstractValue,
    indices: AbstractValue,
    element_shape: AbstractValue,
    *length: AbstractValue,
) -> Container:
    return list_from_tensor(op, tensor, element_shape).with_length(None)


@infers("TensorListScatterIntoExistingList")
def list_scatter(
    op: NodeContext, items: AbstractValue, tensor: AbstractValue, indices: AbstractValue
) -> Container:
    return _contents(items).holding(dims.without_leading(tensor.shape)).with_length(None)


@infers("TensorListSplit")
def split_list(
    op: NodeContext, tensor: AbstractValue, element_shape: AbstractValue, lengths: AbstractValue
) -> Container:
    element = refine(_part(tensor), _declared(element_shape))
    return Container(_LIST, element=element, length=dims.size_along(lengths.shape, 0))


@infers("TensorListSetItem")
def list_set_item(
    op: NodeContext, items: AbstractValue, index: AbstractValue, item: AbstractValue
) -> Container:
    result = _contents(items).holding(item.shape)
    return result.with_length(None) if op.attr("resize_if_index_out_of_bounds") else result


@infers("TensorListPushBack")
def list_push(op: NodeContext, items: AbstractValue, item: AbstractValue) -> Container:
    before = _contents(items)
    return before.holding(item.shape).with_length(dims.add((before.length, 1)))


@infers("TensorListPopBack")
def list_pop(
    op: NodeContext, items: AbstractValue, element_shape: AbstractValue
) -> list[AbstractValue | Shape]:
    before = _contents(items)
    length = before.length - 1 if before.length else None
    return [before.with_length(length), _element(items, element_shape)]


@infers("TensorListResize")
def list_resize(op: NodeContext, items: AbstractValue, length: AbstractValue) -> Container:
    return _contents(items).with_length(_count(length))


@infers("TensorListGetItem")
def list_item(
    op: NodeContext, items: AbstractValue, index: AbstractValue, element_shape: AbstractValue
) -> Shape:
    return _element(items, element_shape)


@infers("TensorListGather")
def list_gather(
    op: NodeContext, items: AbstractValue, indices: AbstractValue, element_shape: AbstractValue
) -> Shape:
    return dims.concatenate(dims.with_rank(op, indices.shape, 1), _element(items, element_shape))


@infers("TensorListStack")
def list_stack(op: NodeContext, items: AbstractValue, element_shape: AbstractValue) -> Shape:
    length = op.attr("num_elements") if op.attr("num_elements") >= 0 else _contents(items).length
    return dims.concatenate((length,), _element(items, element_shape))


@infers("TensorListConcat", "TensorListConcatV2")
def list_concat(op: NodeContext, items: AbstractValue, *others: AbstractValue) -> list[Shape]:
    return _joined(_contents(items), None)


@infers("TensorListLength")
def list_length(op: NodeContext, items: AbstractValue) -> AbstractValue | Shape:
    return _length(_contents(items))


def _array(handle: AbstractValue, flow: AbstractValue) -> Container:
    """Gradients compute with flows, which then know less than the handle does."""
    if isinstance(flow, Container):
        return flow
    return dataclasses.replace(_contents(handle), type=_FLOW, is_empty=False)


def _handle_and_flow(op: NodeContext, flow: Container) -> list[Container]:
    return [dataclasses.replace(flow, type=TensorType(op.output_dtype(), (2,))), flow]


@infers("TensorArrayV3")
def new_array(op: NodeContext, size: AbstractValue) -> list[Container]:
    length = None if op.attr("dynamic_size") else _count(size)
    element = op.attr("element_shape").shape
    return _handle_and_flow(op, Container(_FLOW, element=element, length=length, is_empty=True))


@infers("TensorArrayGradV3")
def gradient_array(op: NodeContext, handle: AbstractValue, flow: AbstractValue) -> list[Container]:
    return _handle_and_flow(op, _array(handle, flow))


@infers("TensorArrayWriteV3")
def array_write(
    op: NodeContext,
    handle: AbstractValue,
    index: AbstractValue,
    value: AbstractValue,
    flow: AbstractValue,
) -> AbstractValue:
    return _array(handle, flow).holding(value.shape)


@infers("TensorArrayScatterV3")
def array_scatter(
    op: NodeContext,
    handle: AbstractValue,
    at: AbstractValue,
    value: AbstractValue,
    flow: AbstractValue,
) -> AbstractValue:
    return _array(handle, flow).holding(dims.without_leading(value.shape))


@infers("TensorArraySplitV3")
def array_split(
    op: NodeContext,
    handle: AbstractValue,
    value: AbstractValue,
    lengths: AbstractValue,
    flow: AbstractValue,
) -> AbstractValue:
    return _array(handle, flow).holding(_part(value))


@infers("TensorArrayReadV3")
def array_read(
    op: NodeContext, handle: AbstractValue, index: AbstractValue, flow: AbstractValue
) -> Shape:
    return _array(handle, flow).element


@infers("TensorArrayGatherV3")
def array_gather(
    op: NodeContext, handle: AbstractValue, indices: AbstractValue, flow: AbstractValue
) -> Shape:
    element = refine(_array(handle, flow).element, op.attr("element_shape").shape)
    return dims.concatenate(dims.with_rank(op, indices.shape, 1), element)


@infers("TensorArrayConcatV3")
def array_concat(op: NodeContext, handle: AbstractValue, flow: AbstractValue) -> list[Shape]:
    return _joined(_array(handle, flow), op.attr("element_shape_except0").shape)


@infers("TensorArraySizeV3")
def array_size(
    op: NodeContext, handle: AbstractValue, flow: AbstractValue
) -> AbstractValue | Shape:
    return _length(_array(handle, flow))


@infers("Stack", "StackV2")
def new_stack(op: NodeContext, *limit: AbstractValue) -> Container:
    return Container(TensorType(op.output_dtype(), (2,)), is_empty=True, maker=op.node.name)


@infers(*STACK_PUSH_OPS)
def stack_push(op: NodeContext, handle: AbstractValue, item: AbstractValue) -> AbstractValue:
    return item


@infers("VarHandleOp")
def variable_handle(op: NodeContext) -> Container:
    return Container(TensorType(DType.RESOURCE, ()), element=op.attr("shape").shape)


@infers("StackPop", "StackPopV2", "ReadVariableOp")
def held_shape(op: NodeContext, handle: AbstractValue) -> Shape:
    return _contents(handle).element


@infers("_ReadVariablesOp")
def held_shapes(op: NodeContext, handles: list[AbstractValue]) -> list[Shape]:
    return [held_shape(op, handle) for handle in handles]


@infers("VariableShape")
def variable_shape(op: NodeContext, handle: AbstractValue) -> AbstractValue:
    return known_shape(op, _variable(handle))


@infers("ResourceGather")
def variable_gather(
    op: NodeContext, handle: AbstractValue, indices: AbstractValue
) -> SymbolicShape:
    return gather_shape(op, _variable(handle), indices)


@infers("ResourceGatherNd")
def variable_gather_nd(op: NodeContext, handle: AbstractValue, indices: AbstractValue) -> Shape:
    return gather_nd_shape(op, _variable(handle), indices)


def _variable(handle: AbstractValue) -> AbstractValue:
    return AbstractValue(TensorType(None, _contents(handle).element))


@infers("VarIsInitializedOp", "IsVariableInitialized")
def is_initialized(op: NodeContext, variable: AbstractValue) -> Shape:
    return ()


@infers("VariableV2", "Variable", "TemporaryVariable")
def reference_variable(op: NodeContext) -> Shape:
    """The oldest op cannot tell a scalar from an unknown shape."""
    shape: Shape = op.attr("shape").shape
    return (shape or None) if op.node.op == "Variable" else shape


@infers("Assign")
def assigned(op: NodeContext, variable: AbstractValue, value: AbstractValue) -> Shape:
    return refine(value.shape, variable.shape if op.attr("validate_shape") else None)
