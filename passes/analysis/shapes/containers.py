"""Shape rules for TensorLists, TensorArrays, stacks and variables.

Each carries the shape of its elements along its edge, as a `Container`.
"""

import dataclasses

import numpy as np

from ....graph import DType, Shape, TensorType
from ....ops import Known, NodeContext, dims
from ....ops.gathering import gather_nd_shape, gather_shape
from ....ops.metadata import known_shape
from ....ops.registry import infers
from .knowledge import Container, refine

STACK_PUSH_OPS = ("StackPush", "StackPushV2")

_LIST = TensorType(DType.VARIANT, ())
_FLOW = TensorType(DType.FLOAT, ())


def _contents(known: Known) -> Container:
    return known if isinstance(known, Container) else Container(known.type)


def _declared(element_shape: Known) -> Shape:
    """A scalar, which is -1, declares nothing."""
    return dims.as_shape(element_shape) if element_shape.rank == 1 else None


def _element(items: Known, element_shape: Known) -> Shape:
    return refine(_contents(items).element, _declared(element_shape))


def _length(container: Container) -> Known | Shape:
    return () if container.length is None else Known.of(np.array(container.length, np.int32))


def _joined(container: Container, rest: Shape) -> list[Shape]:
    """The shapes of the elements joined along their first axis, and of those axes' lengths."""
    rows = dims.product((container.length, dims.size_along(container.element, 0)))
    tail = refine(dims.without_leading(container.element), rest)
    return [dims.concatenate((rows,), tail), (container.length,)]


def _part(tensor: Known) -> Shape:
    """The shape of a piece cut from a tensor's first axis."""
    return dims.concatenate((None,), dims.without_leading(tensor.shape))


@infers("EmptyTensorList")
def empty_list(op: NodeContext, element_shape: Known, limit: Known) -> Container:
    return Container(_LIST, element=_declared(element_shape), length=0, is_empty=True)


@infers("TensorListReserve")
def reserved_list(op: NodeContext, element_shape: Known, length: Known) -> Container:
    return empty_list(op, element_shape, length).with_length(dims.count(length))


@infers("TensorListFromTensor")
def list_from_tensor(op: NodeContext, tensor: Known, element_shape: Known) -> Container:
    element = refine(dims.without_leading(tensor.shape), _declared(element_shape))
    return Container(_LIST, element=element, length=dims.size_along(tensor.shape, 0))


@infers("TensorListScatter", "TensorListScatterV2")
def scattered_list(
    op: NodeContext, tensor: Known, indices: Known, element_shape: Known, *length: Known
) -> Container:
    return list_from_tensor(op, tensor, element_shape).with_length(None)


@infers("TensorListScatterIntoExistingList")
def list_scatter(op: NodeContext, items: Known, tensor: Known, indices: Known) -> Container:
    return _contents(items).holding(dims.without_leading(tensor.shape)).with_length(None)


@infers("TensorListSplit")
def split_list(op: NodeContext, tensor: Known, element_shape: Known, lengths: Known) -> Container:
    element = refine(_part(tensor), _declared(element_shape))
    return Container(_LIST, element=element, length=dims.size_along(lengths.shape, 0))


@infers("TensorListSetItem")
def list_set_item(op: NodeContext, items: Known, index: Known, item: Known) -> Container:
    result = _contents(items).holding(item.shape)
    return result.with_length(None) if op.attr("resize_if_index_out_of_bounds") else result


@infers("TensorListPushBack")
def list_push(op: NodeContext, items: Known, item: Known) -> Container:
    before = _contents(items)
    return before.holding(item.shape).with_length(dims.add((before.length, 1)))


@infers("TensorListPopBack")
def list_pop(op: NodeContext, items: Known, element_shape: Known) -> list[Known | Shape]:
    before = _contents(items)
    length = before.length - 1 if before.length else None
    return [before.with_length(length), _element(items, element_shape)]


@infers("TensorListResize")
def list_resize(op: NodeContext, items: Known, length: Known) -> Container:
    return _contents(items).with_length(dims.count(length))


@infers("TensorListGetItem")
def list_item(op: NodeContext, items: Known, index: Known, element_shape: Known) -> Shape:
    return _element(items, element_shape)


@infers("TensorListGather")
def list_gather(op: NodeContext, items: Known, indices: Known, element_shape: Known) -> Shape:
    return dims.concatenate(dims.with_rank(op, indices.shape, 1), _element(items, element_shape))


@infers("TensorListStack")
def list_stack(op: NodeContext, items: Known, element_shape: Known) -> Shape:
    length = op.attr("num_elements") if op.attr("num_elements") >= 0 else _contents(items).length
    return dims.concatenate((length,), _element(items, element_shape))


@infers("TensorListConcat", "TensorListConcatV2")
def list_concat(op: NodeContext, items: Known, *others: Known) -> list[Shape]:
    return _joined(_contents(items), None)


@infers("TensorListLength")
def list_length(op: NodeContext, items: Known) -> Known | Shape:
    return _length(_contents(items))


def _array(handle: Known, flow: Known) -> Container:
    """Gradients compute with flows, which then know less than the handle does."""
    if isinstance(flow, Container):
        return flow
    return dataclasses.replace(_contents(handle), type=_FLOW, is_empty=False)


def _handle_and_flow(op: NodeContext, flow: Container) -> list[Container]:
    return [dataclasses.replace(flow, type=TensorType(op.output_dtype(), (2,))), flow]


@infers("TensorArrayV3")
def new_array(op: NodeContext, size: Known) -> list[Container]:
    length = None if op.attr("dynamic_size") else dims.count(size)
    element = op.attr("element_shape").shape
    return _handle_and_flow(op, Container(_FLOW, element=element, length=length, is_empty=True))


@infers("TensorArrayGradV3")
def gradient_array(op: NodeContext, handle: Known, flow: Known) -> list[Container]:
    return _handle_and_flow(op, _array(handle, flow))


@infers("TensorArrayWriteV3")
def array_write(op: NodeContext, handle: Known, index: Known, value: Known, flow: Known) -> Known:
    return _array(handle, flow).holding(value.shape)


@infers("TensorArrayScatterV3")
def array_scatter(op: NodeContext, handle: Known, at: Known, value: Known, flow: Known) -> Known:
    return _array(handle, flow).holding(dims.without_leading(value.shape))


@infers("TensorArraySplitV3")
def array_split(op: NodeContext, handle: Known, value: Known, lengths: Known, flow: Known) -> Known:
    return _array(handle, flow).holding(_part(value))


@infers("TensorArrayReadV3")
def array_read(op: NodeContext, handle: Known, index: Known, flow: Known) -> Shape:
    return _array(handle, flow).element


@infers("TensorArrayGatherV3")
def array_gather(op: NodeContext, handle: Known, indices: Known, flow: Known) -> Shape:
    element = refine(_array(handle, flow).element, op.attr("element_shape").shape)
    return dims.concatenate(dims.with_rank(op, indices.shape, 1), element)


@infers("TensorArrayConcatV3")
def array_concat(op: NodeContext, handle: Known, flow: Known) -> list[Shape]:
    return _joined(_array(handle, flow), op.attr("element_shape_except0").shape)


@infers("TensorArraySizeV3")
def array_size(op: NodeContext, handle: Known, flow: Known) -> Known | Shape:
    return _length(_array(handle, flow))


@infers("Stack", "StackV2")
def new_stack(op: NodeContext, *limit: Known) -> Container:
    return Container(TensorType(op.output_dtype(), (2,)), is_empty=True, maker=op.node.name)


@infers(*STACK_PUSH_OPS)
def stack_push(op: NodeContext, handle: Known, item: Known) -> Known:
    return item


@infers("VarHandleOp")
def variable_handle(op: NodeContext) -> Container:
    return Container(TensorType(DType.RESOURCE, ()), element=op.attr("shape").shape)


@infers("StackPop", "StackPopV2", "ReadVariableOp")
def held_shape(op: NodeContext, handle: Known) -> Shape:
    return _contents(handle).element


@infers("_ReadVariablesOp")
def held_shapes(op: NodeContext, handles: list[Known]) -> list[Shape]:
    return [held_shape(op, handle) for handle in handles]


@infers("VariableShape")
def variable_shape(op: NodeContext, handle: Known) -> Known:
    return known_shape(op, _variable(handle))


@infers("ResourceGather")
def variable_gather(op: NodeContext, handle: Known, indices: Known) -> Shape:
    return gather_shape(op, _variable(handle), indices)


@infers("ResourceGatherNd")
def variable_gather_nd(op: NodeContext, handle: Known, indices: Known) -> Shape:
    return gather_nd_shape(op, _variable(handle), indices)


def _variable(handle: Known) -> Known:
    return Known(TensorType(None, _contents(handle).element))


@infers("VarIsInitializedOp", "IsVariableInitialized")
def is_initialized(op: NodeContext, variable: Known) -> Shape:
    return ()


@infers("VariableV2", "Variable", "TemporaryVariable")
def reference_variable(op: NodeContext) -> Shape:
    """The oldest op cannot tell a scalar from an unknown shape."""
    shape: Shape = op.attr("shape").shape
    return (shape or None) if op.node.op == "Variable" else shape


@infers("Assign")
def assigned(op: NodeContext, variable: Known, value: Known) -> Shape:
    return refine(value.shape, variable.shape if op.attr("validate_shape") else None)
