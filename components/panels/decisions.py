"""The chosen pass: what it does, its options, and every decision that it made."""

import math
from collections.abc import Sequence
from typing import Any

import dash_mantine_components as dmc
from dash import ALL, Dash, Input, Output, State, ctx, html
from dash.development.base_component import Component

from ...passes import Decision, Kind, Stage
from ...view.diff.differences import differences
from ..documents.document import Document
from ..documents.outline import XLA_PASSES, outline
from ..documents.registry import documents
from ..documents.stages import stage_against
from ..widgets.elements import Child, error_notice, hint, notice, presses, sets_view, waiting
from ..widgets.option_controls import option_controls, with_option_values
from ..widgets.panel import Panel, Place
from ..widgets.showing import STAGE_FIELDS, STAGES_ENDED, TabContext, ViewData, on_showing, view_on
from ..widgets.view_state import whole_view

PAGE_SIZE = 25
_MAX_LIT = 2000
"""The names travel with the row, and one cluster can hold most of a huge graph."""


def layout() -> Component:
    search = dmc.TextInput(
        id="decision-filter",
        placeholder="Filter the decisions",
        debounce=250,
        size="xs",
        **{"aria-label": "Filter the decisions"},
    )
    pager = dmc.Pagination(
        id="decision-page", total=1, value=1, size="xs", siblings=0, hideWithOnePage=True
    )
    return html.Div(
        [
            html.Div(id="pass-summary"),
            html.Div(search, id="decision-search", hidden=True),
            html.Div(id="decisions"),
            pager,
        ],
        className="decisions",
    )


def pass_summary(showing: TabContext) -> list[Child]:
    document, view = showing.document, showing.view
    if view.against is not None:
        stop = html.Button("Stop comparing", className="button", **sets_view(against=None))
        return [html.H2("Differences"), hint(_compared(showing)), stop]
    stage = showing.stage
    last = outline(document, *view.call)[: view.stage + 1][-1]
    if last.error:
        return [html.H2(last.name), error_notice(last.error), _options(document, last.name)]
    if last.is_pending and last.name == XLA_PASSES:
        return [html.H2(last.name), waiting("Compiling the cluster, apart from any run…")]
    if view.stage == 0 and not document.model.is_hlo:
        begin = html.Button("Step through the passes", className="button", **presses("next-stage"))
        return [html.H2("The graph as loaded"), hint("The arrow keys step too."), begin]
    return [
        html.H2(stage.name),
        hint(stage.summary),
        *(notice("warning", html.P(warning)) for warning in stage.result.warnings),
        _options(document, stage.name),
    ]


def _compared(showing: TabContext) -> str:
    document, view = showing.document, showing.view
    stages = (stage_against(document, view).name, showing.stage.name)
    old, new = ("as loaded" if name == "loaded" else f"after {name}" for name in stages)
    if not view.against_document:
        return f"From the graph {old} to the graph {new}."
    pair = (documents.get(view.against_document), document)
    is_one_name = pair[0].model.name == document.model.name
    other, own = ((is_one_name and each.source) or each.model.name for each in pair)
    unseen = " Saved variables are not compared." * any(each.model.variables for each in pair)
    return f"From the other graph, {other}, {old}, to the open one, {own}, {new}.{unseen}"


def _options(document: Document, name: str) -> Child:
    plan = document.plan.value
    if plan is None or document.model.recorded:
        return None
    steps = {step.name: step for step in (*plan.graph_passes, *plan.compile_time_passes)}
    controls = option_controls(steps[name], plan) if name in steps else []
    is_set = any(key.startswith(f"{name}.") for key in document.choice.settings)
    parts = [html.Summary("Options"), html.Div(controls, className="options")]
    return html.Details(parts, open=is_set) if controls else None


def decisions_of(showing: TabContext) -> Sequence[Decision]:
    """Applied ones first. Where no pass of ours gave reasons, the differences stand in."""
    document, view, stage = showing.document, showing.view, showing.stage
    if view.against is not None:
        return differences(stage_against(document, view).after, stage.after)
    if not showing.has_stage:
        return ()
    if document.model.recorded and stage.changed:
        return differences(stage.before, stage.after)
    return sorted(stage.decisions, key=lambda decision: not decision.applied)


def matching(decisions: Sequence[Decision], text: str) -> Sequence[Decision]:
    words = text.casefold().split()
    if not words:
        return decisions
    lines = ((d, f"{d.subject} {d.reason} {_outcome(d)}".casefold()) for d in decisions)
    return [decision for decision, line in lines if all(word in line for word in words)]


def decision_list(showing: TabContext, decisions: Sequence[Decision], page: int) -> list[Child]:
    """One page, with a heading wherever the outcome changes."""
    shown = decisions[(page - 1) * PAGE_SIZE : page * PAGE_SIZE]
    titles = {"applied": "applied", "declined": "declined"}
    stage = showing.stage
    if showing.view.against is not None or not stage.decisions:
        titles = {"applied": "different", "declined": "unmarked: only a name, cluster or result"}
    elif stage.kind is Kind.ANALYSIS:
        titles = {"applied": "found", "declined": "noted"}
    elif stage.kind is Kind.XLA:
        titles = {"applied": "changed", "declined": "noted"}
    rows: list[Child] = []
    for outcome in dict.fromkeys(map(_outcome, shown)):
        own = [decision for decision in decisions if _outcome(decision) == outcome]
        inner = sum(decision.function is not None for decision in own)
        unseen = f", {inner:,} inside functions" if inner else ""
        rows.append(html.H4(f"{len(own):,} {titles[outcome]}{unseen}"))
        rows += [_row(stage, decision) for decision in shown if _outcome(decision) == outcome]
    return rows


def _outcome(decision: Decision) -> str:
    return "applied" if decision.applied else "declined"


def _row(stage: Stage, decision: Decision) -> Component:
    nodes = [*decision.read, *decision.removed, *decision.added]
    view: dict[str, Any] = {
        "functions": [decision.function] if decision.function else [],
        "highlight": nodes[:_MAX_LIT] or [decision.subject],
        "focus": "",
    }
    if decision.function is None and decision.subject in stage.after.clusters:
        view |= {"cluster": decision.subject, "highlight": nodes[:_MAX_LIT]}
    if decision.removed or decision.added:
        view["mode"] = "diff"
    where = html.Span(f"in {decision.function}", className="where") if decision.function else None
    text = [html.Strong(decision.subject), where, html.Span(decision.reason)]
    return html.Button(text, className=f"decision {_outcome(decision)}", **sets_view(**view))


def register(app: Dash) -> None:
    followed = (STAGES_ENDED, *view_on(*STAGE_FIELDS))
    app.callback(Output("pass-summary", "children"), *followed)(on_showing(pass_summary))

    @app.callback(
        Output("decisions", "children"),
        Output("decision-page", "total"),
        Output("decision-page", "value"),
        Output("decision-search", "hidden"),
        Input("decision-page", "value"),
        Input("decision-filter", "value"),
        *followed,
    )
    def show_decisions(page: int, text: str | None, *view: Any) -> tuple[object, ...]:
        showing = TabContext.of(view[-1])
        decisions = decisions_of(showing)
        is_short = len(decisions) <= PAGE_SIZE
        found = decisions if is_short else matching(decisions, text or "")
        page = page if ctx.triggered_id == "decision-page" else 1
        rows = decision_list(showing, found, page) or _nothing(showing, bool(decisions))
        return rows, max(1, math.ceil(len(found) / PAGE_SIZE)), page, is_short

    controls = {"pass": ALL, "option": ALL}

    @app.callback(
        Input(controls, "value"), State(controls, "id"), whole_view(), prevent_initial_call=True
    )
    def set_options(values: list[object], ids: list[dict[str, str]], view: ViewData) -> None:
        showing = TabContext.of(view)
        plan = showing.document.plan.value
        if ids and plan:
            by_option = {id_["option"]: value for id_, value in zip(ids, values, strict=True)}
            choice = with_option_values(showing.document.choice, plan, ids[0]["pass"], by_option)
            if choice:
                showing.revise(choice=choice)


def _nothing(showing: TabContext, is_filtered: bool) -> Child:
    if is_filtered:
        return hint("No decision matches.")
    if showing.view.against is not None:
        return hint("The graphs are the same.")
    stage = showing.stage
    is_pass = stage.pipelines if stage.kind is Kind.XLA else showing.view.stage
    return (
        hint("Nothing to do here.") if is_pass and showing.has_stage and not stage.changed else None
    )


PANEL = Panel("Decisions", Place.SIDEBAR, layout, register)
