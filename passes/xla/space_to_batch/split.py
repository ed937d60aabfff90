"""A tensor in pieces, and what an op makes of one."""

from __future__ import annotations

import dataclasses
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any, TypeAlias

from ....graph import TensorRef
from .geometry import SPACE_NAMES, Cut

BATCH, FEATURE, OTHER = "N", "C", "·"
"""The labels of axes. Space axes have those of the data format: `D`, `H` and `W`."""

Pieces: TypeAlias = Mapping[int, int]
"""The length of a piece, by split axis. The first axis varies slowest along the batch."""


@dataclass(frozen=True)
class Split:
    """Row `i * count + j` of the batch holds piece `j` of sample `i`.

    The pieces may cover more than the axis. What lies past its end is junk.
    """

    ref: TensorRef
    shape: tuple[int, ...]
    """The shape of the whole tensor."""
    labels: str
    """One letter an axis."""
    count: int
    pieces: Pieces
    junk: float | None = None
    """What the junk cells hold, if that is known."""
    permutation: tuple[int, ...] | None = None
    """A transpose that is still to be applied. The other fields describe `ref` without it."""

    @property
    def batch(self) -> int:
        return self.labels.index(BATCH)

    @property
    def pieces_a_sample(self) -> int:
        return int(self.count ** len(self.pieces))

    @property
    def stacked_shape(self) -> tuple[int, ...]:
        """The shape of `ref`."""
        sizes = {**self.pieces, self.batch: self.shape[self.batch] * self.pieces_a_sample}
        return tuple(sizes.get(axis, size) for axis, size in enumerate(self.shape))

    @property
    def busy_axes(self) -> frozenset[int]:
        """The batch and the split axes, which an op that runs on the pieces must leave alone."""
        return frozenset({self.batch, *self.pieces})

    @property
    def has_junk(self) -> bool:
        return any(self.count * piece > self.shape[axis] for axis, piece in self.pieces.items())

    def axis_name(self, axis: int) -> str:
        return {BATCH: "batch", FEATURE: "feature", **SPACE_NAMES}.get(self.labels[axis], "other")

    def replace(self, **fields: Any) -> Split:
        return dataclasses.replace(self, **fields)

    def moved(self, sources: Sequence[int | None], shape: Sequence[int]) -> Split:
        """The split with other axes, each of which is one of the old ones, or None if it is new."""
        labels = "".join(OTHER if axis is None else self.labels[axis] for axis in sources)
        pieces = {sources.index(axis): piece for axis, piece in self.pieces.items()}
        return Split(self.ref, tuple(shape), labels, self.count, pieces)

    def transposed(self) -> Split:
        """The axes as the original graph has them. Its `ref` may not be in that order yet."""
        if self.permutation is None:
            return self
        shape = [self.shape[axis] for axis in self.permutation]
        return self.moved(self.permutation, shape).replace(junk=self.junk)


@dataclass(frozen=True)
class SplitResult:
    """What a node became."""

    result: Split | TensorRef
    """A plain tensor ends the chain with no join."""
    reason: str
    cuts: tuple[Cut, ...] = ()
