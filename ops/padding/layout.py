"""Reshapes a bounded tensor, which must move real cells past padding."""

import itertools
from collections.abc import Sequence
from typing import NamedTuple

from ...graph import TensorRef
from ..sizes.polynomials import product
from ..sizes.symbolic import maximum
from .buffers import ONE, Buffer, Dimension, replaced
from .context import PadContext
from .masks import along, fit_axis, positions, reinterpret, take


class _AxisGroup(NamedTuple):
    """Neighbouring axes of the input and of the output that hold the same cells."""

    before: Sequence[Dimension]
    after: Sequence[Dimension]

    @property
    def is_free(self) -> bool:
        """Whether real cells come first on both sides, as with only the outermost axis bounded."""
        return not any(dim.is_bounded for dim in (*self.before[1:], *self.after[1:]))

    @property
    def keeps_places(self) -> bool:
        return self.is_free and _merged(self.before).extent == _merged(self.after).extent


def rearrange(
    op: PadContext, x: Buffer, dims: Sequence[Dimension], *, interleave: bool = False
) -> Buffer:
    """The real cells of `x`, in order, under other dimensions.

    With `interleave`, a merged first axis keeps its padding in place. A dense layer on a sequence
    merges two axes, multiplies and splits them again, and then no cell moves at all.
    """
    source = [part for dim in x.dims for part in dim.parts or (dim,) if part != ONE]
    groups = _groups(source, [dim for dim in dims if dim != ONE])
    if interleave and groups and not groups[0].is_free and groups[0].after == [*dims[:1]]:
        first = groups[0].before
        dims = (Dimension(dims[0].size, _merged(first).extent, tuple(first)), *dims[1:])
        groups[0] = _AxisGroup([_merged(first)], [_merged(first)])
    if not all(group.keeps_places for group in groups):
        x = reinterpret(op, x, [_merged(group.before) for group in groups])
        for axis, group in enumerate(groups):
            if group.is_free:
                x = fit_axis(op, x, axis, _merged(group.after))
            else:
                op.notes.append("real cells are gathered past the padding between them")
                x = take(op, x, axis, _sources(op, group), _merged(group.after))
    return reinterpret(op, x, dims)


def compact(op: PadContext, x: Buffer) -> Buffer:
    """The same tensor with real cells first, if its first axis is interleaved."""
    if not x.dims or not x.dims[0].parts:
        return x
    dims = replaced(x.dims, 0, Dimension(x.dims[0].size, x.dims[0].extent))
    return op.emit.once(("compact", x), lambda: rearrange(op, x, dims))


def _merged(dims: Sequence[Dimension]) -> Dimension:
    return Dimension(product(dim.size for dim in dims), product(dim.extent for dim in dims))


def _groups(before: list[Dimension], after: list[Dimension]) -> list[_AxisGroup]:
    """As many groups as can be told apart from either end; the rest is one more."""
    front, before, after = _leading_groups(before, after)
    back, before, after = _leading_groups(before[::-1], after[::-1])
    middle = [_AxisGroup(before[::-1], after[::-1])] if before or after else []
    return (
        front + middle + [_AxisGroup(group.before[::-1], group.after[::-1]) for group in back[::-1]]
    )


def _leading_groups(
    before: list[Dimension], after: list[Dimension]
) -> tuple[list[_AxisGroup], list[Dimension], list[Dimension]]:
    groups: list[_AxisGroup] = []
    while True:
        cuts = itertools.product(range(1, len(before) + 1), range(1, len(after) + 1))
        even = ((i, j) for i, j in cuts if _merged(before[:i]).size == _merged(after[:j]).size)
        i, j = next(even, (0, 0))
        if not i:
            return groups, before, after
        groups.append(_AxisGroup(before[:i], after[:j]))
        before, after = before[i:], after[j:]


def _sources(op: PadContext, group: _AxisGroup) -> TensorRef:
    """For each cell of the output's buffer, its place in the input's."""
    emit = op.emit
    flat = None
    for axis, dim in enumerate(group.after or [ONE]):
        index = along(op, positions(op, dim.extent), axis, len(group.after))
        flat = (
            emit.op("AddV2", emit.op("Mul", flat, emit.scalar(dim.size)), index) if flat else index
        )
    place = flat = emit.op("Reshape", flat, [-1])
    # Each axis's padding lies between whole runs of the axes inside it.
    for axis, dim in enumerate(group.before):
        if axis and dim.is_bounded:
            run = maximum(_merged(group.before[axis:]).size, 1)
            gap = (dim.extent - dim.size) * _merged(group.before[axis + 1 :]).extent
            runs = emit.op("FloorDiv", flat, emit.scalar(run))
            place = emit.op("AddV2", place, emit.op("Mul", runs, emit.scalar(gap)))
    return place
