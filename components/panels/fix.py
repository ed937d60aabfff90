"""Runs the original and the fix side by side, and hands over the fixed graph if they agree."""

import math
from collections.abc import Mapping
from typing import Any

import dash_mantine_components as dmc
from dash import Dash, Input, Output, dcc, html
from dash.development.base_component import Component
from dash.exceptions import PreventUpdate

from ...diagnosis import Proof
from ...diagnosis.export import download
from ...formats.saved_model.writing import is_servable, servable
from ...graph import Graph
from ...graph.wording import counted
from ...runtime.worker.parent import Job
from ...view.charts.runs import compilations_chart, time_chart
from ..documents.document import Document
from ..jobs.runs import prove_fix, runs
from ..widgets.elements import (
    LISTED,
    Child,
    chart,
    empty_state,
    figure_pair,
    hint,
    icon,
    left_out,
    notice,
    presses,
    section,
)
from ..widgets.job_panel import JobPanel
from ..widgets.panel import Panel, Place, can_run
from ..widgets.showing import TabContext, ViewData
from ..widgets.view_state import whole_view
from .run.tables import totals


def button() -> Component:
    made: Component = dmc.Button(
        "Fix", id="fix", leftSection=icon("wand"), size="xs", variant="light"
    )
    return made


def invitation() -> Component:
    return empty_state(
        "Compile less",
        "Rewrite the graph for the fewest compilations, then run it beside the original. "
        "If their outputs agree, you get a GraphDef or a SavedModel for plain TensorFlow.",
        html.Button("Fix and compare", className="button primary", **presses("fix")),
    )


def captions(_: Document) -> Mapping[str, str]:
    return {"original": "original", "fixed": "fixed"}


def start(document: Document) -> Job:
    options = runs.options(document.policy)
    return runs.worker.submit(prove_fix, document.program.wait(), document.choice, options)


def results(showing: TabContext, proof: Proof) -> list[Child]:
    measured = {"original": proof.original, "fixed": proof.fixed}
    counts = {name: f"{run.compilations:,}" for name, run in measured.items()}
    document = showing.document
    kind = "SavedModel" if is_servable(document.model, document.selection) else "GraphDef"
    download = dmc.Button(
        f"Download the {'fixed' if proof.gains else 'compiled'} {kind}",
        id="fix-download",
        leftSection=icon("download"),
        size="xs",
        variant="filled" if proof.gains else "default",
    )
    remaining = proof.remaining
    chosen = [choice for choice in proof.choices if choice not in remaining]
    choices = html.Ul([html.Li(choice) for choice in chosen[:LISTED]])
    reasons = (notice("note", html.P(reason)) for reason in remaining[:LISTED])
    return [
        None if proof.gains else notice("warning", html.P(html.Strong(proof.headline))),
        figure_pair("Compilations, measured", counts),
        hint(f"{counted(len(proof.fixed.steps), 'step')} on {proof.fixed.device}"),
        _agreement(proof),
        None if proof.graph is None else html.Div([download, dcc.Download("fixed-graph")]),
        section("Why recompilations remain", *reasons, left_out(len(remaining)))
        if remaining
        else None,
        totals(measured),
        section("What the fix chose", choices, left_out(len(chosen))) if chosen else None,
        section("Compilations by step", chart(compilations_chart(measured), "fix-counts")),
        section("Time by step", chart(time_chart(measured), "fix-times")),
    ]


def _agreement(proof: Proof) -> Component:
    error = proof.difference.max_error
    largest = f"The largest difference is {error:.3g}."
    if proof.difference.agrees:
        return notice("good", html.P([html.Strong(f"{proof.verification} "), largest]))
    if math.isinf(error):
        largest = "A shape, a type, a NaN or a refusal differs."
    fault = f"{proof.headline} {largest}"
    return notice("error", html.P([html.Strong("The fix failed, so it is not offered. "), fault]))


def fixed_file(document: Document, graph: Graph) -> tuple[bytes, str]:
    graph = servable(graph, document.model, document.selection)
    return download(graph, f"{document.model.stem}-fixed")


_JOB = JobPanel("fix", "Fix", invitation, captions, start, results)


def register(app: Dash) -> None:
    _JOB.register(app)

    @app.callback(
        Output("fixed-graph", "data"),
        Input("fix-download", "n_clicks"),
        whole_view(),
        prevent_initial_call=True,
    )
    def download(clicks: int | None, view: ViewData) -> Any:
        showing = TabContext.of(view)
        proof: Proof | None = _JOB.result(showing) if clicks else None
        if proof is None or proof.graph is None:
            raise PreventUpdate
        return dcc.send_bytes(*fixed_file(showing.document, proof.graph))  # type: ignore[attr-defined,no-untyped-call]


PANEL = Panel("Fix", Place.TAB, _JOB.layout, register, button, applies=can_run)
