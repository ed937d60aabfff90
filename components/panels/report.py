"""Makes the offline report, and hands it over as a download."""

from typing import Any

from dash import Dash, Input, Output, State, dcc, html, no_update, set_props
from dash.development.base_component import Component

from ..jobs.reports import write_report
from ..jobs.runs import runs
from ..widgets.elements import icon_button, waiting
from ..widgets.panel import Panel, Place, can_run
from ..widgets.polling import Poll
from ..widgets.showing import TabContext, ViewData
from ..widgets.view_state import whole_view

_POLL = Poll("report-poll")


def layout() -> Component:
    button = icon_button("page", "report", "Download an offline report", "R")
    hidden = [dcc.Store("report-job"), dcc.Download("report-file"), _POLL.timer()]
    return html.Div([button, html.Div(id="report-status"), *hidden], className="icon-group")


def register(app: Dash) -> None:
    @app.callback(
        Output("report-job", "data"),
        Input("report", "n_clicks"),
        State("report-job", "data"),
        whole_view(),
        prevent_initial_call=True,
    )
    def start_or_cancel(_: int, job: dict[str, str] | None, view: ViewData) -> dict[str, str]:
        if job and not runs.job(job["key"]).poll().finished:
            runs.cancel(job["key"])
            return job
        document = TabContext.of(view).document
        name, program = document.model.name, document.program.wait()
        key = runs.start(
            write_report, name, program, document.choice, runs.options(document.policy)
        )
        return {"key": key, "file": f"{document.model.stem}-report.html"}

    @app.callback(
        Output("report-file", "data"),
        Input("report-job", "data"),
        _POLL.ticks,
        prevent_initial_call=True,
    )
    def deliver(job: dict[str, str], _: int) -> Any:
        state = runs.job(job["key"]).poll()
        status = None if state.finished else waiting("Click again to cancel")
        set_props("report-status", {"children": status})
        if state.error:
            raise state.error
        if not state.finished:
            _POLL.again()
        if state.status != "done":
            return no_update
        return dcc.send_bytes(state.result, job["file"])  # type: ignore[attr-defined,no-untyped-call]


PANEL = Panel("Report", Place.HEADER_END, layout, register, applies=can_run)
