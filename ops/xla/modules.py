"""`XlaCallModule`, in which jax2tf wraps a whole function as StableHLO."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from ...graph import Shape, TensorType
from ...graph.tensors import static_shape
from ..core import AbstractValue, Array, NodeContext, OpContext, Trait, infers
from .bridge import through_jax

_PLATFORM = "CPU"
_HINTS = ["Sout", "version", "disabled_checks", "use_shardy_partitioner"]


def _specialized(op: NodeContext, operands: Sequence[Any]) -> Any:
    """The module for operands of these types, after the index of its platform if it has several."""
    from . import _stablehlo

    if op.attr("function_list") or op.attr("has_token_input_output") or op.attr("dim_args_spec"):
        raise op.unsupported("a module that calls back into TensorFlow cannot be run")
    content = op.attr("module").encode(errors="surrogateescape")
    try:
        return _stablehlo.specialized(content, tuple((x.dtype, x.shape) for x in operands))
    except (ValueError, RuntimeError) as error:
        raise op.error(f"its module fails: {str(error).splitlines()[0]}") from error


def _platform_index(op: NodeContext) -> list[Array]:
    platforms = op.attr("platforms")
    index = platforms.index(_PLATFORM) if _PLATFORM in platforms else 0
    return [np.array(index, np.int32)] if len(platforms) > 1 else []


@infers("XlaCallModule")
def module_shapes(op: NodeContext, operands: list[AbstractValue]) -> list[Shape]:
    declared: list[Shape] = [item.shape for item in op.attr("Sout")]
    if None not in map(static_shape, declared) or None in (static_shape(x.shape) for x in operands):
        return declared
    module = _specialized(op, [*_platform_index(op), *(_outline(x.type) for x in operands)])
    return [shape for _, shape in module.results]


def _outline(known: TensorType) -> Array:
    assert known.dtype
    return np.broadcast_to(np.zeros((), known.dtype.numpy), static_shape(known.shape) or ())


@through_jax("XlaCallModule", traits=Trait.ACCUMULATES, ignores=_HINTS)
def call_module(op: OpContext, operands: list[Array]) -> list[Array]:
    operands = [*_platform_index(op), *operands]
    return list(_specialized(op, operands)(*operands))
