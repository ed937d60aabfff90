"""What is painted over a drawing: types, the overlay, the selection and the lit nodes."""

from __future__ import annotations

import functools
from collections import Counter
from collections.abc import Callable, Collection, Mapping
from dataclasses import dataclass
from typing import TYPE_CHECKING

from ...analysis.must_be_const import MustBeConst
from ...graph import Graph, TensorRef, TensorType
from ...graph.wording import format_seconds
from ..dialects import Dialect
from ..dialects.unwrapping import UnwrappedGraph, unwrapped
from ..scene.drawing import Drawing
from ..scene.outline import Item
from ..scene.subject import Subject
from ..state import Overlay, ViewState

if TYPE_CHECKING:
    from ...analysis.shapes import Shapes
    from ...runtime.results import RunResult

MEASURES: tuple[Overlay, ...] = ("compilations", "compile-time", "run-time")


@dataclass(frozen=True, eq=False)
class Marks:
    drawing: Drawing
    subject: Subject
    state: ViewState
    analysed: bool
    """False for a first draft, which shows only what the file itself says."""

    @property
    def overlay(self) -> Overlay:
        chosen = self.state.overlay or self.subject.overlay
        return chosen if chosen and self.dialect.is_analysed else "none"

    @property
    def side(self) -> Graph:
        union = self.drawing.union
        return union.before if self.state.mode == "before" else union.after

    def graph_of(self, name: str) -> Graph:
        """The side that is shown, unless only the other has the node."""
        return self.side if name in self.side else self.drawing.union.side_of(name)

    @property
    def dialect(self) -> Dialect:
        return self.drawing.union.dialect

    def type_of(self, ref: TensorRef) -> str:
        return self.dialect.type_of(self.graph_of(ref.node), ref, self._inferred)

    def outputs_of(self, name: str) -> str:
        """The line under a card's title."""
        graph = self.graph_of(name)
        return self.dialect.caption(graph, graph[name], self.type_of)

    def _inferred(self, ref: TensorRef) -> TensorType | None:
        graph = self.graph_of(ref.node)
        is_after = graph is self.drawing.union.after
        if isinstance(graph, UnwrappedGraph):
            return self._inferred_through_call(graph, ref) if self.analysed else None
        if is_after and ref in self.subject.types:
            return self.subject.types[ref]
        # A renamed node is known to shape inference only by its name afterwards.
        is_known = self.analysed and not (self.subject.by_structure and not is_after)
        return self._shapes(graph)[ref].type if is_known else None

    def _inferred_through_call(self, graph: UnwrappedGraph, ref: TensorRef) -> TensorType:
        before, after = self.subject.before, self.subject.after
        shapes = self._shapes(after if unwrapped(after) is graph else before)
        if ref.node not in graph.inner:
            return shapes[ref].type
        return shapes.call(graph.call.name, graph.callee)[
            ref._replace(node=graph.inner[ref.node])
        ].type

    @functools.cached_property
    def _shapes(self) -> Callable[[Graph], Shapes]:
        return functools.cache(self.subject.shapes)

    @functools.cached_property
    def demands(self) -> MustBeConst:
        return self.dialect.demands(self.side) if self.analysed else MustBeConst()

    @functools.cached_property
    def const_counts(self) -> Counter[Item]:
        return self.drawing.must_be_const(self.side) if self.analysed else Counter()

    def is_const(self, name: str) -> bool:
        return self.overlay == "must-be-const" and name in self.demands

    @functools.cached_property
    def lit(self) -> Collection[str]:
        """The path from a selected must-be-const node to its operand, else the highlight."""
        selected = self.state.selected
        if selected and self.is_const(selected):
            return dict.fromkeys(self.demands.local_path(selected))
        return dict.fromkeys(self.state.highlight)

    @functools.cached_property
    def lit_items(self) -> Collection[Item]:
        return self.drawing.tally(self.lit)

    @functools.cached_property
    def selected_item(self) -> Item | None:
        selected = self.state.selected
        return self.drawing.outline.item_of(selected) if selected else None

    @functools.cached_property
    def measured(self) -> Mapping[str, float]:
        """By cluster, what the overlay measures; compilations under any other overlay."""
        run = self.subject.run
        return _measure(run, self.overlay) if run else {}

    @functools.cached_property
    def measured_cards(self) -> Mapping[Item, float]:
        totals: dict[Item, float] = {}
        for cluster, value in self.measured.items():
            for item in self.drawing.cluster_cards.get(cluster, ()):
                totals[item] = totals.get(item, 0) + value
        return totals

    def heat(self, value: float | None) -> int | None:
        """How hot a card is, from 0 to 4; None if nothing is measured. One compilation is not
        hot."""
        if value is None or self.overlay not in MEASURES:
            return None
        floor = 1 if self.overlay == "compilations" else 0
        most = max(*self.measured.values(), floor)
        return min(round(4 * max(value - floor, 0) / ((most - floor) or 1) + 0.49), 4)

    def figure(self, value: float) -> str:
        if self.overlay in ("compile-time", "run-time"):
            return format_seconds(value)
        return f"{value:.0f} compilation{'s' * (value != 1)}"


def _measure(run: RunResult, overlay: Overlay) -> dict[str, float]:
    totals: dict[str, float] = {}
    for step in run.steps:
        for cluster, calls in step.clusters.items():
            times = {"compile-time": calls.compile_s, "run-time": calls.run_s}
            value = times.get(overlay, calls.actions.get("compile", 0))
            totals[cluster] = totals.get(cluster, 0) + value
    return totals
