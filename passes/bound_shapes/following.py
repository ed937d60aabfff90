"""Finds, for a size that a user names, the sizes that follow it into each cluster."""

import math
from collections.abc import Iterator, Sequence
from dataclasses import replace

import numpy as np

from ...formats.input_names import former_names
from ...graph import Graph, JitscopeError, TensorRef, TensorType
from ...graph.facts import PLACEHOLDER_OPS
from ...graph.paths import descendants
from ...graph.tensors import static_shape
from ...ops import Known
from ..analysis.shapes import Shapes, infer_shapes
from ..clusters import cut_clusters
from .options import Bound, NamedSize

_PROBES = (96, 192)
"""Sizes that most reshapes and strides divide. Any choice of bounds gives right results."""


def bounds_for(graph: Graph, named: Sequence[NamedSize]) -> list[Bound]:
    """Infers shapes at two values of each size, and bounds whatever differs or stays unknown."""
    plain, renamed = infer_shapes(graph), former_names(graph)
    refs = (renamed.get(TensorRef(size.node), TensorRef(size.node)) for size in named)
    named = [replace(size, node=ref.node) for size, ref in zip(named, refs, strict=True)]
    types = {size.node: _checked_type(graph, plain, size) for size in named}

    def probe(changed: NamedSize | None) -> Shapes:
        known = {name: _probe(name, type_, named, changed) for name, type_ in types.items()}
        return infer_shapes(graph, known)

    first = probe(None)
    return [
        bound for size in named for bound in _differences(graph, size, plain, first, probe(size))
    ]


def _checked_type(graph: Graph, shapes: Shapes, size: NamedSize) -> TensorType:
    type_, fault = shapes[TensorRef(size.node)].type, None
    if size.node not in graph:
        names = ", ".join(node.name for node in graph.nodes_with_op(*PLACEHOLDER_OPS))
        fault = f"which is not in the graph. Its placeholders are {names}"
    elif type_.shape is None:
        fault = "whose rank is unknown. Give it a shape"
    elif size.axis is None:
        if not (type_.dtype and type_.dtype.is_integer) or None in type_.shape:
            fault = f"which is {type_}. Only integers of a fixed shape have a value to bound"
    elif not -len(type_.shape) <= size.axis < len(type_.shape):
        fault = f"but {type_} has no axis {size.axis}"
    elif type_.shape[size.axis] is not None:
        fault = f"but axis {size.axis} of {type_} never varies"
    if fault:
        raise JitscopeError(f"bound-shapes.dims names '{size.node}', {fault}.")
    return type_


def _probe(
    name: str, type_: TensorType, named: Sequence[NamedSize], changed: NamedSize | None
) -> Known:
    shape = list(type_.shape or ())
    for size in named:
        if size.node == name and type_.dtype:
            number = _PROBES[size == changed]
            if size.axis is None:
                return Known.of(np.full(static_shape(type_.shape) or (), number, type_.dtype.numpy))
            shape[size.axis] = number
    return Known(TensorType(type_.dtype, tuple(shape)))


def _differences(
    graph: Graph, size: NamedSize, plain: Shapes, first: Shapes, second: Shapes
) -> Iterator[Bound]:
    reached = descendants(graph, [size.node])

    def follows(ref: TensorRef, always: int | None, a: int | None, b: int | None) -> bool:
        is_opaque = a is None and graph[ref.node].op not in PLACEHOLDER_OPS
        return always is None and (a != b or is_opaque)

    for cluster in cut_clusters(graph).values():
        for index, ref in enumerate(cluster.inputs):
            known = [probed[ref] for probed in (plain, first, second)]
            if ref.node not in reached:
                continue
            unknown = (None,) * (known[0].rank or 0)
            shapes = (item.shape or unknown for item in known)
            for axis, sizes in enumerate(zip(*shapes, strict=False)):
                if follows(ref, *sizes):
                    yield Bound(cluster.name, ref, "axis", axis, size.buckets)
            if index in cluster.constants:
                for at, numbers in enumerate(zip(*map(_elements, known), strict=False)):
                    if numbers[0] is None and numbers[1] != numbers[2]:
                        yield Bound(cluster.name, ref, "value", at, size.buckets)


def _elements(known: Known) -> Sequence[int | None]:
    shape = static_shape(known.shape)
    return known.ints or ([] if shape is None else [None] * math.prod(shape))
