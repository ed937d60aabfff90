"""Makes the offline report, and hands it over as a download."""

from typing import Any

from dash import Dash, Input, Output, dcc, html, no_update
from dash.development.base_component import Component

from ..jobs.reports import write_report
from ..jobs.runs import runs
from ..jobs.tickets import tickets
from ..widgets.elements import icon_button
from ..widgets.jobs import JOBS_CHANGED, adopt
from ..widgets.panel import Panel, Place, can_run
from ..widgets.polling import Poll
from ..widgets.showing import TabContext, on_showing
from ..widgets.view_state import watch, whole_view

_KIND = "Report"
_POLL = Poll("report-poll")


def layout() -> Component:
    button = icon_button("page", "report", "Download an offline report", "R")
    return html.Div([button, dcc.Download("report-file"), _POLL.timer()], className="icon-group")


def register(app: Dash) -> None:
    @app.callback(Input("report", "n_clicks"), whole_view(), prevent_initial_call=True)
    @on_showing
    def start(showing: TabContext) -> None:
        document = showing.document
        model, options = document.model, runs.options(document.policy)
        job = runs.worker.submit(
            write_report, model.name, document.program.wait(), document.choice, options
        )
        adopt(showing, _KIND, job, f"{model.stem}-report.html")

    @app.callback(Output("report-file", "data"), watch("owner"), JOBS_CHANGED, _POLL.ticks)
    def deliver(owner: str, *_: object) -> Any:
        for ticket in tickets.of(owner, _KIND):
            if ticket.is_under_way:
                _POLL.again()
                continue
            tickets.forget(ticket)
            state = ticket.job.poll()
            if state.error:
                raise state.error
            if state.status == "done":
                return dcc.send_bytes(state.result, ticket.detail)  # type: ignore[attr-defined,no-untyped-call]
        return no_update


PANEL = Panel(_KIND, Place.HEADER_END, layout, register, applies=can_run)
