"""Arithmetic on sizes and shapes that may be known only in part."""

import itertools
from collections.abc import Iterable, Sequence
from typing import TypeAlias

from ..graph import Dim, Shape
from ..graph.tensors import format_shape
from .context import Known, NodeContext

Dims: TypeAlias = tuple[Dim, ...]
"""A shape whose rank is known."""


def add(sizes: Iterable[Dim]) -> Dim:
    total = 0
    for size in sizes:
        if size is None:
            return None
        total += size
    return total


def product(sizes: Iterable[Dim]) -> Dim:
    total: Dim = 1
    for size in sizes:
        if size == 0:
            return 0
        total = None if total is None or size is None else total * size
    return total


def divide(op: NodeContext, size: Dim, parts: Dim) -> Dim:
    """A size over a number that must divide it."""
    if size is None or parts is None:
        return None
    if parts <= 0 or size % parts:
        raise op.error(f"a size of {size} cannot be divided into {parts} equal parts")
    return size // parts


def merge(op: NodeContext, *shapes: Shape) -> Shape:
    """All that is known of one shape, from several descriptions of it."""
    ranked = [shape for shape in shapes if shape is not None]
    if not ranked:
        return None
    merged = ranked[0]
    for shape in ranked[1:]:
        if not compatible(merged, shape):
            raise op.error(f"the shapes {format_shape(merged)} and {format_shape(shape)} differ")
        merged = tuple(b if a is None else a for a, b in zip(merged, shape, strict=True))
    return merged


def merge_dim(op: NodeContext, *sizes: Dim) -> Dim:
    known = sorted({size for size in sizes if size is not None})
    if len(known) > 1:
        raise op.error(f"the sizes {known[0]} and {known[-1]} must be equal")
    return known[0] if known else None


def with_rank(op: NodeContext, shape: Shape, rank: int) -> Dims:
    if shape is not None and len(shape) != rank:
        raise op.error(f"it needs {rank} dimensions, but has a shape of {format_shape(shape)}")
    return (None,) * rank if shape is None else shape


def broadcast(op: NodeContext, *shapes: Shape) -> Shape:
    ranked = [shape for shape in shapes if shape is not None]
    if len(ranked) < len(shapes):
        return None
    if len(set(ranked)) == 1:
        return ranked[0]
    result = []
    for sizes in itertools.zip_longest(*(shape[::-1] for shape in ranked), fillvalue=1):
        wide = set(sizes) - {1, None}
        if len(wide) > 1:
            listed = " and ".join(map(format_shape, ranked))
            raise op.error(f"the shapes {listed} cannot be broadcast together")
        result.append(wide.pop() if wide else None if None in sizes else 1)
    return tuple(result[::-1])


def compatible(first: Shape, second: Shape) -> bool:
    """Whether one tensor could have both shapes."""
    if first is None or second is None or first == second:
        return True
    return len(first) == len(second) and all(
        a is None or b is None or a == b for a, b in zip(first, second, strict=True)
    )


def relax(first: Shape, second: Shape) -> Shape:
    """What holds of a tensor that has either shape."""
    if first is None or second is None or len(first) != len(second):
        return None
    return tuple(a if a == b else None for a, b in zip(first, second, strict=True))


def concatenate(*shapes: Shape) -> Shape:
    dims: Dims = ()
    for shape in shapes:
        if shape is None:
            return None
        dims += shape
    return dims


def rank_only(shape: Shape) -> Shape:
    return None if shape is None else (None,) * len(shape)


def without_leading(shape: Shape, count: Dim = 1) -> Shape:
    return None if shape is None or count is None else shape[count:]


def with_size(shape: Sequence[Dim], axis: int, size: Dim) -> Dims:
    return (*shape[:axis], size, *shape[axis + 1 :])


def size_along(shape: Shape, axis: int) -> Dim:
    return None if shape is None else shape[axis]


def normalize_axis(op: NodeContext, axis: int, rank: int) -> int:
    """The axis counted from the front."""
    if not -rank <= axis < rank:
        raise op.error(f"axis {axis} is out of range for {rank} dimensions")
    return axis % rank


def scalar(known: Known) -> int | None:
    """The value of an operand that holds one integer."""
    return None if known.value is None else int(known.value.item())


def count(known: Known) -> Dim:
    """The size that an operand holds; a negative one is unknown."""
    size = scalar(known)
    return None if size is None or size < 0 else size


def as_shape(known: Known) -> Shape:
    """The shape that an integer vector spells, in which a negative size is an unknown one."""
    sizes = known.ints
    return None if sizes is None else tuple(None if n is None or n < 0 else n for n in sizes)
