"""The small ops with which Grappler and TensorFlow's runtime adapt a graph to its device."""

import numpy as np

from ...graph import NDArray, Shape
from ..core import AbstractValue, Array, NodeContext, OpContext, Trait, evaluates, infers
from ..core.arrays import require_indices, take


def _formats(op: NodeContext) -> tuple[str, str]:
    source, target = op.attr("src_format"), op.attr("dst_format")
    if sorted(source) != sorted(target):
        raise op.error(f"'{target}' is not a permutation of '{source}'")
    return source, target


@evaluates("DataFormatDimMap")
def map_axes(op: OpContext, axes: Array) -> Array:
    source, target = _formats(op)
    require_indices(op, axes, len(source), -len(source))
    return take(op, np.array(list(map(target.index, source)), axes.dtype), axes % len(source))


@evaluates("DataFormatVecPermute")
def permute_entries(op: OpContext, x: Array) -> Array:
    """A shorter vector has entries for the space axes alone."""
    source, target = _formats(op)
    if len(x) == len(source) - 2:
        source, target = (text.replace("N", "").replace("C", "") for text in (source, target))
    if len(x) != len(source):
        raise op.error(f"it has {len(x)} entries for the format '{source}'")
    return x[np.array(list(map(source.index, target)))]


@evaluates("_EagerConst", traits=Trait.FORWARDS)
def eager_constant(op: OpContext, x: Array) -> Array:
    return x


@infers("DataFormatDimMap", "DataFormatVecPermute", "_EagerConst")
def same_shape(op: NodeContext, x: AbstractValue) -> Shape:
    return x.shape


@evaluates("_ArrayToList", "_ListToArray", traits=Trait.FORWARDS, ignores=["N"])
def relist(op: OpContext, xs: list[Array]) -> list[Array]:
    return xs


@infers("_ArrayToList", "_ListToArray")
def relist_shape(op: NodeContext, xs: list[AbstractValue]) -> list[AbstractValue]:
    return xs


@evaluates("DeviceIndex")
def device_index(op: OpContext) -> NDArray:
    """The CPU's, as everywhere in jitscope's passes."""
    return np.array((*op.attr("device_names"), "CPU").index("CPU"), np.int32)


@evaluates("ToBool")
def to_bool(op: OpContext, x: Array) -> Array:
    """A scalar is true unless it is zero or empty text, and any other tensor unless it is empty."""
    return np.asarray(x.size > 0) if x.ndim else x.astype(bool)


@infers("DeviceIndex", "ToBool")
def scalar_shape(op: NodeContext, *_: AbstractValue) -> Shape:
    return ()
