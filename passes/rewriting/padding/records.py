"""What the padding passes tell the page and the runtime."""

import functools
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any

import numpy as np

from ....graph import NDArray, TensorRef
from ....ops.padding import Dimension
from ....ops.sizes.polynomials import Size, SizeSource, all_atoms
from ....ops.sizes.symbolic import evaluate
from ...base import PassResult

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
class BoundedValue:
    """A small tensor that is not known at compile time, but whose upper bound is."""

    bound: NDArray


@dataclass(frozen=True)
class Meter:
    """Counts the cells that a cluster computes, as a measure of its work."""

    real: Size
    total: Size
    _counts: dict[tuple[int, ...], tuple[int, int]] = field(default_factory=dict, compare=False)

    @functools.cached_property
    def needs(self) -> tuple[TensorRef, ...]:
        return tensors_behind((self.real, self.total))

    def measure(self, needed: Sequence[Any]) -> tuple[int, int]:
        """The real cells of one call, and all cells, from the tensors in `needs`."""
        key = tuple([_read(source, needed[place]) for source, place in self._sources])
        if key not in self._counts:
            values = dict(zip(self.needs, needed, strict=True))
            self._counts[key] = _number(self.real, values), _number(self.total, values)
        return self._counts[key]

    @functools.cached_property
    def _sources(self) -> list[tuple[SizeSource, int]]:
        """The sources of its sizes, each with its tensor's place in `needs`."""
        sources = (atom.source for atom in all_atoms((self.real, self.total)) if atom.source)
        return [(source, self.needs.index(source.tensor)) for source in sources]


def meters(result: PassResult) -> dict[str, Meter]:
    """By cluster. The one cluster of `pad-dynamic` has the name ''."""
    records = ((name, getattr(item, "meter", item)) for name, item in result.details.items())
    return {name: meter for name, meter in records if isinstance(meter, Meter)}


def tensors_behind(sizes: Iterable[Size]) -> tuple[TensorRef, ...]:
    return tuple(dict.fromkeys(atom.source.tensor for atom in all_atoms(sizes) if atom.source))


def _number(size: Size, values: Fetched) -> int:
    return evaluate(size, lambda source: _read(source, values[source.tensor]))


def _read(source: SizeSource, array: NDArray) -> int:
    if source.kind == "dimension":
        return int(array.shape[source.position])
    return int(np.asarray(array).item(source.position))
