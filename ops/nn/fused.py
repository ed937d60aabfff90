"""The ops that Grappler and TensorFlow's runtime put in the place of several others."""

from collections.abc import Sequence
from typing import Any

from ...graph import Builder, TensorRef
from ...graph.facts import op_facts
from ..core import NodeContext, Trait
from ..core.decompositions import decomposes
from ..core.terms import Term

_PRODUCT = Trait.CONTRACTS | Trait.ACCUMULATES
_ACTIVATIONS = ("Identity", "Relu", "Relu6", "Elu", "Tanh", "Sigmoid")
_COUNTS = ["num_args", "num_host_args", "num_side_inputs"]


def _own(op: NodeContext, *names: str) -> dict[str, Any]:
    return {name: op.attr(name) for name in names}


def _followed(
    build: Builder, op: NodeContext, y: TensorRef, args: Sequence[TensorRef]
) -> TensorRef:
    """The result of a product after its `fused_ops`, which take the `args` in order."""
    rest, layout = list(args), op.node.get("data_format", "NHWC")
    alpha, epsilon = op.attr("leakyrelu_alpha"), op.attr("epsilon")
    for step in op.attr("fused_ops"):
        if step == "BiasAdd":
            y = build.op(step, y, rest.pop(0), data_format=layout)
        elif step == "Add":
            y = build.op("AddV2", y, rest.pop(0))
        elif step == "FusedBatchNorm":
            y = build.op(step, y, *rest[:4], epsilon=epsilon, is_training=False, data_format=layout)
            del rest[:4]
        elif step == "LeakyRelu":
            y = build.op(step, y, alpha=alpha)
        elif step in _ACTIVATIONS:
            y = build.op(step, y)
        else:
            raise op.unsupported(f"the fused op '{step}' is not supported")
    return y


@decomposes("_FusedConv2D", traits=_PRODUCT, ignores=["use_cudnn_on_gpu", *_COUNTS])
def fused_convolution(
    build: Builder, op: NodeContext, x: TensorRef, kernel: TensorRef, *args: TensorRef
) -> TensorRef:
    op.choice("filter_format", "HWIO")
    window = _own(op, "strides", "padding", "explicit_paddings", "data_format", "dilations")
    return _followed(build, op, build.op("Conv2D", x, kernel, **window), args)


@decomposes("_FusedMatMul", traits=_PRODUCT, ignores=_COUNTS)
def fused_product(
    build: Builder, op: NodeContext, a: TensorRef, b: TensorRef, *args: TensorRef
) -> TensorRef:
    product = build.op("MatMul", a, b, **_own(op, "transpose_a", "transpose_b"))
    return _followed(build, op, product, args)


@decomposes("_FusedBatchNormEx", traits=Trait.ACCUMULATES, ignores=_COUNTS)
def fused_batch_norm(build: Builder, op: NodeContext, *operands: TensorRef) -> list[TensorRef]:
    attrs = _own(op, "epsilon", "exponential_avg_factor", "data_format", "is_training")
    norm = build.node("FusedBatchNormV3", *operands[:5], **attrs)
    y = sum((Term(build, side) for side in operands[5:]), Term(build, norm.output()))
    return [
        y.apply(op.choice("activation_mode", *_ACTIVATIONS)).ref,
        *map(norm.output, range(1, 6)),
    ]


@decomposes("_UnaryOpsComposition")
def composition(build: Builder, op: NodeContext, x: TensorRef) -> TensorRef:
    for name in op.attr("op_names"):
        if (facts := op_facts(name)) is None or len(facts.inputs) != 1:
            raise op.error(f"'{name}' is not an op of one operand")
        x = build.op(name, x)
    return x
