"""Light or dark, and whether the columns give their room to the canvas."""

import dash_mantine_components as dmc
from dash import html
from dash.development.base_component import Component

from ..widgets.elements import icon, icon_button, on_key
from ..widgets.panel import Panel, Place


def layout() -> Component:
    meaning = "Switch between light and dark"
    theme = dmc.ColorSchemeToggle(
        id="theme",
        lightIcon=icon("moon"),
        darkIcon=icon("sun"),
        className="icon-button",
        **{"aria-label": meaning, **on_key("t", meaning)},
    )
    columns = icon_button("columns", "columns", "Hide or show the side panels", "\\")
    return html.Div([columns, theme], className="icon-group")


PANEL = Panel("Appearance", Place.HEADER_END, layout)
