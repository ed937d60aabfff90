"""This tab's unfinished jobs, each with its Cancel, whichever graph or panel is in front."""

from typing import Any

from dash import ALL, Dash, Input, Output, State, ctx, dcc, html, no_update
from dash.development.base_component import Component

from ..jobs.tickets import Ticket, tickets
from ..widgets.elements import waiting
from ..widgets.jobs import CHANGES_STORE, JOBS_CHANGED, announce_change
from ..widgets.panel import Panel, Place
from ..widgets.polling import Poll
from ..widgets.view_state import watch

_POLL = Poll("jobs-poll")


def layout() -> Component:
    stores = [dcc.Store(CHANGES_STORE), dcc.Store("jobs-listed", data=[])]
    return html.Div([html.Div(id="jobs", className="header-group"), *stores, _POLL.timer()])


def chip(ticket: Ticket, owner: str) -> Component:
    title = ticket.kind if ticket.owner == owner else f"{ticket.kind}, left behind"
    label: dict[str, Any] = {"title": "Cancel", "aria-label": f"Cancel: {title}"}
    cancel = html.Button("✕", id={"job": ticket.key}, className="icon-button", **label)
    return html.Div([waiting(title), cancel], className="job")


def register(app: Dash) -> None:
    @app.callback(
        Output("jobs", "children"),
        Output("jobs-listed", "data"),
        watch("owner"),
        watch("document"),
        JOBS_CHANGED,
        _POLL.ticks,
        State("jobs-listed", "data"),
    )
    def show(owner: str, *rest: Any) -> object:
        found = tickets.cancellable(owner) if owner else []
        if found:
            _POLL.again()
        keys = [ticket.key for ticket in found]
        return no_update if keys == rest[-1] else ([chip(t, owner) for t in found], keys)

    @app.callback(
        Input({"job": ALL}, "n_clicks"), State(watch("owner").component_id, "data"),
        prevent_initial_call=True,
    )  # fmt: skip
    def cancel(clicks: list[int | None], owner: str) -> None:
        for ticket in tickets.cancellable(owner) if any(clicks) else ():
            if ticket.key == ctx.triggered_id["job"]:
                ticket.job.cancel()
                announce_change()


PANEL = Panel("Jobs", Place.HEADER_END, layout, register)
