"""Computes the small values that shapes depend on, with the host's own rules."""

import functools
import math
from collections.abc import Sequence
from typing import Any

import numpy as np

from ...graph import DType, NDArray, Node, TensorType
from ...graph.facts import PLACEHOLDER_OPS, op_facts
from ...graph.tensors import static_shape
from ...ops import EVALUATIONS, AbstractValue, OpContext, Trait, evaluate, has_trait
from ...ops.array.constants import SMALL
from ...ops.sizes.polynomials import Size
from ..moves import holds_elements, moved, serial_numbers
from ..values.terms import as_terms, term_of
from .knowledge import has_entries, is_short, with_entries

_OPAQUE_TYPES = (None, DType.RESOURCE, DType.VARIANT)


def fold(
    node: Node, inputs: Sequence[AbstractValue], outputs: list[AbstractValue]
) -> list[AbstractValue]:
    """What the shape rule gave, with as much of the values as follows from the inputs."""
    if not inputs or not _is_pure(node.op):
        return outputs
    values = [known.value for known in inputs if known.value is not None]
    if len(values) == len(inputs):
        return _evaluated(node, values, outputs) if all(map(_may_fold, outputs)) else outputs
    by_entry = has_trait(node.op, Trait.MOVES | Trait.ELEMENTWISE)
    if by_entry and any(map(has_entries, inputs)) and all(map(is_short, (*outputs, *inputs))):
        return _evaluated_in_part(node, inputs, outputs)
    return outputs


@functools.cache
def _is_pure(op: str) -> bool:
    """Whether its inputs decide its outputs. A feed may replace a placeholder's default."""
    facts = None if has_trait(op, Trait.NEEDS_JAX) else op_facts(op)
    return bool(facts and not facts.is_stateful and op in EVALUATIONS.keys() - PLACEHOLDER_OPS)


def _may_fold(output: AbstractValue) -> bool:
    if output.value is not None or output.type.bounds or output.type.dtype in _OPAQUE_TYPES:
        return False
    return math.prod(static_shape(output.shape) or ()) <= SMALL


def _evaluated(
    node: Node, values: Sequence[NDArray], outputs: list[AbstractValue]
) -> list[AbstractValue]:
    results = map(np.asarray, evaluate(OpContext(node), values))
    return [
        AbstractValue(
            TensorType(output.type.dtype, value.shape), value if value.size <= SMALL else None
        )
        for output, value in zip(outputs, results, strict=True)
    ]


def _evaluated_in_part(
    node: Node, inputs: Sequence[AbstractValue], outputs: list[AbstractValue]
) -> list[AbstractValue]:
    """Follows each element of small integer tensors: a number, an expression or None."""
    terms = list(map(_terms, inputs))
    if has_trait(node.op, Trait.ELEMENTWISE):
        rows = zip(*(array.flat for array in np.broadcast_arrays(*terms)), strict=True)
        return [with_entries(outputs[0].type, [_element(node, inputs, row) for row in rows])]
    triples = list(zip(inputs, terms, holds_elements(node), strict=True))
    if any(x.value is None and not is_data for x, _, is_data in triples):
        return outputs
    data = [array for _, array, is_data in triples if is_data]
    operands = [array if x.value is None else x.value for x, array, _ in triples]
    return [
        with_entries(output.type, list(moved(serials, 0, data).flat))
        for output, serials in zip(outputs, serial_numbers(node, operands), strict=True)
    ]


def _terms(known: AbstractValue) -> NDArray:
    shape = static_shape(known.shape) or ()
    return as_terms(known.elements or [None] * math.prod(shape), shape)


def _element(node: Node, inputs: Sequence[AbstractValue], row: Sequence[Any]) -> Size | None:
    if not all(isinstance(item, int) for item in row):
        return None if None in row else term_of(node.op, row)
    dtypes = (np.int32 if x.type.dtype is DType.INT32 else np.int64 for x in inputs)
    return int(evaluate(OpContext(node), list(map(np.array, row, dtypes)))[0])
