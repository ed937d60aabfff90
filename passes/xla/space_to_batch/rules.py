"""Which ops a chain passes through, and why the others stop it."""

from collections.abc import Callable, Mapping

from ....graph import Graph, Node
from ....graph.functions import runs_functions
from ....ops.nn.convolution import FILTER_GRADIENT_OPS, FORWARD_OPS, INPUT_GRADIENT_OPS
from ....ops.nn.normalization import BATCH_NORM_OPS
from ...base import Declined
from . import convolutions, elementwise, other_axes, pools
from .cutter import Cutter
from .split import SplitResult

_RULES: Mapping[str, Callable[[Cutter], SplitResult]] = {
    **dict.fromkeys(elementwise.ELEMENTWISE_OPS, elementwise.elementwise),
    **dict.fromkeys(elementwise.BIAS_OPS + BATCH_NORM_OPS, elementwise.per_feature),
    **dict.fromkeys(FORWARD_OPS + INPUT_GRADIENT_OPS, convolutions.carry_on),
    **dict.fromkeys(FILTER_GRADIENT_OPS, convolutions.filter_gradient),
    **dict.fromkeys(pools.POOL_OPS, pools.pool),
    **dict.fromkeys(pools.POOL_OF_GRADIENT, pools.max_pool_gradient),
    **dict.fromkeys(other_axes.REDUCTION_OPS, other_axes.reduction),
    **dict.fromkeys(other_axes.PRODUCT_OPS, other_axes.product),
    "ConcatV2": other_axes.concatenation,
    "Pad": other_axes.pad,
    "PadV2": other_axes.pad,
    "ReverseV2": other_axes.reverse,
    "Slice": other_axes.slice_,
    "StridedSlice": other_axes.strided_slice,
    "Transpose": other_axes.transpose,
}


def propagate(cutter: Cutter) -> SplitResult:
    """Rewrites a node that has a split operand."""
    node, work = cutter.node, cutter.work
    if any(
        ref in work.splits and work.graph[ref.node].cluster != node.cluster for ref in node.inputs
    ):
        raise Declined("it is not in the same cluster")
    if node.op not in _RULES:
        raise Declined(_why_no_rule(work.graph, node))
    cutter.shape(node.output())
    return _RULES[node.op](cutter)


def _why_no_rule(graph: Graph, node: Node) -> str:
    if runs_functions(graph, node):
        return "pieces never cross into a function"
    return f"{node.op} needs the whole tensor"
