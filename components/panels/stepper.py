"""Steps through the graph passes, then the compile-time passes of one step and cluster."""

import dataclasses
from collections.abc import Iterator, Sequence
from typing import Any

import dash_mantine_components as dmc
from dash import ClientsideFunction, Dash, Input, Output, State, ctx, dcc, html, no_update
from dash.development.base_component import Component

from ...graph.wording import counted
from ...passes import Stage
from ...passes.registry import COMPILE_TIME, PIPELINES, pass_names
from ...view.dialects import dialect_of
from ...view.state import ViewState
from ..documents.background import CancelledError
from ..documents.document import Document
from ..documents.outline import XLA_PASSES, StageRow, findings, outline
from ..widgets.elements import Child, heading, hint, icon, icon_button, moves, presses, sets_view
from ..widgets.panel import Panel, Place
from ..widgets.polling import Poll
from ..widgets.showing import TabContext, ViewData, mirror, on_showing, view_on
from ..widgets.view_state import patch_view, watch, whole_view

_POLL = Poll("stepper-poll")
_PATIENCE_S = 0.3
"""Small graphs are through the passes by then, and so never show a half-filled list."""


def layout() -> Component:
    buttons = html.Div(stage_buttons([]), id="stage-buttons", className="icon-group")
    return html.Div(
        [
            heading("Passes", _extra_passes(), buttons),
            html.Div(
                [html.Div(id="graph-stages"), _call_controls(), html.Div(id="cluster-stages")],
                className="stages",
            ),
            html.Button(id="xla-leave", hidden=True),
            dcc.Store("stages-listed"),
            dcc.Store("stages-ended"),
            _POLL.timer(),
        ],
        className="stepper",
    )


def stage_buttons(entries: Sequence[StageRow]) -> list[Component]:
    ended = [index for index, entry in enumerate(entries) if not entry.is_pending]
    notable = [index for index in ended if entries[index].is_notable]
    buttons = [
        ("first", "previous-change", "Previous pass that did something", "[", notable, True),
        ("left", "previous-stage", "Previous pass", "ArrowLeft", ended, True),
        ("right", "next-stage", "Next pass", "ArrowRight", ended, False),
        ("last", "next-change", "Next pass that did something", "]", notable, False),
    ]
    return [
        icon_button(name, button_id, meaning, key, **moves("stage", stops, backwards))
        for name, button_id, meaning, key, stops, backwards in buttons
    ]


def _extra_passes() -> Component:
    choices = dmc.MultiSelect(
        id="extra-passes",
        label="Also run",
        description="They follow the pipeline's own passes.",
        placeholder="Choose passes",
        comboboxProps={"withinPortal": False},
        size="xs",
    )
    target = html.Button(icon("plus"), title="Add passes", className="icon-button")
    popover: Component = dmc.Popover(
        [dmc.PopoverTarget(target), dmc.PopoverDropdown(choices)],
        width=280,
        shadow="md",
        keepMounted=True,
    )
    return html.Div(popover, id="extra-passes-slot")


def _call_controls() -> Component:
    plain = {"size": "xs", "variant": "filled"}
    step = dmc.NumberInput(
        id="step", value=0, min=0, prefix="step ", allowDecimal=False, w=92,
        **plain, **{"aria-label": "Step"},
    )  # fmt: skip
    cluster = dmc.Select(
        id="cluster", searchable=True, limit=200, flex=1, **plain, **{"aria-label": "Cluster"}
    )
    return html.Div(
        [html.H4("When compiling"), dmc.Group([step, cluster], gap=6, wrap="nowrap")],
        id="call-controls",
        hidden=True,
    )


def stage_lists(entries: Sequence[StageRow], current: int) -> tuple[list[Child], list[Child]]:
    """The rows of the graph passes, and those of the compile-time passes."""
    current = min(current, len(entries) - 1)
    lists: tuple[list[Child], list[Child]] = ([], [])
    around: tuple[str, ...] = ()
    for index, entry in enumerate(entries):
        rows, pipelines = lists[entry.is_compile_time], entry.stage.pipelines if entry.stage else ()
        if entry.is_start and index:
            rows.append(html.H4("In XLA"))
        rows += _pipeline_titles(around, pipelines)
        rows.append(_row(index, entry, index == current))
        around = pipelines
    return lists[0], lists[1] or [hint("Nothing is compiled in this step.")]


def _pipeline_titles(earlier: Sequence[str], pipelines: Sequence[str]) -> Iterator[Component]:
    """A title for each pipeline that begins here."""
    for depth, name in enumerate(pipelines):
        if pipelines[: depth + 1] != earlier[: depth + 1]:
            title = name.replace("_", " ")
            yield html.Div(title, className="pipeline", title=title, style=_indented(depth))


def _indented(depth: int) -> dict[str, str]:
    return {"--depth": str(depth)}


def _row(index: int, entry: StageRow, is_current: bool) -> Component:
    if stage := entry.stage:
        state = "notable" if entry.is_notable else "unchanged"
        effect = _size(stage) if entry.is_start else _effect(stage)
    else:
        outcome = "cancelled" if isinstance(entry.error, CancelledError) else "failed"
        state, effect = ("failed", outcome) if entry.error else ("pending", "")
    attributes: dict[str, Any] = {"aria-current": "step" if is_current else "false"}
    return html.Button(
        [html.Span(entry.name, className="stage-name"), html.Span(effect, className="effect")],
        className=f"stage stage-{state}",
        title=f"{stage.name}: {stage.summary}" if stage else None,
        disabled=entry.is_pending,
        style=_indented(len(stage.pipelines)) if stage and stage.pipelines else None,
        **attributes,
        **sets_view(stage=index),
    )


def _size(stage: Stage) -> str:
    return "" if stage.pipelines else dialect_of(stage.after).size_of(stage.after)


def _xla_control(entries: Sequence[StageRow], view: ViewState) -> Child:
    """The way on into XLA's passes, or out of waiting for them."""
    last = entries[-1]
    if last.name == XLA_PASSES:
        label = "Go back" if last.error else "Cancel"
        return html.Button(label, className="button", **presses("xla-leave"))
    if view.xla or not (last.stage and last.is_compile_time):
        return None
    goes_on = sets_view(xla=True, stage=len(entries))
    return html.Button("Go on into XLA's passes", className="button", **goes_on)


def _effect(stage: Stage) -> str | list[Child]:
    if found := findings(stage):
        return f"{found:,} found"
    if not stage.changed:
        return ""
    if not stage.is_at_hand:
        return "changed"
    if stage.added or stage.removed:
        changes = (("added", "+", stage.added), ("removed", "−", stage.removed))
        return [html.Span(f"{sign}{len(n):,}", className=kind) for kind, sign, n in changes if n]
    if stage.after.clusters and not stage.before.clusters:
        return counted(len(stage.after.clusters), "cluster")
    return "changed"


def call_choices(document: Document, step: int) -> tuple[int, list[str]]:
    """The number of steps, and the clusters that this one compiles."""
    program = document.program.value
    return len(program.workload) if program else 0, document.compile_time(step).clusters


def offered_passes(document: Document) -> list[str]:
    choice = document.choice
    usual = {
        *(PIPELINES[choice.pipeline] if choice.passes is None else choice.passes),
        *COMPILE_TIME,
    }
    return [name for name in pass_names() if name not in usual or name in choice.also]


def register(app: Dash) -> None:
    @app.callback(
        Output("graph-stages", "children"),
        Output("cluster-stages", "children"),
        Output("stage-buttons", "children"),
        Output("stages-listed", "data"),
        Output("call-controls", "hidden"),
        Output("step", "max"),
        Output("cluster", "data"),
        Output("cluster", "placeholder"),
        Output("extra-passes-slot", "hidden"),
        _POLL.ticks,
        *view_on("document", "stage", "step", "cluster", "xla"),
    )
    @on_showing
    def show_stages(showing: TabContext) -> tuple[object, ...]:
        document, view = showing.document, showing.view
        document.compile_time(view.step).settle(_PATIENCE_S)
        entries = outline(document, *view.call)
        if any(entry.is_pending for entry in entries):
            _POLL.again()
        steps, clusters = call_choices(document, view.step)
        graph_rows, cluster_rows = stage_lists(entries, view.stage)
        has_calls = steps > 0 and document.passes.value is not None
        return (
            graph_rows,
            [*cluster_rows, _xla_control(entries, view)] if has_calls else None,
            stage_buttons(entries),
            sum(not entry.is_pending for entry in entries),
            not has_calls,
            max(steps - 1, 0),
            clusters,
            document.compile_time(view.step).chosen(None) or "No cluster",
            document.model.is_hlo,
        )

    @app.callback(Input("xla-leave", "n_clicks"), whole_view(), prevent_initial_call=True)
    @on_showing
    def leave_xla(showing: TabContext) -> None:
        document, view = showing.document, showing.view
        last = len(document.stages(view.step, view.cluster)) - 1
        patch_view(xla=False, origin=None, stage=min(view.stage, last))
        document.drop_xla(view.step, view.cluster)

    @app.callback(
        Output("extra-passes", "data"),
        Output("extra-passes", "value"),
        Input("extra-passes", "value"),
        watch("document"),
        whole_view(),
    )
    def choose_extra_passes(also: list[str], _: str, view: ViewData) -> object:
        showing = TabContext.of(view)
        choice = showing.document.choice
        if ctx.triggered_id != "extra-passes":
            return offered_passes(showing.document), list(choice.also)
        showing.revise(choice=dataclasses.replace(choice, also=tuple(also)))
        return no_update

    app.clientside_callback(  # type: ignore[no-untyped-call]
        ClientsideFunction("page", "countStages"),
        Output("stages-ended", "data"),
        Input("stages-listed", "data"),
        State("stages-ended", "data"),
    )
    app.clientside_callback(  # type: ignore[no-untyped-call]
        ClientsideFunction("page", "scrollToStage"), watch("stage"), Input("stages-listed", "data")
    )
    mirror(app, "step")
    mirror(app, "cluster")


PANEL = Panel("Passes", Place.SIDEBAR, layout, register)
