"""Arithmetic on sizes and shapes that may be known only in part."""

import itertools
from collections.abc import Iterable, Sequence
from typing import TypeAlias, TypeVar

from ...graph import Dim, Shape
from ...graph.tensors import format_shape
from ..sizes.polynomials import Polynomial, Size
from ..sizes.symbolic import value_range
from .context import AbstractValue, NodeContext, SymbolicShape, numbers

Dims: TypeAlias = tuple[Dim, ...]
"""A shape whose rank is known."""
S = TypeVar("S", bound=Size)
N = TypeVar("N", int, Size)
"""Most helpers here give numbers for numbers, and symbols only where they were given some."""


def add(sizes: Iterable[N | None]) -> N | None:
    total: N = 0
    for size in sizes:
        if size is None:
            return None
        total += size
    return total


def product(sizes: Iterable[N | None]) -> N | None:
    total: N | None = 1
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


def merge(op: NodeContext, *shapes: tuple[S | None, ...] | None) -> tuple[S | None, ...] | None:
    """All that is known of one shape, from several descriptions of it."""
    ranked = [shape for shape in shapes if shape is not None]
    for first, second in itertools.combinations(dict.fromkeys(map(numbers, ranked)), 2):
        if not compatible(first, second):
            raise op.error(f"the shapes {format_shape(first)} and {format_shape(second)} differ")
    return tuple(map(_best_known, zip(*ranked, strict=True))) if ranked else None


def merge_dim(op: NodeContext, *sizes: S | None) -> S | None:
    known = sorted({size for size in sizes if isinstance(size, int)})
    if len(known) > 1:
        raise op.error(f"the sizes {known[0]} and {known[-1]} must be equal")
    return _best_known(sizes)


def _best_known(equals: Sequence[S | None]) -> S | None:
    """The best of several descriptions of one size: a number, else a symbol, else None."""
    return min(equals, key=lambda size: (size is None, isinstance(size, Polynomial)), default=None)


def with_rank(
    op: NodeContext, shape: tuple[S | None, ...] | None, rank: int
) -> tuple[S | None, ...]:
    if shape is not None and len(shape) != rank:
        found = format_shape(numbers(shape))
        raise op.error(f"it needs {rank} dimensions, but has a shape of {found}")
    return (None,) * rank if shape is None else shape


def broadcast(op: NodeContext, *shapes: tuple[N | None, ...] | None) -> tuple[N | None, ...] | None:
    ranked = [shape for shape in shapes if shape is not None]
    if len(ranked) < len(shapes):
        return None
    result: list[N | None] = []
    for sizes in itertools.zip_longest(*(shape[::-1] for shape in ranked), fillvalue=1):
        others = set(sizes) - {1}
        wide = {size for size in others if isinstance(size, int)}
        if len(wide) > 1:
            listed = " and ".join(format_shape(numbers(shape)) for shape in ranked)
            raise op.error(f"the shapes {listed} cannot be broadcast together")
        # Of two sizes that are not numbers, either might be the 1.
        result.append(wide.pop() if wide else None if len(others) > 1 else next(iter(others), 1))
    return tuple(result[::-1])


def compatible(first: Shape, second: Shape) -> bool:
    """Whether one tensor could have both shapes."""
    if first is None or second is None or first == second:
        return True
    return len(first) == len(second) and all(
        a is None or b is None or a == b for a, b in zip(first, second, strict=True)
    )


def relax(
    first: tuple[S | None, ...] | None, second: tuple[S | None, ...] | None
) -> tuple[S | None, ...] | None:
    """What holds of a tensor that has either shape."""
    if first is None or second is None or len(first) != len(second):
        return None
    return tuple(a if a == b else None for a, b in zip(first, second, strict=True))


def concatenate(*shapes: tuple[S | None, ...] | None) -> tuple[S | None, ...] | None:
    dims: tuple[S | None, ...] = ()
    for shape in shapes:
        if shape is None:
            return None
        dims += shape
    return dims


def rank_only(shape: SymbolicShape) -> Shape:
    return None if shape is None else (None,) * len(shape)


def without_leading(shape: Shape, count: Dim = 1) -> Shape:
    return None if shape is None or count is None else shape[count:]


def with_size(shape: Sequence[S | None], axis: int, size: S | None) -> tuple[S | None, ...]:
    return (*shape[:axis], size, *shape[axis + 1 :])


def size_along(shape: tuple[S | None, ...] | None, axis: int) -> S | None:
    return None if shape is None else shape[axis]


def normalize_axis(op: NodeContext, axis: int, rank: int) -> int:
    """The axis counted from the front."""
    if not -rank <= axis < rank:
        raise op.error(f"axis {axis} is out of range for {rank} dimensions")
    return axis % rank


def scalar(known: AbstractValue) -> int | None:
    """The value of an operand that holds one integer."""
    return None if known.value is None else int(known.value.item())


def count(known: AbstractValue) -> Size | None:
    """The size that a scalar operand holds."""
    return as_size((known.elements or (None,))[0])


def as_shape(known: AbstractValue) -> SymbolicShape:
    """The shape that an integer vector spells."""
    return None if known.elements is None else tuple(map(as_size, known.elements))


def as_size(number: S | None) -> S | None:
    """An integer as a size, which is unknown if the integer may be negative."""
    return None if number is None or value_range(number)[0] < 0 else number
