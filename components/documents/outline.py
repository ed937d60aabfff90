"""A document's passes in order, whether they have ended, failed or are still to come."""

from collections.abc import Sequence
from dataclasses import dataclass

from ...graph import Graph, JitscopeError
from ...passes import Kind, Stage
from .document import Document
from .following import XlaPart

XLA_PASSES = "XLA's passes"


@dataclass(frozen=True)
class StageRow:
    name: str
    is_compile_time: bool
    stage: Stage | None = None
    """What the pass gave; None until it has ended."""
    error: JitscopeError | None = None
    is_start: bool = False
    """Whether it is a graph as it came in, and no pass."""

    @property
    def is_pending(self) -> bool:
        return self.stage is None and self.error is None

    @property
    def is_notable(self) -> bool:
        """Whether it failed, changed the graph or, being an analysis, found something."""
        if self.stage is None:
            return self.error is not None
        return self.is_start or self.stage.changed or findings(self.stage) > 0


def findings(stage: Stage) -> int:
    """How many things an analysis found. Its declined decisions are only remarks."""
    return sum(d.applied for d in stage.decisions) if stage.kind is Kind.ANALYSIS else 0


def locate(document: Document, nodes: Sequence[str]) -> tuple[int, list[str], list[str]]:
    """The earliest stage and body that hold most of these nodes, and the nodes that it holds.

    A finding or an error may name nodes that a pass made, or that lie in a function.
    """
    graphs = [stage.after for stage in document.stages() if stage.cluster is None]
    places: list[tuple[int, list[str], Graph]] = [
        (index, [], graph) for index, graph in enumerate(graphs)
    ]
    places += [(0, [name], function.body) for name, function in graphs[0].functions.items()]
    found = ((i, functions, [n for n in nodes if n in body]) for i, functions, body in places)
    return max(found, key=lambda place: len(place[2]))


def outline(
    document: Document, step: int, cluster: str | None, xla: bool = False
) -> list[StageRow]:
    """An entry's position is its stage's index. The list ends at a pass that failed."""
    # Read before the stages, which may grow meanwhile.
    passed, error = document.passes.done, document.passes.error
    task = document.compile_time(step)
    is_compiled, later = task.done, document.xla(step, cluster) if xla and task.done else None
    is_dumped = later and later.value
    ended = document.stages(step, cluster, xla)
    starts = (0, XlaPart.of(ended).first)
    entries = [
        StageRow(stage.name, bool(stage.cluster), stage, is_start=index in starts)
        for index, stage in enumerate(ended)
    ]
    plan = None if document.model.recorded else document.plan.value
    to_come = [StageRow(s.name, False) for s in plan.graph_passes[len(ended) - 1 :]] if plan else []
    if error:
        return [*entries, StageRow(to_come[0].name if to_come else "passes", False, error=error)]
    if not passed:
        return entries + (to_come or [StageRow("passes", False)])
    if not is_compiled or task.error:
        entries.append(StageRow("compile-time passes", True, error=task.error))
    elif later and not is_dumped:
        entries.append(StageRow(XLA_PASSES, True, error=later.error))
    return entries
