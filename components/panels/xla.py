"""A module along XLA's passes: its counts, and where an opcode or a shape first appears."""

import functools
from collections.abc import Callable, Sequence
from typing import Any

import dash_mantine_components as dmc
from dash import ALL, Dash, Input, Output, ctx, html
from dash.development.base_component import Component
from dash.exceptions import PreventUpdate

from ...analysis.hlo.census import Census, read_query
from ...graph import JitscopeError
from ...passes.hlo import XlaStage
from ...passes.hlo.following import Appearance, appearances, say_first
from ...view.charts.passes import census_chart
from ..documents.background import Task
from ..documents.following import XlaPart
from ..widgets.elements import (
    LISTED,
    Child,
    chart,
    error_notice,
    hint,
    left_out,
    section,
    sets_view,
    waiting,
)
from ..widgets.panel import Panel, Place
from ..widgets.polling import Poll
from ..widgets.showing import STAGES_ENDED, TabContext, ViewData, view_on
from ..widgets.view_state import patch_view, watch, whole_view

_TAB = "XLA"
_POLL = Poll("xla-poll")
_PATIENCE_S = 0.5
_MOST_LIT = 200
_CHARTS: dict[str, tuple[Callable[[Census], int], str]] = {
    "Instructions": (lambda census: census.instructions, ""),
    "Fusions": (lambda census: census.fusions, ""),
    "Bytes read and written, estimated": (lambda census: census.bytes, "bytes"),
}


def layout() -> Component:
    query = dmc.TextInput(
        id="xla-query", label="Which pass first made…", placeholder="copy, transpose, f64, [8,4]",
        debounce=True, size="xs", spellCheck=False, mb="xs",
    )  # fmt: skip
    return html.Div([query, html.Div(id="xla-first"), html.Div(id="xla-charts"), _POLL.timer()])


@functools.lru_cache(2)
def _counting(stages: tuple[XlaStage, ...]) -> Task[list[Census]]:
    return Task(lambda: [stage.census for stage in stages])


def charts(part: XlaPart, current: int) -> list[Child]:
    drawn: list[Child] = [
        section(title, chart(census_chart(part.stages, measure, current, unit), {"census": title}))
        for title, (measure, unit) in _CHARTS.items()
    ]
    return [
        *drawn,
        hint(
            "Click a chart to go to that pass. The bytes are the operands and results of the "
            "instructions outside fusions, with each loop and branch run once."
        ),
    ]


def first_appearance(part: XlaPart, query: str) -> list[Child]:
    try:
        found = appearances(part.stages, query)
    except JitscopeError as error:
        return [error_notice(error)]
    rows = [_appearance(part, query, step, step is found[0]) for step in found[:LISTED]]
    return [html.P(html.Strong(say_first(part.stages, query, found))), *rows, left_out(len(found))]


def _appearance(part: XlaPart, query: str, step: Appearance, is_first: bool) -> Component:
    stage = part.stages[step.stage]
    lit = _matching(stage, query) if is_first or stage.is_at_hand else []
    shows = sets_view(stage=part.first + step.stage, mode="diff", functions=[], highlight=lit)
    text = [html.Strong(stage.title), html.Span(f"{step.before:,} → {step.after:,}")]
    css = "added" if step.after > step.before else "removed"
    return html.Button(text, className=f"decision {css}", **shows)


def _matching(stage: XlaStage, query: str) -> Sequence[str]:
    """Those that the pass has touched, if it has touched any."""
    matches = read_query(query, stage.census)
    names = [name for name, n in stage.after.nodes.items() if matches(n.op, n.instruction.shape)]
    touched = [
        name for name in names if name in stage.rewrite.added or name in stage.rewrite.changed
    ]
    return (touched or names)[:_MOST_LIT]


def register(app: Dash) -> None:
    @app.callback(
        Output("xla-first", "children"),
        Output("xla-charts", "children"),
        Input("xla-query", "value"),
        watch("tab"),
        STAGES_ENDED,
        _POLL.ticks,
        *view_on("document", "stage"),
    )
    def show(query: str | None, tab: str, *rest: Any) -> tuple[list[Child], list[Child]]:
        """Counting reads every stage, so it starts only when the tab is opened."""
        if tab != _TAB:
            raise PreventUpdate
        showing = TabContext.of(rest[-1])
        part = showing.xla_part
        if not (part.stages and showing.document.passes.done):
            return [], [hint("XLA's passes are not here yet.")]
        (task := _counting(part.stages)).settle(_PATIENCE_S)
        if task.error:
            return [], [error_notice(task.error)]
        if not task.done:
            _POLL.again()
            return [], [waiting("Reading every stage…")]
        answer = first_appearance(part, query.strip()) if query and query.strip() else []
        return answer, charts(part, part.index(showing.view.stage))

    @app.callback(Input({"census": ALL}, "clickData"), whole_view(), prevent_initial_call=True)
    def go_to_stage(_: object, view: ViewData) -> None:
        if click := ctx.triggered and ctx.triggered[0]["value"]:
            showing = TabContext.of(view)
            first = showing.xla_part.first
            patch_view(stage=first + click["points"][0]["x"])


def _has_xla_passes(showing: TabContext) -> bool:
    return showing.view.xla or showing.document.model.dump is not None


PANEL = Panel(_TAB, Place.TAB, layout, register, applies=_has_xla_passes)
