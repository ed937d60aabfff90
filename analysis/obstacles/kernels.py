"""Models of TensorFlow's XLA kernels, which build every tensor at the bounds of its sizes.

Most ops need none: their shape rule is applied to the bounds. A model takes the node's context
and its operands, grouped as for any rule.
"""

from collections.abc import Callable, Iterable, Sequence
from typing import Any

import numpy as np

from ...graph import JitscopeError, Node
from ...graph.ports import input_ports, output_ports
from ...graph.tensors import static_shape
from ...ops import EVALUATIONS, NodeContext, Trait, evaluate, has_trait, infer
from ...ops.core.registry import OPERAND_ERRORS, Rule
from .elements import MOST_ELEMENTS, Unchecked, with_elements
from .records import Refused
from .tensors import XlaTensor

MODELS: dict[str, Callable[..., Any]] = {}
TAKES_BOUNDS = {
    "Fill": ["dims"],
    "Range": ["start", "limit"],
    "Tile": ["multiples"],
    "ConcatOffset": ["shape"],
    "SparseToDense": ["output_shape"],
    "EmptyTensorList": ["max_num_elements"],
    "TensorListReserve": ["num_elements"],
    "StridedSliceGrad": ["shape"],
    **{op: ["paddings"] for op in ("Pad", "PadV2")},
    **{op: ["s0", "s1"] for op in ("BroadcastArgs", "BroadcastGradientArgs")},
    **{op: ["shape"] for op in ("Reshape", "BroadcastTo", "RandomUniform", "RandomStandardNormal")},
    **{f"StatelessRandom{name}V2": ["shape"] for name in ("Uniform", "Normal")},
    **{f"{kind}Multinomial": ["num_samples"] for kind in ("", "Stateless")},
    **{f"AvgPool{rank}Grad": ["orig_input_shape"] for rank in ("", "3D")},
    **{
        name.format(how): ["num_segments"]
        for name in ("UnsortedSegment{}", "Segment{}V2")
        for how in ("Sum", "Prod", "Min", "Max")
    },
    **{
        name.format(side): [f"{side.lower()}_sizes"]
        for name in ("Conv2DBackprop{}", "Conv3DBackprop{}V2", "DepthwiseConv2dNativeBackprop{}")
        for side in ("Input", "Filter")
    },
}
"""The constant operands for which an upper bound will do."""
TAKES_ANY = {
    "Slice": ["begin", "size"],
    "TopKV2": ["k"],
    "InvertPermutation": ["x"],
    **{op: ["begin", "end"] for op in ("StridedSlice", "StridedSliceGrad")},
}
"""The operands that are listed as constant, but that may be any run-time value."""
KEEP_SIZE_STATIC = (
    "Keep that size static: gather a window at `start + tf.range(size)`, and select with tf.where "
    "and a mask in the place of tf.boolean_mask."
)


def models(*ops: str) -> Callable[[Rule], Rule]:
    def register(model: Rule) -> Rule:
        MODELS.update(dict.fromkeys(ops, model))
        return model

    return register


def unimplemented(x: XlaTensor, what: str) -> Refused:
    """The refusal of something that XLA does only on static sizes."""
    fault = f"XLA cannot {what}, and its operand {x} has a size that '{x.origin}' sets at run time"
    return Refused("bounded-size", fault, KEEP_SIZE_STATIC, x.origin)


def misfit(fault: str, operands: Iterable[XlaTensor]) -> Refused:
    """The refusal of operands that do not fit, as their bounds may not although their sizes do."""
    x = next((x for x in operands if x.bounded), None)
    if x is None:
        return Refused("misfit", fault, "Check the shapes that reach it.")
    why = f"XLA takes its operand {x} at its bound, since '{x.origin}' sets that size at run time"
    return Refused("bounded-size", f"{fault}. {why}", KEEP_SIZE_STATIC, x.origin)


def by_shape_rule(node: Node, inputs: Sequence[XlaTensor]) -> list[XlaTensor]:
    """An axis of a result is bounded if the rule cannot tell it without a run-time size."""
    try:
        shapes = [static_shape(x.shape) for x in infer(node, [x.as_compiled() for x in inputs])]
        _try_on_zeros(node, inputs, shapes)
    except (JitscopeError, *OPERAND_ERRORS) as error:
        raise misfit(str(error).partition("): ")[2].removesuffix("."), inputs) from None
    outputs = [XlaTensor(p.dtype, x) for p, x in zip(output_ports(node), shapes, strict=True)]
    if None in shapes:
        return outputs
    assert node.facts
    pairs = zip(inputs, input_ports(node), strict=True)
    is_sized = any(x.varies and port.arg in node.facts.const_inputs for x, port in pairs)
    origin = next((x.origin for x in inputs if x.bounded), node.name * is_sized)
    if origin:
        declared = (x.shape or () for x in infer(node, [x.as_declared() for x in inputs]))
        axes = ([axis for axis, size in enumerate(shape) if size is None] for shape in declared)
        outputs = [
            x.replace(bounded=dict.fromkeys(own, origin))
            for x, own in zip(outputs, axes, strict=True)
        ]
    try:
        return with_elements(node, inputs, outputs)
    except JitscopeError:
        return outputs


def _try_on_zeros(node: Node, inputs: Sequence[XlaTensor], shapes: Sequence[Any]) -> None:
    """A shape rule passes over some faults of constant operands, such as a window too wide."""
    is_plain = node.op in EVALUATIONS and not has_trait(node.op, Trait.STATE | Trait.NEEDS_JAX)
    if not (is_plain and node.facts and node.facts.const_inputs) or None in shapes:
        return
    if all(np.prod(shape) <= MOST_ELEMENTS for shape in (*shapes, *(x.shape for x in inputs))):
        needed = (port.arg in node.facts.const_inputs for port in input_ports(node))
        evaluate(Unchecked(node), list(map(_stand_in, inputs, needed)))


def _stand_in(x: XlaTensor, is_needed: bool) -> Any:
    zeros = np.zeros(x.shape, x.dtype and x.dtype.numpy)
    return x.upper if is_needed and x.upper is not None else zeros


def only_result(op: NodeContext, *inputs: XlaTensor) -> XlaTensor:
    return by_shape_rule(op.node, inputs)[0]
