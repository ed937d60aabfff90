"""The demos as cards, each with a picture of its graph."""

import functools
from urllib.parse import quote

import flask
from dash import html
from dash.development.base_component import Component

from ...diagnosis.recording import explain_recording
from ...formats.demos.catalog import Demo, find_demo, list_demos
from ...formats.model import DEMO_PREFIX
from ...formats.recording import is_recording
from ...view import ViewState, render_svg
from ...view.recording import render_timeline
from ..documents.recordings import find_recording
from ..documents.registry import documents

_ROUTE = "/demo-pictures"


def gallery() -> Component:
    """A card's id is `{"demo": name}`."""
    return html.Div([_card(demo) for demo in list_demos()], className="demos")


def _card(demo: Demo) -> Component:
    kind = "timeline" if is_recording(demo.folder) else ""
    picture = html.Img(src=f".{_ROUTE}/{quote(demo.name)}.svg", alt="", className=kind)
    text = [html.Strong(demo.title), html.Span(demo.summary)]
    return html.Button([picture, *text], id={"demo": demo.name}, className="card")


def serve_pictures(server: flask.Flask) -> None:
    @server.get(f"{_ROUTE}/<name>.svg")
    def demo_picture(name: str) -> flask.Response:
        if name not in (demo.name for demo in list_demos()):
            flask.abort(404)
        return flask.Response(_picture(name), mimetype="image/svg+xml")


@functools.cache
def _picture(name: str) -> str:
    """A demo's SVG, with its clusters or fusions, unless a pass refuses its graph."""
    if is_recording(find_demo(name).folder):
        recording = find_recording(DEMO_PREFIX + name)
        return render_timeline(recording, explain_recording(recording))
    document = documents.get(DEMO_PREFIX + name)
    document.passes.settle()
    stages, model = document.stages(), document.model
    boxed = stages[-1:] if model.is_hlo else (stage for stage in stages if stage.after.clusters)
    return render_svg(
        next((stage.after for stage in boxed), model.graph),
        ViewState(direction="right"),
        theme="light dark",
    )
