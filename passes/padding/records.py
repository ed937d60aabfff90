"""What the padding passes tell the page and the runtime."""

from __future__ import annotations

import functools
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field

import numpy as np

from ...graph import NDArray, TensorRef
from ...ops.bounded.buffers import Dimension
from ...ops.bounded.polynomials import Size, Source, all_atoms
from ...ops.bounded.sizes import evaluate
from ..base import PassResult

Fetched = Mapping[TensorRef, NDArray]


@dataclass(frozen=True)
class BoundedAxis:
    axis: int
    bound: str
    """A number, or words where it depends on the bucket."""
    origin: str
    """What gives the axis its size."""


@dataclass(frozen=True)
class BoundedOutput:
    """One output of a node that has a bounded axis."""

    tensor: TensorRef
    axes: tuple[BoundedAxis, ...]
    dims: tuple[Dimension, ...]

    @property
    def needs(self) -> tuple[TensorRef, ...]:
        """The tensors that hold its sizes in a call."""
        return tensors_behind(size for dim in self.dims for size in (dim.size, dim.extent))

    def measure(self, values: Fetched) -> tuple[tuple[int, ...], tuple[int, ...]]:
        """Its real shape, and its buffer's."""
        return (
            tuple(_number(dim.size, values) for dim in self.dims),
            tuple(_number(dim.extent, values) for dim in self.dims),
        )


@dataclass(frozen=True)
class Meter:
    """Counts the cells that a cluster computes, as a measure of its work."""

    real: Size
    total: Size
    _counts: dict[tuple[int, ...], tuple[int, int]] = field(default_factory=dict, compare=False)

    @functools.cached_property
    def needs(self) -> tuple[TensorRef, ...]:
        return tensors_behind((self.real, self.total))

    def measure(self, values: Fetched) -> tuple[int, int]:
        """The real cells of one call, and all cells. It runs in every call, so it remembers."""
        key = tuple(_read(source, values) for source in self._sources)
        if key not in self._counts:
            self._counts[key] = _number(self.real, values), _number(self.total, values)
        return self._counts[key]

    @functools.cached_property
    def _sources(self) -> list[Source]:
        return [atom.source for atom in all_atoms((self.real, self.total)) if atom.source]


def meters(result: PassResult) -> dict[str, Meter]:
    """By cluster. The one cluster of `pad-dynamic` has the name ''."""
    records = ((name, getattr(item, "meter", item)) for name, item in result.details.items())
    return {name: meter for name, meter in records if isinstance(meter, Meter)}


def tensors_behind(sizes: Iterable[Size]) -> tuple[TensorRef, ...]:
    return tuple(dict.fromkeys(atom.source.tensor for atom in all_atoms(sizes) if atom.source))


def _number(size: Size, values: Fetched) -> int:
    return evaluate(size, lambda source: _read(source, values))


def _read(source: Source, values: Fetched) -> int:
    array = values[source.tensor]
    if source.kind == "dimension":
        return int(array.shape[source.position])
    return int(np.asarray(array).flat[source.position])
