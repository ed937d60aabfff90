"""A scratch pad: edit a graph in the text form, and the page follows.

The browser stores the text, so a reload or a restart of the server loses none of it.
"""

from typing import Any

import dash_mantine_components as dmc
from dash import ClientsideFunction, Dash, Input, Output, State, ctx, dcc, html
from dash.development.base_component import Component
from dash.exceptions import PreventUpdate

from ...analysis.frames import infer_frames
from ...analysis.must_be_const import must_be_const
from ...formats.saving import graph_bytes
from ...graph import Constant, Graph, JitscopeError
from ...graph.text import TextError, find_faults, parse, to_text
from ...graph.wording import counted, listed
from ...view.state import ViewState
from ..documents.document import Document
from ..documents.recipes import Provenance, Recipe
from ..documents.registry import documents
from ..widgets.elements import Child, facts, hint, notice
from ..widgets.panel import Panel, Place, can_run
from ..widgets.showing import TabContext, ViewData
from ..widgets.view_state import patch_view, watch, whole_view

_MAX_NODES, _MAX_VALUES = 1_000, 50_000
_FAULTS_SHOWN = 3
_PAUSE_MS = 400
_PATIENCE_S = 3
_EXAMPLE = "x = Placeholder(dtype=f32, shape=[?,4])\ny = Tanh(x)\nreturn y"


def layout() -> Component:
    def button(label: str, name: str) -> Component:
        return html.Button(label, id=f"scratch-{name}", className="button")

    def editor(name: str, label: str, example: str, rows: int) -> Component:
        made: Component = dmc.Textarea(
            id=f"scratch-{name}", label=label, placeholder=example, value="", size="xs",
            autosize=True, minRows=rows, maxRows=rows, debounce=_PAUSE_MS, spellCheck=False,
        )  # fmt: skip
        return made

    loading = [button("Edit the open graph", "load"), button("Bring back an earlier text", "swap")]
    saving = [button("Save as text", "text-file"), button("Save as GraphDef", "graphdef")]
    parts = [
        html.Div(loading, className="actions"),
        editor("text", "Graph", _EXAMPLE, 16),
        editor("inputs", "Workload, one input a line", "x=float32[1..8,4]:-1..1", 2),
        html.Div(id="scratch-status"),
        html.Div(saving, className="actions"),
        dcc.Download("scratch-file"),
        *(dcc.Store(f"scratch-{name}") for name in ("loaded", "touched", "to-save")),
    ]
    return html.Div(parts, className="scratch")


def editable(document: Document) -> dict[str, str]:
    """The pad's two texts for a document."""
    graph = document.model.graph
    nodes = [node for body in graph.all_bodies() for node in body]
    constants = (v for node in nodes for v in node.attrs.values() if isinstance(v, Constant))
    values = sum(len(constant.stored) for constant in constants)
    if len(nodes) > _MAX_NODES or values > _MAX_VALUES:
        raise JitscopeError(
            f"The scratch pad takes up to {_MAX_NODES:,} nodes and {_MAX_VALUES:,} values, "
            f"and this graph has {len(nodes):,} and {values:,}. Open a smaller one."
        )
    inputs = document.selection.inputs or document.model.inputs
    return {"text": to_text(graph), "inputs": "\n".join(inputs)}


def open_text(text: str, inputs: str, like: Recipe | None) -> Document:
    """The text's graph, under the passes and the policy in use."""
    specs = tuple(line for line in inputs.splitlines() if line.strip())
    recipe = Recipe(Provenance(text=text), inputs=specs)
    if like:
        recipe = recipe.replace(choice=like.choice, policy=like.policy)
    return documents.make(recipe)


def summary(document: Document) -> list[Child]:
    graph, verdict = document.model.graph, document.verdict
    verdict.settle(_PATIENCE_S)
    said = verdict.value.headline if verdict.value else str(verdict.error or "See the Verdict tab.")
    frames = listed(infer_frames(graph).names) or "none"
    rows = [("Verdict", said), ("Frames", frames), ("Fed constants", _fed_constants(graph))]
    return [hint(counted(len(graph), "node")), facts(rows)]


def _fed_constants(graph: Graph) -> str:
    marked = must_be_const(graph)
    return listed(n.name for n in graph.nodes_with_op("Placeholder") if n.name in marked) or "none"


def fault(error: JitscopeError, consequence: str = "") -> Component:
    said = html.P(f"{error} {consequence}")
    if not isinstance(error, TextError):
        return notice("error", said)
    goes: dict[str, Any] = {"data-scratch-line": error.line}
    return notice("error", said, html.Button(f"Go to line {error.line}", className="link", **goes))


def register(app: Dash) -> None:
    app.clientside_callback(  # type: ignore[no-untyped-call]
        ClientsideFunction("scratch", "fill"),
        Output("scratch-text", "value"),
        Output("scratch-inputs", "value"),
        Input("scratch-loaded", "data"),
        Input("scratch-swap", "n_clicks"),
    )

    @app.callback(
        Output("scratch-loaded", "data"),
        Input("scratch-load", "n_clicks"),
        whole_view(),
        prevent_initial_call=True,
    )
    def load(_: int, view: ViewData) -> dict[str, str]:
        return editable(TabContext.of(view).document)

    @app.callback(
        Output("scratch-status", "children"),
        Input("scratch-text", "value"),
        Input("scratch-inputs", "value"),
        watch("tab"),
        State("scratch-touched", "data"),
        whole_view(),
        prevent_initial_call=True,
    )
    def follow(text: str, inputs: str, tab: str, is_touched: bool, data: ViewData) -> list[Child]:
        if tab != PANEL.title or not text.strip():
            raise PreventUpdate
        view = ViewState.from_json(data)
        shown = Recipe.of_key(view.document)
        is_typing = is_touched and watch("tab").component_id not in ctx.triggered_prop_ids.values()
        try:
            document = open_text(text, inputs, shown)
        except JitscopeError as error:
            return [fault(error, "The picture is the last good one.")]
        if is_typing:
            patch_view(
                document=document.key, stage=view.stage, mode=view.mode, overlay=view.overlay
            )
        elif shown is None or shown.origin.text != text:
            return [hint("Type to see this text's graph in place of the open one.")]
        return [*map(fault, find_faults(text)[:_FAULTS_SHOWN])] or summary(document)

    app.clientside_callback(  # type: ignore[no-untyped-call]
        ClientsideFunction("scratch", "save"),
        Output("scratch-to-save", "data"),
        Input("scratch-text-file", "n_clicks"),
        Input("scratch-graphdef", "n_clicks"),
        prevent_initial_call=True,
    )

    @app.callback(
        Output("scratch-file", "data"), Input("scratch-to-save", "data"), prevent_initial_call=True
    )
    def save(asked: dict[str, str]) -> Any:
        if asked["as"] == "scratch-graphdef":
            name, content = "scratch.pb", graph_bytes(parse(asked["text"]))
        else:
            name, content = "scratch.graph", asked["text"].encode(errors="backslashreplace")
        return dcc.send_bytes(content, name)  # type: ignore[attr-defined,no-untyped-call]


PANEL = Panel("Edit", Place.TAB, layout, register, applies=can_run)
