"""Resource and reference variables on the host. Both kinds of edge carry a `Variable`."""

from collections.abc import Callable
from typing import Any

import numpy as np

from ..graph import DType, NDArray, TensorType
from ..graph.tensors import format_shape
from .bounded.buffers import Buffer
from .bounded.cells import mask
from .bounded.context import PadContext, pads
from .bounded.indices import index_depth
from .context import Array, OpContext
from .registry import evaluate
from .state import StateContext, Variable, keeps_state

_DECLARATION = ("container", "shared_name", "debug_name", "shape", "allowed_devices")
_LOCKING = ("use_locking",)


def _divide(x: NDArray, y: NDArray) -> Any:
    """Integers round towards zero."""
    return (x - np.fmod(x, y)) // y if x.dtype.kind in "iu" else x / y


_COMBINE: dict[str, Callable[[NDArray, NDArray], Any]] = {
    "Update": lambda old, new: new,
    "Add": np.add,
    "Sub": np.subtract,
    "Mul": np.multiply,
    "Div": _divide,
    "Min": np.minimum,
    "Max": np.maximum,
}
_STEPS = {
    "AssignAdd": np.add,
    "AssignAddVariableOp": np.add,
    "AssignSub": np.subtract,
    "AssignSubVariableOp": np.subtract,
}
_SCATTERS = {f"{kind}Scatter{how}": how for kind in ("", "Resource") for how in _COMBINE}
_ND_SCATTERS = {
    f"{kind}ScatterNd{how}": f"TensorScatter{how}"
    for kind in ("", "Resource")
    for how in ("Update", "Add", "Sub", "Min", "Max")
}


@keeps_state("VarHandleOp", "VariableV2", "Variable", ignores=_DECLARATION)
def declare(op: StateContext) -> Variable:
    return op.variables.declared_by(op.node)


@keeps_state("ReadVariableOp")
def read(op: StateContext, variable: Variable) -> Array:
    return op.variables.read(op, variable)


@keeps_state("_ReadVariablesOp")
def read_several(op: StateContext, variables: list[Variable]) -> list[Array]:
    return [read(op, variable) for variable in variables]


@keeps_state("VarIsInitializedOp", "IsVariableInitialized")
def is_initialized(op: StateContext, variable: Variable) -> NDArray:
    return np.asarray(variable.value is not None)


@keeps_state("VariableShape")
def shape(op: StateContext, variable: Variable) -> NDArray:
    return np.asarray(read(op, variable).shape, op.output_dtype().numpy)


@keeps_state("DestroyResourceOp", ignores=["ignore_lookup_error"])
def destroy(op: StateContext, variable: Variable) -> list[Variable]:
    return _store(op, variable, None)


@keeps_state("Assign", "AssignVariableOp", ignores=_LOCKING)
def assign(op: StateContext, variable: Variable, value: Array) -> list[Variable]:
    if op.attr("validate_shape") and variable.value is not None:
        _require_same_shape(op, variable, value)
    return _store(op, variable, value)


@keeps_state(*_STEPS, ignores=_LOCKING)
def assign_step(op: StateContext, variable: Variable, value: Array) -> list[Variable]:
    _require_same_shape(op, variable, value)
    return _update(op, variable, _STEPS[op.node.op], value)


@keeps_state("ResourceGather", ignores=["validate_indices"])
def gather(op: StateContext, variable: Variable, indices: Array) -> Array:
    table, batch_dims = read(op, variable), op.attr("batch_dims")
    axis = batch_dims if batch_dims >= 0 else batch_dims + len(indices.shape)
    sizes = (*table.shape[:axis], *indices.shape[axis:], *table.shape[axis + 1 :])
    compute = _as_op(op, "GatherV2", Tparams=variable.dtype, Taxis=DType.INT32)
    operands = table, indices, np.asarray(axis, np.int32)
    return op.derive(compute, operands, TensorType(variable.dtype, sizes))


@pads("ResourceGather")
def pad_gather(op: PadContext, handle: Buffer, indices: Buffer) -> Buffer:
    batch = op.attr("batch_dims")
    batch += indices.rank if batch < 0 else 0
    op.require_static(indices.dims[:batch], "batch of indices into a variable")
    dims = (*indices.dims, *op.variable_dims(handle)[batch + 1 :])
    return op.apply(dims, handle, mask(op, indices, range(indices.rank), 0))


@keeps_state("ResourceGatherNd")
def gather_nd(op: StateContext, variable: Variable, indices: Array) -> Array:
    table = read(op, variable)
    sizes = (*indices.shape[:-1], *table.shape[indices.shape[-1] :])
    compute = _as_op(op, "GatherNd", Tparams=variable.dtype)
    return op.derive(compute, (table, indices), TensorType(variable.dtype, sizes))


@pads("ResourceGatherNd")
def pad_gather_nd(op: PadContext, handle: Buffer, indices: Buffer) -> Buffer:
    dims = (*indices.dims[:-1], *op.variable_dims(handle)[index_depth(op, indices) :])
    return op.apply(dims, handle, mask(op, indices, range(indices.rank - 1), 0))


@keeps_state(*_SCATTERS, ignores=_LOCKING)
def scatter(op: StateContext, variable: Variable, indices: Array, updates: Array) -> list[Variable]:
    combine = _COMBINE[_SCATTERS[op.node.op]]

    def compute(old: NDArray, rows: NDArray, values: NDArray) -> NDArray:
        outside = rows[(rows < 0) | (rows >= len(old))]
        op.require(not outside.size, f"indices {{}} are not in [0, {len(old)})", outside[:4])
        values = np.broadcast_to(values, rows.shape + old.shape[1:])
        new = old.copy()
        for position, row in np.ndenumerate(rows):
            new[row] = combine(new[row], values[position])
        return new

    wanted = (*indices.shape, *read(op, variable).shape[1:])
    if updates.shape not in ((), wanted):
        given = format_shape(updates.shape)
        raise op.error(f"updates must be a scalar or {format_shape(wanted)}, not {given}")
    return _update(op, variable, compute, indices, updates)


@keeps_state(*_ND_SCATTERS, ignores=_LOCKING)
def scatter_nd(
    op: StateContext, variable: Variable, indices: Array, updates: Array
) -> list[Variable]:
    return _update(op, variable, _as_op(op, _ND_SCATTERS[op.node.op]), indices, updates)


@keeps_state("StridedSliceAssign", "ResourceStridedSliceAssign")
def assign_slice(op: StateContext, variable: Variable, *operands: Array) -> list[Variable]:
    return _update(op, variable, _as_op(op, "TensorStridedSliceUpdate"), *operands)


def _as_op(op: StateContext, name: str, **attrs: DType) -> Callable[..., NDArray]:
    """The rule of the op that does the same to a plain tensor."""
    plain = OpContext(op.node.replace(op=name).with_attrs(attrs))
    return lambda *operands: evaluate(plain, operands)[0]


def _require_same_shape(op: StateContext, variable: Variable, value: Array) -> None:
    held, given = read(op, variable).shape, value.shape
    if held != given:
        raise op.error(
            f"the variable '{variable.name}' is {format_shape(held)}, "
            f"but the value is {format_shape(given)}"
        )


def _update(
    op: StateContext, variable: Variable, compute: Callable[..., NDArray], *operands: Array
) -> list[Variable]:
    old = read(op, variable)
    new = op.derive(compute, (old, *operands), TensorType(variable.dtype, old.shape))
    return _store(op, variable, new)


def _store(op: StateContext, variable: Variable, value: Array | None) -> list[Variable]:
    """An op on a reference passes the reference on; one on a resource has no output."""
    variable.value = value
    return [variable] if op.node.facts and op.node.facts.outputs else []
