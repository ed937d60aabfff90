"""Runs the workload through JAX, before and after the rewrites, and charts what it measured."""

from collections.abc import Mapping
from typing import Any

import dash_mantine_components as dmc
from dash import Dash, Input, Output, ctx, html, no_update
from dash.development.base_component import Component
from dash.exceptions import PreventUpdate

from ....graph.wording import counted
from ....runtime.results import RunResult
from ....runtime.worker.parent import Job
from ....view.charts.runs import (
    MAX_CLUSTERS,
    compilations_chart,
    padding_chart,
    time_chart,
    timeline_chart,
)
from ...documents.document import Document
from ...jobs.runs import AFTER, BEFORE, RUN, measure, plans_to_measure, runs
from ...widgets.elements import (
    Child,
    chart,
    empty_state,
    figure_pair,
    heading,
    hint,
    icon,
    notice,
    on_key,
    presses,
    section,
)
from ...widgets.job_panel import JobPanel
from ...widgets.panel import Panel, Place, can_run
from ...widgets.showing import TabContext, ViewData
from ...widgets.view_state import patch_view, whole_view
from .tables import (
    ListedCompilation,
    compilation_details,
    find_compilation,
    list_compilations,
    totals,
)

_CAPTIONS = {BEFORE: "before the rewrites", AFTER: "after the rewrites"}


def button() -> Component:
    made: Component = dmc.Button(
        "Run", id="run", leftSection=icon("play"), size="xs", **on_key("r", "Run the workload")
    )
    return made


def invitation() -> Component:
    return empty_state(
        "Measure it",
        "Run every step of the workload through JAX, before and after the rewrites, "
        "and count the compilations that really happen.",
        html.Button("Run the workload", className="button primary", **presses("run")),
    )


def captions(document: Document) -> Mapping[str, str]:
    plans = plans_to_measure(document.plan.wait())
    return _CAPTIONS if BEFORE in plans else {AFTER: f"under {document.choice.pipeline}"}


def start(document: Document) -> Job:
    options = runs.options(document.policy, inspect=True)
    plans = plans_to_measure(document.plan.wait())
    return runs.worker.submit(measure, document.program.wait(), plans, options)


def results(showing: TabContext, measured: Mapping[str, RunResult]) -> list[Child]:
    last, names = measured[AFTER], captions(showing.document)
    counts = {names[label]: f"{run.compilations:,}" for label, run in measured.items()}
    setting = (
        f"{counted(len(last.steps), 'step')} on {last.device}, {showing.document.policy} policy"
    )
    is_padded = any(step.padding_share is not None for step in last.steps)
    warnings = dict.fromkeys(warning for run in measured.values() for warning in run.warnings)
    return [
        figure_pair("Compilations, measured", counts),
        hint(setting),
        *(notice("warning", html.P(warning)) for warning in warnings),
        totals(measured),
        section("Compilations by step", chart(compilations_chart(measured), "run-counts")),
        section("Time by step", chart(time_chart(measured), "run-times")),
        section("Work on padding", chart(padding_chart({AFTER: last}), "run-padding"))
        if is_padded
        else None,
        *_timeline(measured),
    ]


def _timeline(measured: Mapping[str, RunResult]) -> list[Child]:
    clusters = max(len({c for s in run.steps for c in s.clusters}) for run in measured.values())
    if not clusters:
        return [hint("No cluster was called, so everything ran on the host.")]
    cut = f" These are the {MAX_CLUSTERS} busiest of {clusters:,} clusters."
    help_ = "Click a mark to see why that call missed the cache." + cut * (clusters > MAX_CLUSTERS)
    timeline = section("Timeline", hint(help_), chart(timeline_chart(measured), "timeline"))
    compiled = list_compilations(measured)
    if not compiled:
        return [timeline]
    pager = dmc.Pagination(
        id="compilation-number", total=len(compiled), value=1, size="xs", withPages=False
    )
    details = html.Div(compilation_details(compiled, 0), id="compilation")
    return [timeline, heading("Cache miss", pager), details]


def place_of(document: Document, item: ListedCompilation) -> dict[str, object]:
    """The view that shows a compilation's path, in the graph that its run compiled."""
    plan = plans_to_measure(document.plan.wait())[item.label]
    view: dict[str, object] = {"step": item.step, "highlight": item.cause.path, "functions": []}
    if not document.model.recorded:
        view |= {"stage": len(plan.graph_passes), "cluster": item.cause.cluster, "mode": "after"}
    return view


_JOB = JobPanel("run", RUN, invitation, captions, start, results, lambda: patch_view(refresh=True))


def register(app: Dash) -> None:
    _JOB.register(app)

    @app.callback(
        Output("compilation", "children"),
        Output("compilation-number", "value"),
        Input("timeline", "clickData"),
        Input("compilation-number", "value"),
        whole_view(),
        prevent_initial_call=True,
    )
    def choose(click: dict[str, Any], number: int, view: ViewData) -> object:
        if len(ctx.triggered) != 1:  # The results have only just appeared.
            raise PreventUpdate
        showing = TabContext.of(view)
        compiled = list_compilations(_JOB.result(showing) or {})
        index: int | None = number - 1
        if ctx.triggered_id == "timeline":
            index = find_compilation(compiled, *click["points"][0]["customdata"])
        if index is None:
            return hint("That was a hit: its signature had been compiled before."), no_update
        patch_view(**place_of(showing.document, compiled[index]))
        return compilation_details(compiled, index), index + 1


PANEL = Panel(RUN, Place.TAB, _JOB.layout, register, button, applies=can_run)
