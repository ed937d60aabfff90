"""One padded version of a function, for the calls that fit one pattern."""

from __future__ import annotations

import functools
import re
from collections.abc import Callable, Sequence
from dataclasses import replace
from typing import Any

import tensorflow as tf

from ...diagnosis.fix.buckets import Sizes
from ...diagnosis.fix.drop_in import CHOICE, DropIn, Variation, prepared
from ...diagnosis.fix.learning import BucketLearner
from ...diagnosis.recording.advice import STABILIZED
from ...diagnosis.verdict.remedies import find_node
from ...formats import Model
from ...formats.live.callables import as_callable
from ...formats.live.graphs import read_without_values
from ...graph import DType, Graph, JitscopeError
from ...graph.node import SourceLine
from ...ops import Trait, has_trait
from ...passes import PassChoice
from ...passes.fix.bound_shapes import Buckets
from .arguments import Arguments
from .history import History, Pattern
from .report import Ledger
from .sizes import BoundedSizes

_MOST_SWELLING = 4
"""How many times the real work the padded function may do, on sizes that fill their buckets."""
_TYPICAL_SIZE = 32


class InexactError(Exception):
    """Why a function cannot be padded exactly."""

    def __init__(self, reason: str, line: SourceLine | None = None) -> None:
        super().__init__(reason)
        self.line = line


class Rewrite:
    def __init__(
        self, concrete: Any, pattern: Pattern, first: Arguments, history: History, ledger: Ledger
    ) -> None:
        """Raises `InexactError`."""
        self.concrete, self.pattern, self._ledger = concrete, pattern, ledger
        inputs = {x.op.name: DType.from_number(x.dtype.as_datatype_enum) for x in concrete.inputs}
        if len(inputs) != len(self._inputs(first)):
            raise InexactError("An argument holds tensors that jitscope cannot tell apart.")
        shapes = dict(zip(inputs, pattern.shapes, strict=False))
        values = {n: x for n, x in zip(inputs, pattern.values, strict=False) if x and None not in x}
        self._graph = prepared(read_without_values(concrete), shapes, values)
        try:
            self._build(inputs, first, history)
        except JitscopeError as error:
            raise InexactError(str(error), _line_of(self._graph, error.nodes)) from error

    def _build(self, inputs: dict[str, DType], first: Arguments, history: History) -> None:
        names = list(inputs)[: len(first.tensors)]
        title = re.sub(r"\W", "_", self.concrete.graph.name, flags=re.ASCII)
        self._drop_in = drop_in = DropIn(self._graph, _variation(self.pattern, names))
        front = as_callable(drop_in.front, title, inputs) if drop_in.front.outputs else None
        self._sizes = BoundedSizes(drop_in, {name: at for at, name in enumerate(names)}, front)
        self._labels = self._sizes.labels(first.labels)
        measured = self._sizes.measure(self._inputs(first)) if tf.executing_eagerly() else None
        given, guessed = self._sizes.given(history), self._sizes.first_buckets(history, measured)
        buckets = [own or other for own, other in zip(given, guessed, strict=True)]
        is_given = list(map(bool, given))
        self._learner = BucketLearner(buckets, is_given, self._seconds, drop_in.compile_s)
        self._ledger.latest = self._as_model
        self._padded = drop_in.padded(buckets)
        sizes = measured or [_TYPICAL_SIZE] * len(buckets)
        self._typical = tuple(own.of(max(n, 1)) for own, n in zip(buckets, sizes, strict=True))
        real, cells = self._padded.cells(self._typical, self._typical)
        if cells > _MOST_SWELLING * real:
            raise InexactError(
                f"Padding would make it do {cells // real} times the work, since the bound of a "
                "size is far above that size. Give each reshape its sizes in place of -1."
            )
        graph = self._padded.named(STABILIZED + title)
        self._call = as_callable(graph, f"padding_for_{title}", inputs | self._padded.table_types)
        self._eager_tables = functools.lru_cache(1)(self._tables)

    def admit(self, arguments: Arguments) -> Callable[[], Sequence[Any]]:
        """Chooses the call's buckets. The result runs it, and gives its flat outputs."""
        inputs = self._inputs(arguments)
        if not tf.executing_eagerly():
            return functools.partial(self._call, *inputs, *self._tables(*self._learner.buckets))
        sizes = self._sizes.measure(inputs)
        self._count(sizes, self._learner.admit(sizes))
        return functools.partial(self._call, *inputs, *self._eager_tables(*self._learner.buckets))

    def has_written(self, error: Exception) -> bool:
        """Whether a call that failed so has changed its variables."""
        is_late = any(f"node {name}}}" in str(error) for name in self._padded.late_nodes)
        return is_late and self._padded.writes_variables

    @property
    def is_random(self) -> bool:
        nodes = (node for body in self._graph.all_bodies() for node in body)
        return any(has_trait(node.op, Trait.RANDOM | Trait.SEEDED) for node in nodes)

    def _inputs(self, arguments: Arguments) -> list[Any]:
        return [*arguments.tensors, *self.concrete.captured_inputs]

    def _tables(self, *buckets: Buckets) -> list[Any]:
        return list(map(tf.constant, self._padded.tables(buckets)))

    def _count(self, sizes: Sizes, buckets: Sizes) -> None:
        ledger, (real, cells) = self._ledger, self._padded.cells(sizes, buckets)
        ledger.real_cells += real
        ledger.all_cells += cells
        ledger.compiled.add((self, buckets))
        for label, bucket in zip(self._labels, buckets, strict=True):
            ledger.buckets.setdefault(label, set()).add(bucket)

    @functools.cached_property
    def _cell_s(self) -> float:
        real, _ = self._padded.cells(self._typical, self._typical)
        return self._drop_in.seconds(self._typical) / real

    def _seconds(self, buckets: Sizes) -> float:
        return self._cell_s * self._padded.cells(buckets, buckets)[1]

    def _as_model(self) -> tuple[Model, PassChoice]:
        dims = {"bound-shapes.dims": self._drop_in.dims(self._learner.buckets)}
        choice = replace(CHOICE, settings={**CHOICE.settings, **dims})
        return Model(self._ledger.name, "tf.function", self._graph), choice


def _variation(pattern: Pattern, names: Sequence[str]) -> Variation:
    values = {
        name: None if own is None else frozenset(at for at, x in enumerate(own) if x is None)
        for name, own in zip(names, pattern.values, strict=True)
        if own is None or None in own
    }
    return Variation([[(names[at], axis) for at, axis in own] for own in pattern.groups], values)


def _line_of(graph: Graph, names: Sequence[str]) -> SourceLine | None:
    nodes = (find_node(graph, name) for name in names)
    return next((node.origin.source for node in nodes if node and node.origin.source), None)
