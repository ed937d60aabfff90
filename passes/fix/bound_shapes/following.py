"""Finds, for a size that a user names, the sizes that follow it into each cluster."""

import math
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import replace

from ....analysis.shapes import Shapes, infer_shapes
from ....analysis.shapes.knowledge import is_short, with_symbols
from ....formats.saved_model.input_names import former_names
from ....graph import Graph, JitscopeError, TensorRef
from ....graph.facts import PLACEHOLDER_OPS
from ....graph.paths import descendants
from ....graph.tensors import static_shape
from ....ops import AbstractValue
from ....ops.sizes.polynomials import Size, all_atoms
from ...tensorflow.encapsulate import cut_clusters
from .options import Bound, NamedSize


def bounds_for(graph: Graph, named: Sequence[NamedSize]) -> list[Bound]:
    """The bounds on what enters clusters: each size that holds a named one's symbol."""
    plain, renamed = infer_shapes(graph), former_names(graph)
    refs = (renamed.get(TensorRef(size.node), TensorRef(size.node)) for size in named)
    named = [replace(size, node=ref.node) for size, ref in zip(named, refs, strict=True)]
    for size in named:
        _check(graph, plain, size)
    sources = [*graph.nodes_with_op(*PLACEHOLDER_OPS), *(graph[size.node] for size in named)]
    inputs = {n.name: with_symbols(n.output(), plain[n.output()], elements=True) for n in sources}
    shapes = infer_shapes(graph, inputs)
    return [bound for size in named for bound in _followers(graph, size, shapes)]


def _followers(graph: Graph, named: NamedSize, shapes: Shapes) -> Iterator[Bound]:
    """A size that inference has lost track of is taken to follow. Any bounds give right results."""
    source, reached = shapes[TensorRef(named.node)], descendants(graph, [named.node])
    own = _elements(source) if named.axis is None else [(source.sizes or ())[named.axis]]
    symbols = set(all_atoms(size for size in own if size is not None))

    def following(sizes: Iterable[Size | None]) -> Iterator[int]:
        for index, size in enumerate(sizes):
            if size is None or not symbols.isdisjoint(all_atoms([size])):
                yield index

    for cluster in cut_clusters(graph).values():
        for index, ref in enumerate(cluster.inputs):
            if ref.node in reached:
                for axis in following(shapes[ref].sizes or ()):
                    is_same = named.axis is not None and (shapes[ref].sizes or ())[axis] in own
                    group = named.group if is_same else None
                    yield Bound(cluster.name, ref, "axis", axis, named.buckets, group)
                for at in following(_elements(shapes[ref]) if index in cluster.constants else ()):
                    yield Bound(cluster.name, ref, "value", at, named.buckets)


def _elements(known: AbstractValue) -> Sequence[Size | None]:
    count = math.prod(static_shape(known.shape) or ())
    return known.elements or [None] * count if is_short(known) else ()


def _check(graph: Graph, shapes: Shapes, size: NamedSize) -> None:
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
