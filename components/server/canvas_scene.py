"""Turns a document and a view state into what the canvas script mounts."""

import functools
from collections import Counter
from collections.abc import Sequence
from typing import Any

from ...analysis.caching import per_graph
from ...analysis.must_be_const import must_be_const
from ...graph import Graph
from ...passes import Kind
from ...view import Subject, ViewState
from ...view.dialects import dialect_of
from ...view.diff.union import unite
from ...view.picture import draw, marked, paint, paint_overview, pane_modes, revealing
from ...view.svg.marks import MEASURES, Marks
from ...view.unhiding import unhiding
from ..documents.background import Task
from ..documents.document import Document
from ..documents.firings import at_firing, flow_at
from ..documents.following import with_origin_lit
from ..documents.stages import stage_against
from ..jobs.runs import RUN, run_for_stage
from ..jobs.tickets import tickets

_OPS_OFFERED = 12
_HUGE = 25_000
_WHY_UNSEEN = {
    "mode": "only the other side has it. Diff shows both",
    "focus": "lies outside Show only",
    "hidden": "its op is hidden",
}
_SETTLED = ("stage", "stage_like", "step", "opened", "closed", "selected", "highlight", "origin")
"""The fields of the view state that drawing it may change."""


def subject_of(document: Document, state: ViewState) -> Subject:
    stage = document.stage(state.stage, *state.call)
    subject = Subject.of(stage).replace(shapes=lambda graph: document.shapes(graph, state.step))
    if state.against is not None:
        is_apart = bool(state.against_document) or stage.kind is Kind.XLA
        subject = subject.replace(
            before=stage_against(document, state).after, by_structure=is_apart
        )
    ticket = tickets.find(state.owner, RUN, document.key)
    if ticket and (measured := ticket.job.poll().result):
        subject = subject.replace(run=run_for_stage(measured, document.plan.wait(), state.stage))
    if state.firing is not None:
        subject = subject.replace(flow=flow_at(document, state))
    return subject.inside(state.functions)


def scene(
    document: Document, state: ViewState, reveal: bool, analysis_seconds: float | None
) -> dict[str, Any]:
    """What the canvas mounts. With no time for analysis, as for the first picture, none starts."""
    if reveal and state.firing is not None and not state.highlight:
        state = at_firing(document, state)
    subject = subject_of(document, state)
    dialect, kept = dialect_of(subject.after), state.highlight
    is_huge = dialect.is_analysed and len(subject.after) > _HUGE
    if analysis_seconds is None and state.grouping == "auto" and is_huge:
        state = state.replace(grouping="scope")  # Frames are an analysis too, and lie deep inside.
    state = with_origin_lit(state, subject.after)
    if reveal:
        state = revealing(subject, state, _to_reveal(subject, state))
    draw(subject, state)  # Before the analysis starts, which would slow it.
    analysis = _analysis_for(document, state)
    if analysis_seconds is not None or not dialect.is_analysed:
        analysis.settle(analysis_seconds)
    is_final = analysis.done
    analysed = is_final and not analysis.error
    panes = [marked(subject, state, mode, analysed) for mode in pane_modes(state)]
    marks = panes[-1]
    stage = document.stage(state.stage, *state.call)
    return {
        "panes": [paint(pane) for pane in panes],
        "overview": paint_overview(marks),
        "analysed": is_final,
        "settled": _settled(subject, state.replace(highlight=kept)),
        "model": id(document.model),
        "title": stage.cluster or document.model.name,
        "compileTime": stage.cluster is not None,
        "stages": [done.name for done in document.stages(*state.call)],
        "differs": subject.before is not subject.after,
        "overlay": marks.overlay,
        "groupings": list(dialect.groupings.items()),
        "hasOverlays": dialect.is_analysed,
        "ops": _common_ops(subject.after),
        "note": str(analysis.error or _note(marks)),
        "selection": _selection(marks),
    }


def prepare(document: Document, state: ViewState) -> None:
    """Does the work of a picture ahead of time, so that stepping to it only has to paint."""
    subject = subject_of(document, state)
    state = revealing(subject, state, [state.selected] if state.selected else [])
    draw(subject, state)
    _analysis_for(document, state).settle()
    for mode in pane_modes(state):
        paint(marked(subject, state, mode, analysed=True))
    _common_ops(subject.after)


def _settled(subject: Subject, state: ViewState) -> dict[str, Any]:
    """Turning off a stage's own overlay lasts while that stage is shown."""
    overlay = "" if state.overlay == "none" and not subject.overlay else state.overlay
    fields = {name: getattr(state, name) for name in _SETTLED}
    return fields | {"functions": subject.functions, "overlay": overlay}


def _analysis_for(document: Document, state: ViewState) -> Task[None]:
    outermost = subject_of(document, state.replace(functions=()))
    return _analysis(document, outermost.before, outermost.after, state.step)


@functools.lru_cache(4)
def _analysis(document: Document, before: Graph, after: Graph, step: int) -> Task[None]:
    def analyse() -> None:
        for graph in (after, before) if dialect_of(after).is_analysed else ():
            must_be_const(graph)
            document.shapes(graph, step)

    return Task(analyse)


def _to_reveal(subject: Subject, state: ViewState) -> Sequence[str]:
    names = [*filter(None, [state.selected]), *state.highlight]
    if (state.overlay or subject.overlay) == "must-be-const" and state.selected:
        demands = dialect_of(subject.after).demands(subject.after)
        names += demands.local_path(state.selected) if state.selected in demands else ()
    if not names and state.cluster:
        names += subject.after.clusters.get(state.cluster, ())[:1]
    return names


@per_graph
def _common_ops(graph: Graph) -> list[tuple[str, int]]:
    return Counter(node.op for node in graph).most_common(_OPS_OFFERED)


def _note(marks: Marks) -> str:
    """Why the picture shows less than the user may expect."""
    state, union = marks.state, marks.drawing.union
    if not marks.drawing.rects:
        return "Every node is hidden." if union.graph.nodes else "This graph has no nodes."
    if state.selected and (why := _why_unseen(marks, state.selected)):
        return f"{state.selected} is selected, but {why}."
    if state.origin and not marks.lit:
        return f"No instruction here names {state.origin} as its origin."
    if marks.overlay in MEASURES and not marks.subject.run:
        return "Run the graph to colour its clusters."
    if marks.overlay in MEASURES and not marks.measured_cards:
        return "This stage has none of the clusters that ran. Go to the last graph pass."
    if marks.overlay == "must-be-const" and marks.analysed and not marks.demands.nodes:
        return "No node here must be constant."
    if state.focus and not any(name in union.graph for name in state.focus_on):
        return "The nodes in focus are not in this stage, so all of it is shown."
    return ""


def _why_unseen(marks: Marks, name: str) -> str:
    subject = marks.subject
    whole = unite(subject.before, subject.after, subject.by_structure)
    if name not in whole.graph:
        return "is not in this stage"
    changes = unhiding(subject, marks.state, name)
    return next((_WHY_UNSEEN[field] for field in _WHY_UNSEEN if field in changes), "")


def _selection(marks: Marks) -> dict[str, Any] | None:
    name = marks.state.selected
    if name is None or name not in marks.drawing.union.graph:
        return None
    selection: dict[str, Any] = {"op": marks.graph_of(name)[name].op}
    if marks.is_const(name):
        selection["demand"] = f"Must be constant for {marks.demands.operand(name)}."
        if inner := next((step for step in marks.demands.path(name) if step.function), None):
            functions = (*marks.subject.functions, inner.function)
            selection["follow"] = {"functions": functions, "selected": inner.node}
    return selection
