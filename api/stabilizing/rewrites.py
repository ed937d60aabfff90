"""One padded version of a function, for the calls that fit one pattern."""

from __future__ import annotations

import functools
import re
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Any

import tensorflow as tf

from ...diagnosis.fix.buckets import Sizes
from ...diagnosis.fix.drop_in import CHOICE, DropIn, Variation, prepared
from ...diagnosis.fix.learning import BucketLearner, first_buckets
from ...diagnosis.recording.advice import STABILIZED
from ...formats import Model
from ...formats.live.callables import as_callable
from ...formats.live.graphs import read_without_values
from ...graph import DType, Graph, JitscopeError, UnsupportedError
from ...graph.node import SourceLine
from ...graph.wording import joined
from ...ops import Trait, has_trait
from ...passes import PassChoice
from ...passes.fix.bound_shapes import Bound, Buckets
from .arguments import Arguments
from .history import History, Pattern
from .report import Ledger

_MOST_SWELLING = 4
"""How many times the real work the padded function may do, on sizes that fill their buckets."""
_TYPICAL_SIZE = 32


class Refusal(Exception):
    """Why a function cannot be padded exactly."""

    def __init__(self, reason: str, line: SourceLine | None = None) -> None:
        super().__init__(reason)
        self.reason, self.line = reason, line


@dataclass(frozen=True)
class Knowledge:
    """What there is to choose the first buckets from."""

    history: History
    is_sample: bool
    given: Mapping[tuple[int, int | None], Buckets]
    """A user's buckets, by tensor and axis; with None for its value."""


class Rewrite:
    def __init__(
        self, concrete: Any, pattern: Pattern, first: Arguments, known: Knowledge, ledger: Ledger
    ) -> None:
        """Raises `Refusal`."""
        self.concrete, self.pattern, self._ledger = concrete, pattern, ledger
        self._inputs = {
            x.op.name: DType.from_number(x.dtype.as_datatype_enum) for x in concrete.inputs
        }
        if len(self._inputs) != len(first.tensors) + len(concrete.captured_inputs):
            raise Refusal("An argument holds tensors that jitscope cannot tell apart.")
        self._places = dict(zip(self._inputs, range(len(first.tensors)), strict=False))
        self._graph = prepared(
            read_without_values(concrete), dict(zip(self._places, pattern.shapes, strict=True))
        )
        try:
            self._build(first, known)
        except JitscopeError as error:
            raise Refusal(str(error), _line_of(self._graph, error.nodes)) from error

    def _build(self, first: Arguments, known: Knowledge) -> None:
        self._drop_in = drop_in = DropIn(self._graph, self._variation())
        name = re.sub(r"\W", "_", self.concrete.graph.name, flags=re.ASCII)
        self._front = drop_in.front.outputs and as_callable(drop_in.front, name, self._inputs)
        self._labels = [self._label(alike, first.labels) for alike in drop_in.bounds]
        sizes = self._measure(first) if tf.executing_eagerly() else None
        given = [self._given(alike, known) for alike in drop_in.bounds]
        buckets = [
            own or self._first_buckets(alike[0], known, sizes and sizes[at])
            for at, (own, alike) in enumerate(zip(given, drop_in.bounds, strict=True))
        ]
        self._learner = BucketLearner(
            buckets, list(map(bool, given)), self._seconds, drop_in.compile_s
        )
        self._ledger.latest = self._as_model
        self._padded = drop_in.padded(buckets)
        self._typical = tuple(
            chosen.of(max(n, 1))
            for chosen, n in zip(buckets, sizes or [_TYPICAL_SIZE] * len(buckets), strict=True)
        )
        real, cells = self._padded.cells(self._typical, self._typical)
        if cells > _MOST_SWELLING * real:
            raise UnsupportedError(
                f"Padding would make it do {cells // real} times the work, since the bound of a "
                "size is far above that size. Give each reshape its sizes in place of -1."
            )
        tables = dict(zip(self._padded.table_names, self._padded.tables(buckets), strict=True))
        inputs = self._inputs | {name: DType.of(table.dtype) for name, table in tables.items()}
        graph = self._padded.named(STABILIZED + name)
        self._call = as_callable(graph, f"padding_for_{name}", inputs)
        self._tables: tuple[Sequence[Buckets], list[Any]] = [], []

    def _variation(self) -> Variation:
        names = list(self._places)
        values = {
            name: own and frozenset(at for at, value in enumerate(own) if value is None)
            for name, own in zip(names, self.pattern.values, strict=True)
            if own is None or None in own
        }
        groups = [[(names[at], axis) for at, axis in group] for group in self.pattern.groups]
        return Variation(groups, {name: own or None for name, own in values.items()})

    def _label(self, alike: Sequence[Bound], labels: Sequence[str]) -> str:
        """As `bounds` would name it, unless the host works it out."""
        first = alike[0]
        if first.tensor.node not in self._places:
            places = (self._places.get(name) for name in self._drop_in.sources(first))
            return f"a size from {joined([labels[at] for at in places if at is not None])}"
        if first.kind == "value":
            return labels[self._places[first.tensor.node]] + f"[{first.index}]" * bool(first.index)
        axes = sorted((self._places[bound.tensor.node], bound.index) for bound in alike)
        return ",".join(f"{labels[at]}:{axis}" for at, axis in axes)

    def _given(self, alike: Sequence[Bound], known: Knowledge) -> Buckets | None:
        """A size that the host works out takes the buckets of a value that it follows."""
        places = (
            (self._places[name], bound.index if bound.kind == "axis" else None)
            for bound in alike
            for name in self._drop_in.sources(bound)
            if name in self._places
        )
        return next(filter(None, map(known.given.get, places)), None)

    def _first_buckets(self, bound: Bound, known: Knowledge, size: Any) -> Buckets:
        at = self._places.get(bound.tensor.node)
        seen = [size] if isinstance(size, int) else []
        if at is not None and bound.kind == "axis":
            seen += known.history.sizes((at, bound.index))
        elif at is not None:
            seen += (own[bound.index] for s in known.history.signatures if (own := s.values[at]))
        return first_buckets(seen, known.is_sample and at is not None) if seen else Buckets()

    def _as_model(self) -> tuple[Model, PassChoice]:
        settings = {
            **CHOICE.settings,
            "bound-shapes.dims": self._drop_in.dims(self._learner.buckets),
        }
        return Model(self._ledger.name, "tf.function", self._graph), replace(
            CHOICE, settings=settings
        )

    @functools.cached_property
    def _cell_s(self) -> float:
        return (
            self._drop_in.seconds(self._typical)
            / self._padded.cells(self._typical, self._typical)[0]
        )

    def _seconds(self, buckets: Sizes) -> float:
        return self._cell_s * self._padded.cells(buckets, buckets)[1]

    @property
    def is_random(self) -> bool:
        nodes = (node for body in self._graph.all_bodies() for node in body)
        return any(has_trait(n.op, Trait.RANDOM | Trait.SEEDED) for n in nodes)

    def _measure(self, arguments: Arguments) -> Sizes:
        def sizes() -> Iterator[int]:
            for bound, *_ in self._drop_in.bounds:
                at = self._places.get(bound.tensor.node)
                x = hoisted[bound.tensor] if at is None else arguments.tensors[at]
                yield (
                    x.shape[bound.index]
                    if bound.kind == "axis"
                    else int(x.numpy().item(bound.index) if x.shape.rank else x)
                )

        outputs = (
            self._front(*arguments.tensors, *self.concrete.captured_inputs) if self._front else ()
        )
        hoisted = dict(zip(self._drop_in.front.outputs, outputs, strict=True))
        return tuple(sizes())

    def admit(self, arguments: Arguments) -> Callable[[], Sequence[Any]]:
        """Chooses the call's buckets. The result runs it, and gives its flat outputs."""
        if tf.executing_eagerly():
            sizes = self._measure(arguments)
            self._count(sizes, self._learner.admit(sizes))
        if self._tables[0] is not self._learner.buckets:
            with tf.init_scope():
                tables = list(map(tf.constant, self._padded.tables(self._learner.buckets)))
            self._tables = self._learner.buckets, tables
        tables = self._tables[1]
        if not tf.executing_eagerly():
            tables = [tf.constant(table) for table in self._padded.tables(self._learner.buckets)]
        return functools.partial(
            self._call, *arguments.tensors, *self.concrete.captured_inputs, *tables
        )

    def _count(self, sizes: Sizes, buckets: Sizes) -> None:
        ledger, (real, cells) = self._ledger, self._padded.cells(sizes, buckets)
        ledger.real_cells += real
        ledger.all_cells += cells
        ledger.compiled.add((id(self), buckets))
        for label, bucket in zip(self._labels, buckets, strict=True):
            ledger.buckets.setdefault(label, set()).add(bucket)

    def has_run(self, error: Exception) -> bool:
        """Whether a call that failed so has changed its variables."""
        return any(f"node {name}}}" in str(error) for name in self._padded.late_nodes)


def _line_of(graph: Graph, names: Sequence[str]) -> SourceLine | None:
    nodes = (body[name] for name in names for body in graph.all_bodies() if name in body)
    return next((node.origin.source for node in nodes if node.origin.source), None)
