"""Resource and reference variables. On the host, both kinds of edge carry a `Variable`."""

import numpy as np

from ...graph import Builder, NDArray, TensorRef
from ...graph.tensors import format_shape
from ..core import Array, NodeContext
from ..core.decompositions import accesses
from ..core.state import StateContext, Variable, keeps_state
from ..padding import Buffer, PadContext, pads
from ..padding.indices import index_depth
from ..padding.masks import mask

_STEPS = {f"Assign{how}{kind}": how for how in ("Add", "Sub") for kind in ("", "VariableOp")}
_IN_PLACE = ("Update", "Add", "Sub", "Min", "Max")
_KINDS = ("", "Resource")
_SCATTERS = {f"{kind}Scatter{how}": how for kind in _KINDS for how in (*_IN_PLACE, "Mul", "Div")}
_ND_SCATTERS = {f"{kind}ScatterNd{how}": how for kind in _KINDS for how in _IN_PLACE}
_MASKS = ("begin_mask", "end_mask", "ellipsis_mask", "new_axis_mask", "shrink_axis_mask")


@keeps_state("VarHandleOp", "VariableV2", "Variable")
def declare(op: StateContext) -> Variable:
    return op.variables.declared_by(op.node)


@keeps_state("_ReadVariablesOp")
def read_several(op: StateContext, variables: list[Variable]) -> list[Array]:
    return [op.variables.read(op, variable) for variable in variables]


@keeps_state("VarIsInitializedOp", "IsVariableInitialized")
def is_initialized(op: StateContext, variable: Variable) -> NDArray:
    return np.asarray(variable.value is not None)


@keeps_state("DestroyResourceOp")
def destroy(op: StateContext, variable: Variable) -> list[Variable]:
    return op.store(variable, None)


def _same_shape(op: StateContext, variable: Variable, value: Array) -> None:
    held = op.variables.read(op, variable).shape
    if held != value.shape:
        shapes = f"{format_shape(held)}, but the value is {format_shape(value.shape)}"
        raise op.error(f"the variable '{variable.name}' is {shapes}")


def _validated_shape(op: StateContext, variable: Variable, value: Array) -> None:
    if op.attr("validate_shape") and variable.value is not None:
        _same_shape(op, variable, value)


def _whole_rows(op: StateContext, variable: Variable, indices: Array, updates: Array) -> None:
    wanted = (*indices.shape, *op.variables.read(op, variable).shape[1:])
    if updates.shape not in ((), wanted):
        given = format_shape(updates.shape)
        raise op.error(f"updates must be a scalar or {format_shape(wanted)}, not {given}")


@accesses("ReadVariableOp")
@accesses("Assign", "AssignVariableOp", writes=True, check=_validated_shape)
def last_operand(build: Builder, op: NodeContext, *operands: TensorRef) -> TensorRef:
    return operands[-1]


@accesses("VariableShape")
def shape(build: Builder, op: NodeContext, value: TensorRef) -> TensorRef:
    return build.op("Shape", value, out_type=op.attr("out_type"))


@accesses(*_STEPS, writes=True, check=_same_shape)
def assign_step(build: Builder, op: NodeContext, value: TensorRef, step: TensorRef) -> TensorRef:
    return build.op(_STEPS[op.node.op], value, step)


@accesses("ResourceGather")
def gather(build: Builder, op: NodeContext, value: TensorRef, indices: TensorRef) -> TensorRef:
    batch_dims = op.node.get("batch_dims", 0)
    return build.op("GatherV2", value, indices, max(batch_dims, 0), batch_dims=batch_dims)


@pads("ResourceGather")
def pad_gather(op: PadContext, handle: Buffer, indices: Buffer) -> Buffer:
    batch = op.attr("batch_dims")
    batch += indices.rank if batch < 0 else 0
    op.require_static(indices.dims[:batch], "batch of indices into a variable")
    dims = (*indices.dims, *op.variable_dims(handle)[batch + 1 :])
    return op.apply(dims, handle, mask(op, indices, range(indices.rank), 0))


@accesses("ResourceGatherNd")
def gather_nd(build: Builder, op: NodeContext, value: TensorRef, indices: TensorRef) -> TensorRef:
    return build.op("GatherNd", value, indices)


@pads("ResourceGatherNd")
def pad_gather_nd(op: PadContext, handle: Buffer, indices: Buffer) -> Buffer:
    dims = (*indices.dims[:-1], *op.variable_dims(handle)[index_depth(op, indices) :])
    return op.apply(dims, handle, mask(op, indices, range(indices.rank - 1), 0))


@accesses(*_SCATTERS, writes=True, check=_whole_rows)
def scatter(
    build: Builder, op: NodeContext, value: TensorRef, indices: TensorRef, updates: TensorRef
) -> TensorRef:
    how = _SCATTERS[op.node.op]
    updates = build.op("BroadcastTo", updates, build.op("Shape", gather(build, op, value, indices)))
    if how in _IN_PLACE:
        return build.op(f"TensorScatter{how}", value, build.op("ExpandDims", indices, -1), updates)
    length = build.op("GatherV2", build.op("Shape", value), 0, 0)
    return build.op(how, value, build.op("UnsortedSegmentProd", updates, indices, length))


@accesses(*_ND_SCATTERS, writes=True)
def scatter_nd(build: Builder, op: NodeContext, *operands: TensorRef) -> TensorRef:
    return build.op(f"TensorScatter{_ND_SCATTERS[op.node.op]}", *operands)


@accesses("StridedSliceAssign", "ResourceStridedSliceAssign", writes=True)
def assign_slice(build: Builder, op: NodeContext, *operands: TensorRef) -> TensorRef:
    masks = {name: op.attr(name) for name in _MASKS}
    return build.op("TensorStridedSliceUpdate", *operands, **masks)
