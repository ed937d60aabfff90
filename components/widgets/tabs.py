"""The tabs right of the canvas, and which panels are shown."""

from collections.abc import Sequence

import dash_mantine_components as dmc
from dash import ALL, Dash, Output, ctx, html, set_props
from dash.development.base_component import Component

from .panel import Panel, Place
from .showing import TabContext, mirror, on_showing, view_on

_TABS = "tab"


def tabs(panels: Sequence[Panel]) -> Component:
    labels = dmc.TabsList(
        [slot(panel, dmc.TabsTab(panel.title, value=panel.title)) for panel in panels]
    )
    pages = [dmc.TabsPanel(panel.layout(), value=panel.title) for panel in panels]
    # By default Mantine pauses the hidden tabs, and with them their timers.
    made: Component = dmc.Tabs(
        [labels, *pages], id=_TABS, value=panels[0].title, keepMountedMode="display-none"
    )
    return made


def slot(panel: Panel, content: Component, part: str = "") -> Component:
    """A part of a panel, which is hidden while the panel does not apply."""
    return html.Div(content, id={"panel": panel.title, "part": part}, className="panel-slot")


def connect_tabs(app: Dash, panels: Sequence[Panel]) -> None:
    """Keeps the view's tab in front, and hides the panels that do not apply."""
    mirror(app, _TABS)

    @app.callback(Output({"panel": ALL, "part": ALL}, "hidden"), *view_on("document", "xla"))
    @on_showing
    def hide(showing: TabContext) -> list[bool]:
        shown = [panel for panel in panels if panel.applies(showing)]
        titles = [panel.title for panel in shown if panel.place is Place.TAB]
        if showing.view.tab not in titles:
            show_tab(titles[0])
        return [all(p.title != slot["id"]["panel"] for p in shown) for slot in ctx.outputs_list]


def show_tab(title: str) -> None:
    """Brings a tab to the front, from inside any callback."""
    set_props(_TABS, {"value": title})
