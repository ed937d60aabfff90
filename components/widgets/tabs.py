"""The tabs right of the canvas."""

from collections.abc import Sequence

import dash_mantine_components as dmc
from dash import set_props
from dash.development.base_component import Component

from .panel import Panel

_TABS = "tabs"


def tabs(panels: Sequence[Panel]) -> Component:
    labels = dmc.TabsList([dmc.TabsTab(panel.title, value=panel.title) for panel in panels])
    pages = [dmc.TabsPanel(panel.layout(), value=panel.title) for panel in panels]
    # By default Mantine pauses the hidden tabs, and with them their timers.
    made: Component = dmc.Tabs(
        [labels, *pages], id=_TABS, value=panels[0].title, keepMountedMode="display-none"
    )
    return made


def show_tab(title: str) -> None:
    """Brings a tab to the front, from inside any callback."""
    set_props(_TABS, {"value": title})
