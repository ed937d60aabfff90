"""Computes the small values that shapes depend on, with the host's own rules."""

import functools
import math
from collections.abc import Sequence

import numpy as np

from ....graph import DType, NDArray, Node, TensorType
from ....graph.facts import PLACEHOLDER_OPS, op_facts
from ....graph.ports import input_ports
from ....graph.tensors import static_shape
from ....ops import EVALUATIONS, Known, OpContext, evaluate
from ....ops.constants import SMALL
from ....ops.elementwise import ELEMENTWISE
from .knowledge import has_entries, with_entries

_MOVING_OPS = frozenset(
    {"Pack", "Unpack", "Concat", "ConcatV2", "Split", "SplitV", "Slice", "StridedSlice"}
    | {"Gather", "GatherV2", "ReverseV2", "Tile", "Reshape", "ExpandDims", "Squeeze"}
)
"""Each output element is a copy of one data element, chosen by the other operands."""

_INDEX_TYPES = (DType.INT32, DType.INT64)
_OPAQUE_TYPES = (None, DType.RESOURCE, DType.VARIANT)


def fold(node: Node, inputs: Sequence[Known], outputs: list[Known]) -> list[Known]:
    """What the shape rule gave, with as much of the values as follows from the inputs."""
    if not inputs or not _is_pure(node.op):
        return outputs
    values = [known.value for known in inputs if known.value is not None]
    if len(values) == len(inputs):
        return _evaluated(node, values, outputs) if all(map(_may_fold, outputs)) else outputs
    by_entry = node.op in _MOVING_OPS or node.op in ELEMENTWISE
    if by_entry and all(map(_is_short, (*outputs, *inputs))) and any(map(has_entries, inputs)):
        return _evaluated_in_part(node, inputs, outputs)
    return outputs


@functools.cache
def _is_pure(op: str) -> bool:
    """Whether its inputs decide its outputs. A feed may replace a placeholder's default."""
    facts = op_facts(op)
    return bool(facts and not facts.is_stateful and op in EVALUATIONS.keys() - PLACEHOLDER_OPS)


def _may_fold(output: Known) -> bool:
    if output.value is not None or output.type.bounds or output.type.dtype in _OPAQUE_TYPES:
        return False
    return math.prod(static_shape(output.shape) or ()) <= SMALL


def _evaluated(node: Node, values: Sequence[NDArray], outputs: list[Known]) -> list[Known]:
    results = map(np.asarray, evaluate(OpContext(node), values))
    return [
        Known(TensorType(output.type.dtype, value.shape), value if value.size <= SMALL else None)
        for output, value in zip(outputs, results, strict=True)
    ]


def _is_short(known: Known) -> bool:
    """Whether it is an integer scalar, or a short vector, such as a shape."""
    if known.type.dtype not in _INDEX_TYPES or known.shape is None or len(known.shape) > 1:
        return False
    return all(size is not None and size <= SMALL for size in known.shape)


def _evaluated_in_part(node: Node, inputs: Sequence[Known], outputs: list[Known]) -> list[Known]:
    """Runs the op with 1 for each unknown element, and follows where those elements go."""
    values, gaps = zip(*map(_filled_in, inputs), strict=True)
    op = OpContext(node)
    if node.op in ELEMENTWISE:
        output_gaps = [functools.reduce(np.bitwise_or, gaps)]
    else:
        steering = {"indices", *(node.facts.const_inputs if node.facts else ())}
        steers = [port.arg in steering for port in input_ports(node)]
        if any(gap.any() for gap, steer in zip(gaps, steers, strict=True) if steer):
            return outputs
        operands = zip(values, gaps, steers, strict=True)
        output_gaps = evaluate(op, [value if steer else gap for value, gap, steer in operands])
    return [
        with_entries(output.type, np.where(gap, np.array(None), value).ravel().tolist())
        for output, value, gap in zip(outputs, evaluate(op, values), output_gaps, strict=True)
    ]


def _filled_in(known: Known) -> tuple[NDArray, NDArray]:
    """Its elements with 1 for those that are unknown, and a mask of the same type for them."""
    entries = known.ints or ()
    dtype = np.int32 if known.type.dtype is DType.INT32 else np.int64
    shape = -1 if known.shape else ()
    return (
        np.array([1 if entry is None else entry for entry in entries], dtype).reshape(shape),
        np.array([entry is None for entry in entries], dtype).reshape(shape),
    )
