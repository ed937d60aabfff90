"""Ties the bounded sizes of a graph to the arguments of the calls that it gets."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from typing import Any

from ...diagnosis.fix.buckets import Sizes
from ...diagnosis.fix.drop_in import DropIn
from ...diagnosis.fix.learning import first_buckets
from ...graph.wording import joined
from ...passes.fix.bound_shapes import Bound, Buckets
from .history import History


@dataclass(frozen=True)
class BoundedSizes:
    """Each method has an answer for each of `drop_in.bounds`."""

    drop_in: DropIn
    places: Mapping[str, int]
    """By placeholder: its place among a call's tensors."""
    front: Callable[..., Sequence[Any]] | None
    """Runs `drop_in.front`, if the host has anything to work out."""

    def measure(self, inputs: Sequence[Any]) -> Sizes:
        """The sizes of an eager call."""
        found = self.front(*inputs) if self.front else ()
        hoisted = dict(zip(self.drop_in.front.outputs, found, strict=True))

        def size(bound: Bound) -> int:
            at = self.places.get(bound.tensor.node)
            x = hoisted[bound.tensor] if at is None else inputs[at]
            return int(
                x.shape[bound.index] if bound.kind == "axis" else x.numpy().item(bound.index)
            )

        return tuple(size(alike[0]) for alike in self.drop_in.bounds)

    def labels(self, arguments: Sequence[str]) -> list[str]:
        """As `bounds` would name them, unless the host works them out."""

        def label(alike: Sequence[Bound]) -> str:
            first = alike[0]
            if first.tensor.node not in self.places:
                return f"a size from {joined([arguments[at] for at in self._sources(first)])}"
            if first.kind == "value":
                element = f"[{first.index}]" if first.index else ""
                return arguments[self.places[first.tensor.node]] + element
            axes = sorted((self.places[bound.tensor.node], bound.index) for bound in alike)
            return ",".join(f"{arguments[at]}:{axis}" for at, axis in axes)

        return list(map(label, self.drop_in.bounds))

    def given(self, history: History) -> list[Buckets | None]:
        """A user's buckets. A size that the host works out takes those of a value behind it."""

        def buckets(alike: Sequence[Bound]) -> Buckets | None:
            axes = ((b, b.index if b.kind == "axis" else None) for b in alike)
            named = (history.given.get((at, axis)) for b, axis in axes for at in self._sources(b))
            return next(filter(None, named), None)

        return list(map(buckets, self.drop_in.bounds))

    def first_buckets(self, history: History, measured: Sizes | None) -> list[Buckets]:
        """Powers of two for a size that has never been seen, as while tracing."""
        chosen = []
        for number, (bound, *_) in enumerate(self.drop_in.bounds):
            seen = [measured[number]] if measured else []
            if (at := self.places.get(bound.tensor.node)) is not None:
                is_axis = bound.kind == "axis"
                seen += (
                    history.sizes((at, bound.index))
                    if is_axis
                    else history.elements(at, bound.index)
                )
            is_sample = history.has_examples and at is not None
            chosen.append(first_buckets(seen, is_sample) if seen else Buckets())
        return chosen

    def _sources(self, bound: Bound) -> list[int]:
        return sorted(self.places[n] for n in self.drop_in.sources(bound) if n in self.places)
