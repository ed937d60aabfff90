"""Resource and reference variables. On the host, both kinds of edge carry a `Variable`."""

import numpy as np

from ...graph import Builder, NDArray, TensorRef
from ...graph.tensors import format_shape
from ..core import Array, NodeContext
from ..core.decompositions import accesses
from ..core.numerics import highest, lowest
from ..core.state import StateContext, Variable, keeps_state
from ..padding import Buffer, Dimension, PadContext, pads
from ..padding.indices import index_depth
from ..padding.layout import rearrange
from ..padding.masks import conformed, mask, positions, take
from ..sizes.polynomials import product
from ..sizes.symbolic import equal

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


@pads("AssignVariableOp", "AssignAddVariableOp", "AssignSubVariableOp")
def pad_write(op: PadContext, handle: Buffer, *operands: Buffer) -> list[Buffer]:
    """Padding never reaches a variable: a bounded operand is cut to the variable's shape."""
    dims = op.variable_dims(handle)
    op.repeat(handle, *(conformed(op, x, dims) if x.is_bounded else x for x in operands))
    return []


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


@pads(*(name for name in (*_SCATTERS, *_ND_SCATTERS) if name.startswith("Resource")))
def pad_scatter(op: PadContext, handle: Buffer, indices: Buffer, updates: Buffer) -> list[Buffer]:
    """Padding becomes an update of the first row that changes nothing."""
    is_nd = op.node.op in _ND_SCATTERS
    how = (_SCATTERS | _ND_SCATTERS)[op.node.op]
    depth, outer = (index_depth(op, indices), indices.rank - 1) if is_nd else (1, indices.rank)
    row = op.variable_dims(handle)[depth:]
    dims = [*indices.dims[:outer], *row]
    if not updates.rank:
        extents = op.emit.vector([dim.extent for dim in dims])
        updates = updates.held_in(op.emit.op("BroadcastTo", updates, extents), dims)
    updates = conformed(op, updates, dims)
    if how != "Update":
        dtype = updates.dtype.numpy
        neutral = {"Min": highest, "Max": lowest}.get(how, lambda _: int(how in ("Mul", "Div")))
        updates = mask(op, updates, range(outer), neutral(dtype))
        op.repeat(handle, mask(op, indices, range(outer), 0), updates)
        return []
    rows = Dimension(product(indices.sizes[:outer]), product(indices.extents[:outer]))
    indices = rearrange(op, indices, [rows, *indices.dims[outer:]])
    op.repeat(handle, *_last_repeated(op, handle, indices, rearrange(op, updates, [rows, *row])))
    return []


def _last_repeated(
    op: PadContext, handle: Buffer, indices: Buffer, updates: Buffer
) -> tuple[Buffer, TensorRef]:
    """No update is neutral, so padding repeats the last real one, or writes back the first row."""
    emit, rows = op.emit, indices.dims[0]
    sources = emit.op("Minimum", positions(op, rows.extent), emit.scalar(rows.size - 1))
    indices, updates = (take(op, x, 0, sources, rows) for x in (indices, updates))
    is_empty = emit.flag(equal(rows.size, 0))
    indices = indices.held_in(emit.op("SelectV2", is_empty, 0, indices))
    read = "ResourceGatherNd" if indices.rank > 1 else "ResourceGather"
    controls = op.operands.controls(op.node)
    held = emit.op(read, handle, indices, dtype=updates.dtype, controls=controls)
    return indices, emit.op("SelectV2", is_empty, held, updates)


@accesses("StridedSliceAssign", "ResourceStridedSliceAssign", writes=True)
def assign_slice(build: Builder, op: NodeContext, *operands: TensorRef) -> TensorRef:
    masks = {name: op.attr(name) for name in _MASKS}
    return build.op("TensorStridedSliceUpdate", *operands, **masks)
