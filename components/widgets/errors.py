"""The one place where a callback's failure becomes a message. The open graph stays as it is."""

import dash_mantine_components as dmc
from dash import html, set_props
from dash.development.base_component import Component

from ..documents.background import as_user_error
from .elements import show_nodes_at_fault

_ERROR = "error"


def error_banner() -> Component:
    banner: Component = dmc.Alert(
        id=_ERROR, hide=True, withCloseButton=True, closeButtonLabel="Dismiss", color="red"
    )
    return html.Div(banner, className="error-banner")


def show_error(raised: Exception) -> None:
    error = as_user_error(raised)
    set_props(_ERROR, {"children": [html.P(str(error)), show_nodes_at_fault(error)], "hide": False})


def dismiss_error() -> None:
    set_props(_ERROR, {"hide": True})
