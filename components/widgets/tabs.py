"""The tabs right of the canvas, and which panels are shown."""

from collections.abc import Sequence
from typing import Any

import dash_mantine_components as dmc
from dash import ALL, Dash, Output, State, ctx, html, set_props
from dash.development.base_component import Component

from .panel import Panel, Place
from .showing import TabContext, view_on

_TABS = "tabs"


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


def hide_what_does_not_apply(app: Dash, panels: Sequence[Panel]) -> None:
    slots = {"panel": ALL, "part": ALL}

    @app.callback(Output(slots, "hidden"), State(_TABS, "value"), *view_on("document", "xla"))
    def hide(tab: str, *view: Any) -> list[bool]:
        showing = TabContext.of(view[-1])
        hidden = {panel.title for panel in panels if not panel.applies(showing)}
        if tab in hidden:
            show_tab(next(panel.title for panel in panels if panel.place is Place.TAB))
        return [output["id"]["panel"] in hidden for output in ctx.outputs_list]


def show_tab(title: str) -> None:
    """Brings a tab to the front, from inside any callback."""
    set_props(_TABS, {"value": title})
