"""How Dash panels read and change the view state, which the canvas script holds."""

import dataclasses
from typing import Any

from dash import ClientsideFunction, Dash, Input, State, dcc, html, set_props

from ...view.state import ViewState

_WHOLE = "view"
_PATCH = "view-patch"


def canvas_slot() -> html.Div:
    """The place that the canvas moves into. Give it a size, and never re-render it."""
    return html.Div(id="canvas-slot")


def view_stores() -> list[dcc.Store]:
    """Put these once in the layout."""
    fields = dataclasses.asdict(ViewState())
    return [
        dcc.Store(_WHOLE, data=fields),
        dcc.Store(_PATCH),
        *(dcc.Store(f"{_WHOLE}-{name}", data=value) for name, value in fields.items()),
    ]


def watch(field: str) -> Input:
    """Fires when that one field of `ViewState` changes."""
    return Input(f"{_WHOLE}-{field}", "data")


def whole_view() -> State:
    """All the fields, for `ViewState.from_json`."""
    return State(_WHOLE, "data")


def patch_view(**fields: Any) -> None:
    """Changes fields from inside any callback. Only its last call counts.

    `refresh=True` draws the picture again, and `leave_for=ADDRESS` goes to another page.
    """
    set_props(_PATCH, {"data": fields})


def connect_view(app: Dash) -> None:
    """Joins the stores to the script, once the layout is on the page."""
    app.clientside_callback(  # type: ignore[no-untyped-call]
        ClientsideFunction("page", "connect"),
        Input(_PATCH, "data"),
    )
