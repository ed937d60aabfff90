"""Bounded TensorLists in functions. A list has no shape to read, so a ruler brings its bounds."""

from collections.abc import Mapping, Sequence
from typing import TypeAlias

from .....graph import DType, TensorRef
from .....ops.padding import Buffer, Dimension, PadContext
from .....ops.padding.masks import positions
from .....ops.sizes import symbolic
from .....ops.sizes.polynomials import all_atoms, as_atom
from ..scope import Padder

ListDims: TypeAlias = dict[int, tuple[Dimension, ...]]
"""The dimensions of each bounded list among some arguments or results, by its place."""


def lists_among(scope: Padder, refs: Sequence[TensorRef]) -> ListDims:
    return {at: dims for at, ref in enumerate(refs) if (dims := scope.list_dims(ref))}


def list_rulers(op: PadContext, lists: ListDims, others: Sequence[Buffer | None]) -> list[Buffer]:
    """A bounded vector for each dimension that only a list has."""
    passed = {dim for x in others if x for dim in x.dims}
    dims = dict.fromkeys(dim for own in lists.values() for dim in own if dim.is_bounded)
    return [Buffer(positions(op, d.extent), DType.INT32, (d,)) for d in dims if d not in passed]


def returned_lists(
    op: PadContext, inner: Padder, outside: Mapping[Dimension, Dimension]
) -> ListDims:
    """The bounded lists that a function returns, in the terms of its caller."""
    outer = {
        atom.source: theirs
        for own, dim in outside.items()
        for size, theirs in ((own.size, dim.size), (own.extent, dim.extent))
        if (atom := as_atom(size))
    }

    def translated(dim: Dimension) -> Dimension:
        sources = {atom.source for atom in all_atoms((dim.size, dim.extent)) if atom.source}
        if not sources <= outer.keys():
            op.require_static([dim], "list whose elements get their size inside a function")
        return dim.map(lambda size: symbolic.substituted(size, outer.__getitem__))

    lists = lists_among(inner, inner.graph.outputs)
    return {port: tuple(map(translated, dims)) for port, dims in lists.items()}


def joined(op: PadContext, first: ListDims, second: ListDims) -> ListDims:
    """What holds on both of two paths. A list may be unwritten on one of them."""
    both = first | second
    for at in first.keys() & second.keys():
        short, both[at] = sorted((first[at], second[at]), key=len)
        if both[at][: len(short)] != short:
            op.require_static((*short, *both[at]), "list whose sizes differ between two paths")
    return both
