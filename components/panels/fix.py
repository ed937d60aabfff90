"""Runs the original and the fix side by side, and hands over the fixed graph if they agree."""

from __future__ import annotations

import math
from collections.abc import Mapping
from typing import TYPE_CHECKING, Any

import dash_mantine_components as dmc
from dash import Dash, Input, Output, dcc, html
from dash.development.base_component import Component
from dash.exceptions import PreventUpdate

from ...formats.saving import graph_bytes
from ...graph.wording import counted, listed
from ...view import charts
from ..documents import Document
from ..job_panel import JobPanel
from ..panel import Panel, Place
from ..run_views import totals
from ..runs import prove_fix, runs
from ..showing import Showing, ViewData
from ..view_state import whole_view
from ..widgets import (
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

if TYPE_CHECKING:
    from ...diagnosis import Difference, Proof


def button() -> Component:
    made: Component = dmc.Button(
        "Fix", id="fix", leftSection=icon("wand"), size="xs", variant="light"
    )
    return made


def invitation() -> Component:
    return empty_state(
        "Compile less",
        "Rewrite the graph for the fewest compilations, then run it beside the original. "
        "If their outputs agree, you get the fixed graph as a GraphDef for TensorFlow.",
        html.Button("Fix and compare", className="button primary", **presses("fix")),
    )


def captions(_: Document) -> Mapping[str, str]:
    return {"original": "original", "fixed": "fixed"}


def start(document: Document) -> str:
    options = runs.options(document.policy)
    return runs.start(prove_fix, document.program.wait(), document.choice, options)


def results(_: Showing, proof: Proof) -> list[Child]:
    measured = {"original": proof.original, "fixed": proof.fixed}
    counts = {name: f"{run.compilations:,}" for name, run in measured.items()}
    download = dmc.Button(
        "Download the fixed GraphDef", id="fix-download", leftSection=icon("download"), size="xs"
    )
    choices = html.Ul([html.Li(choice) for choice in proof.choices[:LISTED]])
    return [
        figure_pair("Compilations, measured", counts),
        hint(f"{counted(len(proof.fixed.steps), 'step')} on {proof.fixed.device}"),
        _agreement(proof.difference),
        None if proof.graph is None else html.Div([download, dcc.Download("fixed-graph")]),
        totals(measured),
        section("What the fix chose", choices, left_out(len(proof.choices)))
        if proof.choices
        else None,
        section("Compilations by step", chart(charts.compilations_chart(measured), "fix-counts")),
        section("Time by step", chart(charts.time_chart(measured), "fix-times")),
    ]


def _agreement(difference: Difference) -> Component:
    largest = f"The largest difference is {difference.max_error:.3g}."
    if difference.agrees:
        return notice("good", html.P([html.Strong("The outputs agree. "), largest]))
    if math.isinf(difference.max_error):
        largest = "A shape, a type or a NaN differs."
    fault = f"The outputs {listed(difference.differing)} differ, so it is not offered. {largest}"
    return notice("error", html.P([html.Strong("The fix failed. "), fault]))


_JOB = JobPanel("fix", "Fix", invitation, captions, start, results)


def register(app: Dash) -> None:
    _JOB.register(app)

    @app.callback(
        Output("fixed-graph", "data"),
        Input("fix-download", "n_clicks"),
        _JOB.key,
        whole_view(),
        prevent_initial_call=True,
    )
    def download(clicks: int | None, key: str, view: ViewData) -> Any:
        proof: Proof | None = runs.job(key).poll().result if clicks else None
        if proof is None or proof.graph is None:
            raise PreventUpdate
        name = f"{Showing.of(view).document.model.stem}-fixed.pb"
        return dcc.send_bytes(graph_bytes(proof.graph), name)  # type: ignore[attr-defined,no-untyped-call]


PANEL = Panel("Fix", Place.TAB, _JOB.layout, register, button)
