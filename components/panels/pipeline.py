"""The switches for the pipeline and the compile policy."""

import dataclasses

import dash_mantine_components as dmc
from dash import Dash, Input, Output, ctx, html, no_update
from dash.development.base_component import Component

from ...runtime.results import Policy
from ..widgets.panel import Panel, Place
from ..widgets.showing import TabContext, ViewData
from ..widgets.view_state import watch, whole_view

_PIPELINES = {
    "tensorflow": "What TensorFlow's auto-clustering does",
    "jit-compile": "What tf.function(jit_compile=True) does",
    "fix": "jitscope's rewrites, for the fewest compilations",
    "fix-jit-compile": "The same rewrites, of what jit_compile=True compiles",
}
_POLICIES = {
    "strict": "Compile every new signature at once",
    "lazy": "TensorFlow's default: run without XLA until a signature comes again",
}


def layout() -> Component:
    switches = [*_switch("Pipeline", _PIPELINES), *_switch("Policy", _POLICIES)]
    return html.Div(switches, className="header-group")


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


PANEL = Panel("Pipeline", Place.HEADER_END, layout, register)
