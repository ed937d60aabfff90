"""A tensor as a padding rule sees it."""

from __future__ import annotations

import dataclasses
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass

from ...graph import DType, TensorRef, TensorType
from ..sizes.polynomials import Size


@dataclass(frozen=True)
class Dimension:
    size: Size
    extent: Size
    """The buffer's length, fixed while compiling: a number, or an expression of buckets."""
    parts: tuple[Dimension, ...] = ()
    """The axes that were merged into this one with their padding left in place, if any were.

    Only a first axis is ever interleaved so, and only rules that ask for it see one.
    """

    @staticmethod
    def static(size: Size) -> Dimension:
        return Dimension(size, size)

    @property
    def is_bounded(self) -> bool:
        return self.size != self.extent

    def map(self, formula: Callable[[Size], Size]) -> Dimension:
        """The dimension that follows by a formula that never decreases."""
        return Dimension(formula(self.size), formula(self.extent))


ONE = Dimension.static(1)


@dataclass(frozen=True)
class Buffer:
    ref: TensorRef
    dtype: DType
    dims: tuple[Dimension, ...]
    zeroed: frozenset[int] = frozenset()
    """The axes whose padding is known to hold zeros."""
    weightless: frozenset[int] = frozenset()
    """The axes whose padding holds zeros unless the real cells beside it are NaN.

    A contraction needs no mask there, since it gives NaN in that case anyway.
    """

    @property
    def rank(self) -> int:
        return len(self.dims)

    @property
    def sizes(self) -> list[Size]:
        return [dim.size for dim in self.dims]

    @property
    def extents(self) -> list[Size]:
        return [dim.extent for dim in self.dims]

    @property
    def bounded_axes(self) -> list[int]:
        return [axis for axis, dim in enumerate(self.dims) if dim.is_bounded]

    @property
    def is_bounded(self) -> bool:
        return any(dim.is_bounded for dim in self.dims)

    @property
    def is_list(self) -> bool:
        """Whether it is a bounded TensorList.

        Its `dims` are its length and, if any of them is bounded, its elements' axes. Each that is
        not bounded is `ONE`, whatever its size.
        """
        return self.dtype is DType.VARIANT and self.is_bounded

    @property
    def type(self) -> TensorType:
        """The type as the graph's author sees it, such as `f32[<=8,16]`."""
        bounds = tuple(_number(dim.extent) if dim.is_bounded else None for dim in self.dims)
        shape = tuple(None if dim.is_bounded else _number(dim.size) for dim in self.dims)
        return TensorType(self.dtype, shape, bounds if self.is_bounded else ())

    @property
    def static_type(self) -> TensorType:
        """The type of the buffer itself."""
        return TensorType(self.dtype, tuple(map(_number, self.extents)))

    def held_in(self, ref: TensorRef, dims: Iterable[Dimension] | None = None) -> Buffer:
        """Another tensor of the same type, and of the same dimensions unless they are given."""
        return Buffer(ref, self.dtype, self.dims if dims is None else tuple(dims))

    def renamed(self, ref: TensorRef) -> Buffer:
        return dataclasses.replace(self, ref=ref)


def replaced(dims: Sequence[Dimension], axis: int, *new: Dimension) -> tuple[Dimension, ...]:
    """The dimensions with none, one or several in the place of one."""
    return (*dims[:axis], *new, *dims[axis + 1 :])


def inserted(dims: Sequence[Dimension], axis: int, new: Dimension) -> tuple[Dimension, ...]:
    return (*dims[:axis], new, *dims[axis:])


def _number(size: Size) -> int | None:
    return size if isinstance(size, int) else None
