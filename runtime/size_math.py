"""Remembers the host's arithmetic on sizes, which repeats whenever a shape does."""

from collections.abc import Hashable, Sequence

import numpy as np

from ..graph import Graph, Node
from ..graph.facts import PLACEHOLDER_OPS
from ..ops.registry import Kernel
from ..passes.analysis.caching import per_graph
from .host import SHAPE_OPS, Value, read_only

_SMALL = 256
"""Elements. Anything larger is data, and is not kept."""
_ANSWERS_A_NODE = 64


@per_graph
def size_nodes(graph: Graph) -> set[str]:
    """The nodes whose outputs follow from shapes and constants alone."""
    found: set[str] = set()
    for node in graph.order:
        is_pure = node.facts and not node.facts.is_stateful and node.op not in PLACEHOLDER_OPS
        follows = is_pure and node.inputs and all(ref.node in found for ref in node.inputs)
        if follows or node.op in SHAPE_OPS or node.op == "Const":
            found.add(node.name)
    return found


def remembering(node: Node, compute: Kernel) -> Kernel:
    """For one of the `size_nodes`. Its inputs are constants or remembered answers, which never
    change, so they are told apart by identity. They are held, so that no `id` is used again."""
    reads_shapes = node.op in SHAPE_OPS
    answers: dict[Hashable, list[Value]] = {}
    held: list[Value] = []

    def recall(inputs: Sequence[Value]) -> list[Value]:
        key = tuple(map(_shape if reads_shapes else id, inputs))
        if outputs := answers.get(key):
            return outputs
        outputs, kept = compute(inputs), () if reads_shapes else inputs
        if len(answers) < _ANSWERS_A_NODE and all(map(_is_small, (*kept, *outputs))):
            outputs = answers[key] = list(map(read_only, outputs))
            held.extend(kept)
        return outputs

    return recall


def _shape(value: Value) -> Hashable:
    return getattr(value, "shape", None)


def _is_small(value: Value) -> bool:
    return type(value) is np.ndarray and value.size <= _SMALL
