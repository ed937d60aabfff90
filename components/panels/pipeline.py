"""The switches for the pipeline and the compile policy."""

import dataclasses

import dash_mantine_components as dmc
from dash import Dash, Input, Output, ctx, html, no_update
from dash.development.base_component import Component

from ...passes.registry import FIXES
from ...runtime.results import Policy
from ..widgets.panel import Panel, Place, can_run
from ..widgets.showing import TabContext, ViewData
from ..widgets.view_state import watch, whole_view

_MODES = {
    "tensorflow": "Auto-clustering",
    "jit-compile": "All of it under jit_compile=True",
    "marked": "No flags: only what is marked",
}
_POLICIES = {
    "strict": "Compile every new signature at once",
    "lazy": "TensorFlow's default: run without XLA until a signature comes again",
}


def layout() -> Component:
    pipeline = dmc.Select(
        id="pipeline",
        data=[{"group": text, "items": [mode, FIXES[mode]]} for mode, text in _MODES.items()],
        value="tensorflow",
        allowDeselect=False,
        maxDropdownHeight=400,
        comboboxProps={"width": 220},
        size="xs",
        w=130,
        **{"aria-label": "Pipeline"},
    )
    label = html.Span("Pipeline", className="header-label")
    return html.Div([label, pipeline, *_switch("Policy", _POLICIES)], className="header-group")


def _switch(title: str, meanings: dict[str, str]) -> list[Component]:
    data = [{"value": v, "label": html.Span(v, title=text)} for v, text in meanings.items()]
    control = dmc.SegmentedControl(
        id=title.lower(), data=data, value=data[0]["value"], size="xs", **{"aria-label": title}
    )
    return [html.Span(title, className="header-label"), control]


def register(app: Dash) -> None:
    @app.callback(
        Output("pipeline", "value"),
        Output("policy", "value"),
        Input("pipeline", "value"),
        Input("policy", "value"),
        watch("document"),
        whole_view(),
    )
    def switch(pipeline: str, policy: Policy, _: str, view: ViewData) -> object:
        showing = TabContext.of(view)
        choice = showing.document.choice
        if ctx.triggered_id == "pipeline":
            showing.revise(choice=dataclasses.replace(choice, pipeline=pipeline, passes=None))
        elif ctx.triggered_id == "policy":
            showing.revise(policy=policy)
        else:
            return choice.pipeline, showing.document.policy
        return no_update, no_update


PANEL = Panel("Pipeline", Place.HEADER_END, layout, register, applies=can_run)
