"""Says which earlier dimensions a dimension equals, so that the host can read it there."""

from collections.abc import Callable
from typing import TypeAlias

from ...graph import Node, TensorRef
from ...graph.facts import MATMUL_OPS
from ...ops.elementwise import ELEMENTWISE
from ...ops.reductions import REDUCTIONS
from ..analysis.shapes import Shapes

Axis: TypeAlias = tuple[TensorRef, int]
_Rule: TypeAlias = Callable[[Node, Shapes, int, int], list[Axis] | None]


def summands(node: Node, port: int, axis: int, shapes: Shapes) -> list[Axis] | None:
    """The axes of the node's inputs whose sizes add up to this one; None if there is no telling."""
    rank = shapes[node.output(port)].rank
    rule = _RULES.get(node.op)
    return rule(node, shapes, axis, rank) if rule and rank is not None and port == 0 else None


def _same(node: Node, shapes: Shapes, axis: int, rank: int) -> list[Axis]:
    return [(node.inputs[0], axis)]


def _broadcast(node: Node, shapes: Shapes, axis: int, rank: int) -> list[Axis] | None:
    """Known only if a single operand can be other than 1 on this axis."""
    candidates = []
    for ref in dict.fromkeys(node.inputs):
        shape = shapes[ref].shape
        if shape is None:
            return None
        own = axis - rank + len(shape)
        if own >= 0 and shape[own] != 1:
            candidates.append((ref, own))
    return candidates if len(candidates) == 1 else None


def _product(node: Node, shapes: Shapes, axis: int, rank: int) -> list[Axis] | None:
    if axis < rank - 2:
        return _broadcast(node, shapes, axis, rank)
    side = axis - (rank - 2)
    flags = ("transpose_a", "transpose_b") if node.op == "MatMul" else ("adj_x", "adj_y")
    own_rank = shapes[node.inputs[side]].rank
    if own_rank is None:
        return None
    return [(node.inputs[side], own_rank - 2 + (side ^ node.attr(flags[side])))]


def _constant(node: Node, shapes: Shapes, slot: int) -> list[int] | None:
    value = shapes[node.inputs[slot]].value
    return None if value is None else list(value.ravel().tolist())


def _concat(node: Node, shapes: Shapes, axis: int, rank: int) -> list[Axis] | None:
    along = _constant(node, shapes, -1)
    if along is None:
        return None
    return [(ref, axis) for ref in node.inputs[: -1 if along[0] % rank == axis else 1]]


def _transpose(node: Node, shapes: Shapes, axis: int, rank: int) -> list[Axis] | None:
    perm = _constant(node, shapes, 1)
    return None if perm is None else [(node.inputs[0], perm[axis])]


def _reduction(node: Node, shapes: Shapes, axis: int, rank: int) -> list[Axis] | None:
    reduced, own_rank = _constant(node, shapes, 1), shapes[node.inputs[0]].rank
    if reduced is None or own_rank is None:
        return None
    gone = set() if node.attr("keep_dims") else {index % own_rank for index in reduced}
    return [(node.inputs[0], [index for index in range(own_rank) if index not in gone][axis])]


def _gather(node: Node, shapes: Shapes, axis: int, rank: int) -> list[Axis] | None:
    along, index_rank = _constant(node, shapes, 2), shapes[node.inputs[1]].rank
    if along != [0] or index_rank is None or node.attr("batch_dims"):
        return None
    return [
        (node.inputs[1], axis) if axis < index_rank else (node.inputs[0], axis - index_rank + 1)
    ]


_SAME_SHAPE = (
    *("Identity", "StopGradient", "Snapshot", "BiasAdd", "Softmax", "LogSoftmax", "Cumsum"),
    *("ReverseV2", "ZerosLike", "OnesLike", "FusedBatchNorm", "FusedBatchNormV3"),
)
_RULES: dict[str, _Rule] = {
    **dict.fromkeys(ELEMENTWISE, _broadcast),
    **dict.fromkeys(REDUCTIONS, _reduction),
    **dict.fromkeys(_SAME_SHAPE, _same),
    **dict.fromkeys(MATMUL_OPS, _product),
    "ConcatV2": _concat,
    "Transpose": _transpose,
    "GatherV2": _gather,
}
