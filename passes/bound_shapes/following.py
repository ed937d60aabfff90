"""Finds, for a placeholder's size, the sizes that follow it into each cluster."""

from collections.abc import Iterator, Sequence

import numpy as np

from ...graph import Graph, JitscopeError, Node, TensorRef, TensorType
from ...graph.facts import PLACEHOLDER_OPS
from ...graph.paths import descendants
from ...ops import Known
from ..analysis.shapes import Shapes, infer_shapes
from ..clusters import cut_clusters
from .options import Bound, FedSize

_PROBES = (96, 192)
"""Sizes that most reshapes and strides divide. Any choice of bounds gives right results."""


def bounds_for(graph: Graph, fed: Sequence[FedSize]) -> list[Bound]:
    """Infers shapes at two values of each size, and bounds whatever differs or stays unknown."""
    placeholders = {size.placeholder: _placeholder(graph, size) for size in fed}
    plain = infer_shapes(graph)

    def probe(changed: FedSize | None) -> Shapes:
        known = {name: _probe(node, plain, fed, changed) for name, node in placeholders.items()}
        return infer_shapes(graph, known)

    first = probe(None)
    return [bound for size in fed for bound in _differences(graph, size, plain, first, probe(size))]


def _placeholder(graph: Graph, size: FedSize) -> Node:
    node = graph.nodes.get(size.placeholder)
    start = f"bound-shapes.dims names '{size.placeholder}'"
    if node is None or node.op not in PLACEHOLDER_OPS:
        names = ", ".join(item.name for item in graph.nodes_with_op(*PLACEHOLDER_OPS))
        raise JitscopeError(f"{start}, which is not a placeholder. Choose from: {names}.")
    type_ = TensorType(node.attr("dtype"), node.attr("shape").shape)
    fault = None
    if type_.shape is None:
        fault = "whose rank is unknown. Give the placeholder a shape"
    elif size.axis is None:
        if not (type_.dtype and type_.dtype.is_integer) or None in type_.shape:
            fault = f"which is {type_}. Only fed integers have a value to bound; add :axis"
    elif not -len(type_.shape) <= size.axis < len(type_.shape):
        fault = f"but {type_} has no axis {size.axis}"
    elif type_.shape[size.axis] is not None:
        fault = f"but axis {size.axis} of {type_} never varies"
    if fault:
        raise JitscopeError(f"{start}, {fault}.", [node.name])
    return node


def _probe(node: Node, plain: Shapes, fed: Sequence[FedSize], changed: FedSize | None) -> Known:
    type_ = plain[node.output()].type
    shape = list(type_.shape or ())
    for size in fed:
        if size.placeholder == node.name:
            number = _PROBES[size == changed]
            if size.axis is None:
                return Known.of(np.full([n or 0 for n in shape], number, node.attr("dtype").numpy))
            shape[size.axis] = number
    return Known(TensorType(type_.dtype, tuple(shape)))


def _differences(
    graph: Graph, size: FedSize, plain: Shapes, first: Shapes, second: Shapes
) -> Iterator[Bound]:
    reached = descendants(graph, [size.placeholder])

    def follows(ref: TensorRef, always: int | None, a: int | None, b: int | None) -> bool:
        is_opaque = a is None and graph[ref.node].op not in PLACEHOLDER_OPS
        return always is None and (a != b or is_opaque)

    for cluster in cut_clusters(graph).values():
        for index, ref in enumerate(cluster.inputs):
            known = [shapes[ref] for shapes in (plain, first, second)]
            if ref.node not in reached:
                continue
            for axis, sizes in enumerate(zip(*(item.shape or () for item in known), strict=False)):
                if follows(ref, *sizes):
                    yield Bound(cluster.name, ref, "axis", axis, size.buckets)
            if index in cluster.constants:
                for at, numbers in enumerate(zip(*map(_elements, known), strict=False)):
                    if numbers[0] is None and numbers[1] != numbers[2]:
                        yield Bound(cluster.name, ref, "value", at, size.buckets)


def _elements(known: Known) -> Sequence[int | None]:
    if known.ints is None and known.shape and None not in known.shape:
        return [None] * int(np.prod(known.shape))
    return known.ints or ()
