"""Chooses what to fetch and what to feed."""

import dataclasses
from collections.abc import Sequence
from typing import Any

import dash_mantine_components as dmc
from dash import Dash, Input, Output, State, dcc, html, no_update, set_props
from dash.development.base_component import Component

from ...formats import Model, Selection, make_program
from ...formats.workloads.programs import DEFAULT_STEPS, needed_inputs
from ...formats.workloads.specs import MAX_STEPS, default_spec, parse_spec
from ...graph import JitscopeError
from ...graph.wording import counted
from ...passes import PassChoice
from ..documents.document import Document
from ..documents.uploads import LIMITED, Upload
from ..widgets.elements import code, facts, heading, hint, icon, on_key
from ..widgets.panel import Panel, Place, can_run
from ..widgets.showing import TabContext, ViewData, on_showing, view_on
from ..widgets.view_state import whole_view

_COMMENT = "# "
_EXAMPLES = {
    "x=float32[4,8]:-1..1": "values drawn from a range",
    "tokens=int32[4,8..64]:0..31": "a size that varies from step to step",
    "k=int32[]:1|2|4": "values taken in turn",
    "Mfcc:0=float32[1,49,10]": "any tensor, cutting off what lies before it",
}


def layout() -> Component:
    button = dmc.Button(
        "Workload", id="workload", leftSection=icon("steps"), variant="default", size="xs",
        **on_key("w", "Edit the workload"),
    )  # fmt: skip
    dialog = dmc.Modal(id="workload-dialog", title="Workload", size=640, keepMounted=True)
    return html.Div([button, dialog, dcc.Store("workload-for")])


def editor(document: Document) -> list[Component]:
    in_use = file_in_use(document)
    sources = dmc.Tabs(
        [
            dmc.TabsList(
                [dmc.TabsTab("Made up", value="specs"), dmc.TabsTab("File", value="file")]
            ),
            dmc.TabsPanel(_specs_form(document), value="specs", pt="sm"),
            dmc.TabsPanel(_file_form(in_use), value="file", pt="sm"),
        ],
        id="workload-source",
        value="file" if in_use else "specs",
    )
    apply = dmc.Button("Apply", id="workload-apply", size="xs")
    return [*_outputs_form(document), heading("Feeds"), sources, dmc.Group(apply, justify="end")]


def _outputs_form(document: Document) -> list[Component]:
    signatures, program = sorted(document.model.signatures), document.program.value
    usual = ", ".join(program.output_names[:3]) if program else "the graph's outputs"
    return [
        dmc.Select(
            id="workload-signature",
            label="Signature",
            placeholder="The default",
            data=signatures,
            value=document.selection.signature,
            display="block" if signatures else "none",
            size="xs",
            mb="xs",
        ),
        dmc.TagsInput(
            id="workload-fetches",
            label="Fetches",
            description="The tensors to compute. Press Enter after each.",
            placeholder="" if document.selection.fetches else usual,
            value=list(document.selection.fetches),
            size="xs",
        ),
    ]


def _specs_form(document: Document) -> list[Component]:
    selection = document.selection
    steps = selection.steps or document.model.steps or DEFAULT_STEPS
    whole = {"allowDecimal": False, "debounce": True, "size": "xs", "w": 110}
    return [
        dmc.Textarea(
            id="workload-inputs",
            label="Inputs, one a line",
            value="\n".join(input_specs(document)),
            debounce=True,
            autosize=True,
            minRows=3,
            maxRows=10,
            spellCheck=False,
            className="monospace",
            size="xs",
        ),
        facts((code(spec), hint(meaning)) for spec, meaning in _EXAMPLES.items()),
        dmc.Group(
            [
                dmc.NumberInput(
                    id="workload-steps", label="Steps", value=steps, min=1, max=MAX_STEPS, **whole
                ),
                dmc.NumberInput(id="workload-seed", label="Seed", value=selection.seed, **whole),
            ]
        ),
    ]


def file_in_use(document: Document) -> str | None:
    """The workload's file in words, if it has one."""
    if feeds := document.selection.feeds:
        return f"a file of {counted(len(feeds), 'array')}"
    program = document.program.value
    name = program.workload.file if program else ""
    return f"{name}, which came with the graph" if name else None


def _file_form(in_use: str | None) -> list[Component]:
    invitation = [
        html.Strong("Drop an .npz here, or click to choose"),
        hint(["Its keys are ", code("<step>/<input>"), ", such as ", code("0/tokens"), "."]),
    ]
    zone = html.Div(dcc.Upload(invitation, "workload-file", className="drop-zone"), **LIMITED)
    return [zone, hint(in_use and f"In use: {in_use}.")]


def input_specs(document: Document) -> Sequence[str]:
    """The specs in use or, if there are none, one for each input from its declared type."""
    model, selection = document.model, document.selection
    try:
        given = {parse_spec(text).name: text for text in (*model.inputs, *selection.inputs)}
        if selection.inputs:
            return list(given.values())
        return [given.get(n.name) or default_spec(n) for n in needed_inputs(model, selection)]
    except JitscopeError:  # The editor must open, since it is where a bad selection is put right.
        return selection.inputs


def following(document: Document, form: dict[str, Any]) -> str:
    """The form's lines for its signature and fetches: one for each input that these need.

    A typed line stays. It is a comment for as long as it is for another signature's input.
    """
    model, lines = document.model, _lines(form["inputs"])
    try:
        needed = needed_inputs(model, _outputs(form))
    except JitscopeError:  # Apply says what is wrong.
        return str(form["inputs"])
    inputs = [item for each in model.signatures.values() for item in each.inputs.items()]
    own = {**{ref.node: name for name, ref in inputs}, **{name: name for name, _ in inputs}}
    wanted, kept = {_name_in(node.name): node for node in needed}, []
    untouched = _untouched(model)
    for line in (line for line in lines if line not in untouched):
        spec = line.removeprefix(_COMMENT)
        typed = _name_in(spec)
        if typed in own:
            comment = "" if wanted.pop(own[typed], None) else _COMMENT
            kept.append(comment + own[typed] + spec.removeprefix(typed))
        else:
            wanted.pop(_name_in(line), None)
            kept.append(line)
    return "\n".join([*kept, *map(default_spec, wanted.values())])


def _untouched(model: Model) -> set[str]:
    """The lines that the editor itself fills in, which hold none of the user's work."""
    if not model.signatures:
        return set(map(default_spec, needed_inputs(model, Selection())))
    inputs = (item for each in model.signatures.values() for item in each.inputs.items())
    nodes = model.graph.nodes
    return {default_spec(nodes[r.node].replace(name=name)) for name, r in inputs if r.node in nodes}


def _name_in(line: str) -> str:
    return line.partition("=")[0].strip().removesuffix(":0")


def _lines(text: str) -> tuple[str, ...]:
    return tuple(filter(None, map(str.strip, text.splitlines())))


def _outputs(form: dict[str, Any]) -> Selection:
    return Selection(tuple(form["fetches"] or ()), form["signature"])


def edited(selection: Selection, form: dict[str, Any]) -> Selection:
    """The selection that the form's values describe."""
    outputs = _outputs(form)
    if form["source"] == "file":
        return dataclasses.replace(outputs, feeds=selection.feeds)
    return dataclasses.replace(
        outputs,
        inputs=tuple(line for line in _lines(form["inputs"]) if not line.startswith("#")),
        steps=int(form["steps"] or DEFAULT_STEPS),
        seed=int(form["seed"] or 0),
    )


def _apply(showing: TabContext, selection: Selection) -> None:
    make_program(showing.document.model, selection)  # A refusal leaves the editor open.
    TabContext(showing.document, showing.view.replace(step=0)).revise(selection=selection)
    set_props("workload-dialog", {"opened": False})
    set_props("workload-for", {"data": None})


def register(app: Dash) -> None:
    fields = ("signature", "fetches", "source", "inputs", "steps", "seed")
    form = {field: State(f"workload-{field}", "value") for field in fields}

    @app.callback(Output("workload", "children"), *view_on("document"))
    @on_showing
    def show_length(showing: TabContext) -> str:
        program = showing.document.program
        program.settle()
        steps = len(program.value.workload) if program.value else 0
        return f"Workload: {counted(steps, 'step')}" if steps else "Workload"

    @app.callback(
        Output("workload-dialog", "children"),
        Output("workload-dialog", "opened"),
        Output("workload-for", "data"),
        Input("workload", "n_clicks"),
        State("workload-for", "data"),
        whole_view(),
        prevent_initial_call=True,
    )
    def show_editor(_: int, made_for: str | None, view: ViewData) -> tuple[object, bool, str]:
        """What was typed and not applied stays, until the graph or its workload is another."""
        document = TabContext.of(view).document
        subject = document.recipe.replace(choice=PassChoice(), policy="strict").key
        return no_update if subject == made_for else editor(document), True, subject

    @app.callback(
        output=Output("workload-inputs", "value"),
        inputs={
            "chosen": [Input(f"workload-{name}", "value") for name in ("signature", "fetches")]
        },
        state={"form": form, "view": whole_view()},
        prevent_initial_call=True,
    )
    def follow_outputs(chosen: list[Any], form: dict[str, Any], view: ViewData) -> str:
        return following(TabContext.of(view).document, form)

    @app.callback(
        inputs={"clicks": Input("workload-apply", "n_clicks")},
        state={"form": form, "view": whole_view()},
        running=[(Output("workload-apply", "loading"), True, False)],
        prevent_initial_call=True,
    )
    def apply_form(clicks: int | None, form: dict[str, Any], view: ViewData) -> None:
        if clicks:
            showing = TabContext.of(view)
            if form["source"] == "file" and not file_in_use(showing.document):
                raise JitscopeError(
                    "No file is chosen, so the workload stays as it is. Drop an .npz on the File "
                    "tab, or go to Made up and apply that."
                )
            _apply(showing, edited(showing.document.selection, form))

    @app.callback(
        inputs={"url": Input("workload-file", "contents")},
        state={"name": State("workload-file", "filename"), "form": form, "view": whole_view()},
        prevent_initial_call=True,
    )
    def apply_file(url: str | None, name: str, form: dict[str, Any], view: ViewData) -> None:
        if url:
            set_props("workload-file", {"contents": None})
            feeds = Upload.decode(name, url).feeds()
            _apply(TabContext.of(view), edited(Selection(feeds=feeds), form))


PANEL = Panel("Workload", Place.HEADER_START, layout, register, applies=can_run)
