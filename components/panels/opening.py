"""Opens a demo, an upload or a path, either to look at or to compare the open graph with."""

import dataclasses
from pathlib import Path
from typing import Any

import dash_mantine_components as dmc
from dash import ALL, Dash, Input, Output, State, ctx, dcc, html, set_props
from dash.development.base_component import Component
from dash.exceptions import PreventUpdate

from ...formats import Model, Selection, load_any, read_feeds
from ...formats.demos.catalog import find_demo
from ...formats.model import DEMO_PREFIX
from ...formats.recording import Recording, is_recording
from ...formats.workloads.programs import choose_signature
from ...graph import JitscopeError, NDArray
from ...view.dialects import dialect_of
from ...view.state import ViewState
from ..documents.access import opens_paths, require_private_server
from ..documents.document import Document
from ..documents.recordings import address_of, open_recording
from ..documents.registry import documents
from ..documents.uploads import LIMITED, Upload, read_model, read_workload, require_uploadable
from ..widgets.elements import heading, hint, icon, on_key, sets_view
from ..widgets.errors import dismiss_error
from ..widgets.panel import Panel, Place
from ..widgets.showing import TabContext, ViewData, mirror, on_showing, view_on
from ..widgets.tabs import show_tab
from ..widgets.view_state import patch_view, watch, whole_view
from .gallery import gallery, serve_pictures

_BUSY = [(Output("open-busy", "visible"), True, False)]


def layout() -> Component:
    attributes = sets_view(gallery=True) | on_key("o", "Open a graph")
    button = dmc.Button(
        "Open", id="open", leftSection=icon("folder"), variant="default", size="xs", **attributes
    )
    dialog = dmc.Modal(_dialog(), id="gallery", title="Open a graph", size="68rem")
    return html.Div(
        [html.Div(id="graph-title"), button, dialog, dcc.Store("upload-refused")],
        className="header-group",
    )


def _dialog() -> list[Component]:
    purposes = [
        {"value": "open", "label": "Open"},
        {"value": "compare", "label": "Compare with the open graph"},
    ]
    purpose = dmc.SegmentedControl(id="open-purpose", data=purposes, value="open", size="xs")
    pitch = html.P("See why a TensorFlow or JAX program recompiles under XLA, and fix it.")
    return [
        dmc.LoadingOverlay(id="open-busy", visible=False),
        dmc.Group([pitch, purpose], justify="space-between", mb="sm"),
        html.Div(
            [_drop_zone(), html.Div(_path_form(), id="open-paths", hidden=True)],
            className="sources",
        ),
        heading("Or start from a demo"),
        gallery(),
    ]


def _drop_zone() -> Component:
    invitation = [
        icon("upload"),
        html.Strong("Drop a graph here, or click to choose"),
        hint(
            "A GraphDef, MetaGraph, SavedModel, event file, recording, HLO module or dump, as a "
            "file, folder or zip. Add an .npz to bring its workload."
        ),
    ]
    folder = html.Button("Choose a folder", className="link")
    return html.Div(
        [
            dcc.Upload(invitation, {"upload": "files"}, multiple=True, className="drop-zone"),
            dcc.Upload(folder, {"upload": "folder"}, multiple=True, enable_folder_selection=True),
        ],
        className="uploads",
        **LIMITED,
    )


def _path_form() -> list[Component]:
    # With `debounce` the text is sent together with Enter; without, it can arrive after it.
    field = {"debounce": True, "size": "xs"}
    graph = dmc.TextInput(id="open-path", label="Or a path on this machine", **field)
    feeds = dmc.TextInput(id="open-feeds", label="Its workload (.npz), if any", flex=1, **field)
    submit = dmc.Button("Open path", id="open-submit", size="xs")
    return [graph, dmc.Group([feeds, submit], align="end", gap="xs", mt=6)]


def graph_title(document: Document) -> list[Component]:
    """It counts what is drawn: of a SavedModel, what the signature computes."""
    model, loaded = document.model, document.stages()[0].after
    is_part = loaded is not model.graph and bool(model.signatures)
    signature = choose_signature(model, document.selection.signature) if is_part else None
    facts = filter(None, (model.format, signature, dialect_of(loaded).size_of(loaded)))
    return [html.Strong(model.name, title=document.source), html.Span(" · ".join(facts))]


def read_paths(
    graph: str, feeds: str
) -> tuple[Model | Recording | None, dict[str, NDArray] | None]:
    require_private_server()
    if not graph and not feeds:
        raise JitscopeError("Type the path of a graph, such as ~/models/frozen.pb.")
    model = load_any(Path(graph).expanduser()) if graph else None
    return model, read_feeds(Path(feeds).expanduser()) if feeds else None


def _typed_path(text: str | None) -> str:
    """File managers copy a path with quotes around it."""
    return (text or "").strip().strip("\"'")


def open_document(
    view: ViewState, model: Model | None, feeds: dict[str, NDArray] | None, source: str | None
) -> Document:
    """A workload that comes alone is for the open graph."""
    if model:
        document = documents.open(model, Selection(feeds=feeds), source=source)
    elif view.document:
        current = documents.get(view.document)
        fed = dataclasses.replace(current.selection, feeds=feeds, inputs=(), steps=None)
        document = documents.revise(current, selection=fed)
    else:
        raise JitscopeError("That is only a workload. Choose its graph together with it.")
    if feeds:
        document.program.wait()  # Refuses a workload that does not fit, while the old graph stays.
    return document


def _open(
    found: Model | Recording | None,
    feeds: dict[str, NDArray] | None,
    source: str | None,
    purpose: str,
    view: ViewState,
) -> None:
    if isinstance(found, Recording):
        patch_view(leave_for=open_recording(found))
    else:
        _show(open_document(view, found, feeds, source), purpose, view)


def _show(document: Document, purpose: str, view: ViewState) -> None:
    if purpose == "compare" and view.document:
        patch_view(against=0, against_document=document.key, mode="diff", gallery=False)
    else:
        patch_view(document=document.key, gallery=False)
        show_tab("Verdict")
    dismiss_error()


def register(app: Dash) -> None:
    serve_pictures(app.server)
    mirror(app, "gallery", "opened")
    purpose_and_view = (State("open-purpose", "value"), whole_view())

    @app.callback(Output("graph-title", "children"), *view_on("document"))
    @on_showing
    def show_title(showing: TabContext) -> list[Component]:
        return graph_title(showing.document)

    @app.callback(Output("open-paths", "hidden"), Output("open-purpose", "value"), watch("gallery"))
    def reset_dialog(_: bool) -> tuple[bool, str]:
        return not opens_paths(), "open"

    @app.callback(Input({"demo": ALL}, "n_clicks"), *purpose_and_view, prevent_initial_call=True)
    def open_demo(clicks: list[int | None], purpose: str, view: ViewData) -> None:
        if not any(clicks):
            return
        demo = find_demo(ctx.triggered_id["demo"])
        key = DEMO_PREFIX + demo.name
        if is_recording(demo.folder):
            patch_view(leave_for=address_of(key))
        else:
            _show(documents.get(key), purpose, ViewState.from_json(view))

    @app.callback(
        Input("open-submit", "n_clicks"),
        Input("open-path", "n_submit"),
        Input("open-feeds", "n_submit"),
        State("open-path", "value"),
        State("open-feeds", "value"),
        *purpose_and_view,
        running=_BUSY,
        prevent_initial_call=True,
    )
    def open_path(*arguments: Any) -> None:
        *_, graph, feeds, purpose, data = arguments
        view, source = ViewState.from_json(data), _typed_path(graph)
        _open(*read_paths(source, _typed_path(feeds)), source, purpose, view)
        for field in ("open-path", "open-feeds"):  # Neither may come along with the next choice.
            set_props(field, {"value": ""})

    @app.callback(Input("upload-refused", "data"), prevent_initial_call=True)
    def refuse_upload(files: dict[str, Any]) -> None:
        require_uploadable(files["name"], files["count"], files["bytes"])

    for kind in ("files", "folder"):

        @app.callback(
            Input({"upload": kind}, "contents"),
            State({"upload": kind}, "filename"),
            *purpose_and_view,
            running=_BUSY,
            prevent_initial_call=True,
        )
        def open_upload(urls: list[str], names: list[str], purpose: str, data: ViewData) -> None:
            if not urls:
                raise PreventUpdate
            # Otherwise the browser holds on to the files, and ignores the same ones next time.
            set_props(ctx.triggered_id, {"contents": None})
            uploads, view = list(map(Upload.decode, names, urls)), ViewState.from_json(data)
            _open(read_model(uploads), read_workload(uploads), None, purpose, view)


PANEL = Panel("Open", Place.HEADER_START, layout, register)
