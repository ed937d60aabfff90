"""XLA's value inference as it is: most ops are simply evaluated on their operands' bounds.

`analysis.values` is the sound one, which jitscope pads by. It finds bounds that XLA does not.
"""

import re
from collections.abc import Sequence

import numpy as np
from numpy.typing import ArrayLike

from ...graph import NDArray, Node
from ...graph.ports import input_ports
from ...ops import EVALUATIONS, OpContext, Trait, evaluate, has_trait
from ..moves import holds_elements, moved, serial_numbers
from .tensors import Elements, XlaTensor

MOST_ELEMENTS = 4096
_FALLS_WITH = {"Neg": 0, "Sub": 1, "RealDiv": 1, "Div": 1, "TruncateDiv": 1}
"""The operand whose lower bound gives the result's upper one."""
_SELECTS = ("Select", "SelectV2")
_WITHOUT_BOUNDS = ("FloorDiv", "FloorMod")
"""XLA computes these with a selection, whose choice depends on the value."""
_OPAQUE = re.compile(
    r".*(Conv(\dD|V2|$)|MatMul|Einsum|Dot|Pool|FFT|Scatter|Segment|Bincount|Resize|Stateless[RTPM])"
    r"|Cum|FusedBatchNorm|LRN|FakeQuant|Matrix(Inv|Det|Sol|Tri)|Depthwise"
    r"|(Relu6|ClipByValue|Bitcast|Sin|Cos|Tan|Lgamma|Cholesky|Qr|Svd|SparseToDense|Where)$"
    r"|NonMaxSuppression|XlaDynamicUpdateSlice|XlaOptimizationBarrier"
)
"""The ops that XLA cannot evaluate while compiling, even on constants of the signature.

TensorFlow folds them beforehand only on constants of the graph itself.
"""


def is_opaque(node: Node, inputs: Sequence[XlaTensor]) -> bool:
    is_key = node.op.startswith("StatelessRandomGet")
    return any(x.from_signature for x in inputs) and bool(_OPAQUE.match(node.op)) and not is_key


class Unchecked(OpContext):
    """Evaluates on bounds or on zeros, of which a check on values can say nothing."""

    def require(self, holds: ArrayLike, fault: str, *values: ArrayLike) -> None:
        return


def with_elements(
    node: Node, inputs: Sequence[XlaTensor], outputs: list[XlaTensor]
) -> list[XlaTensor]:
    """The outputs of a node, with what follows of their values."""
    facts = node.facts
    if facts is None or facts.is_stateful or is_opaque(node, inputs):
        return outputs
    # A run-time size hides no value: the tensor is evaluated at its bounds, padding and all.
    needed = (port.arg in facts.const_inputs for port in input_ports(node))
    inputs = [
        x.at_its_bounds() if is_needed else x for x, is_needed in zip(inputs, needed, strict=True)
    ]
    varies = any(x.varies for x in inputs)
    found: Sequence[Elements | None] = [None] * len(outputs)
    is_small = all(x.size <= MOST_ELEMENTS for x in outputs)
    can_run = node.op in EVALUATIONS and not has_trait(node.op, Trait.NEEDS_JAX)
    if is_small and can_run and (not varies or all(map(_may_be_a_size, outputs))):
        found = _inferred(node, inputs) or found
    signed = any(x.from_signature for x in inputs)
    return [
        x.replace(elements=e, varies=bool(e.varies.any()) if e else varies, from_signature=signed)
        for x, e in zip(outputs, found, strict=True)
    ]


def _may_be_a_size(x: XlaTensor) -> bool:
    return x.size <= 64 or bool(x.dtype and x.dtype.is_integer)


def _inferred(node: Node, inputs: Sequence[XlaTensor]) -> list[Elements] | None:
    values = [x.value for x in inputs if x.value is not None]
    if len(values) == len(inputs):
        return list(map(Elements.constant, evaluate(Unchecked(node), values)))
    if not any(x.elements for x in inputs) or any(x.size > MOST_ELEMENTS for x in inputs):
        return None
    if any(x.elements is None and not x.varies for x in inputs):
        return None
    operands = list(map(_elements, inputs))
    if node.op in _SELECTS:
        return [_selected(node, *operands)]
    if has_trait(node.op, Trait.MOVES):
        return _moved(node, operands)
    if has_trait(node.op, Trait.ELEMENTWISE):
        return [_elementwise(node, operands)]
    if any(x.upper is None for x in inputs):
        return None
    lows, highs = (evaluate(Unchecked(node), [x[end] for x in operands]) for end in (0, 1))
    return [
        Elements(low, high, np.ones(high.shape, bool), np.zeros(high.shape, bool))
        for low, high in zip(lows, highs, strict=True)
    ]


def _elements(x: XlaTensor) -> Elements:
    assert x.dtype
    ones, always = np.ones(x.shape, x.dtype.numpy), np.ones(x.shape, bool)
    return x.elements or Elements(ones, ones, always, always)


def _selected(node: Node, choice: Elements, a: Elements, b: Elements) -> Elements:
    low, high, varies, unbounded = (
        evaluate(Unchecked(node), [choice.high, *pair])[0] for pair in zip(a, b, strict=True)
    )
    unknown = evaluate(Unchecked(node), [choice.varies, np.ones_like(varies), unbounded & False])[0]
    return Elements(low, high, varies | unknown, unbounded | unknown)


def _moved(node: Node, operands: Sequence[Elements]) -> list[Elements] | None:
    pairs = list(zip(operands, holds_elements(node), strict=True))
    if any(x.varies.any() for x, is_data in pairs if not is_data):
        return None
    data = [x for x, is_data in pairs if is_data]
    return [
        Elements(*(moved(serials, 0, parts) for parts in zip(*data, strict=True)))
        for serials in serial_numbers(node, [x.high for x in operands])
    ]


def _elementwise(node: Node, operands: Sequence[Elements]) -> Elements:
    def at(end: int) -> NDArray:
        falling = _FALLS_WITH.get(node.op)
        ends = [x[end ^ (slot == falling)] for slot, x in enumerate(operands)]
        return np.asarray(evaluate(Unchecked(node), ends)[0])

    high = at(1)
    varies, unbounded = (
        np.broadcast_to(np.logical_or.reduce(np.broadcast_arrays(*flags)), high.shape)
        for flags in ([x.varies for x in operands], [x.unbounded for x in operands])
    )
    return Elements(at(0), high, varies, varies if node.op in _WITHOUT_BOUNDS else unbounded)
