"""Space-to-batch: switches the pass on, measures it, and hands over the converted graph."""

from collections.abc import Mapping
from typing import Any

import dash_mantine_components as dmc
from dash import Dash, Input, Output, dcc, html
from dash.development.base_component import Component

from ...diagnosis.export import download, exported, split_for_step
from ...diagnosis.sweep import PLAIN, Sweep, SweepPoint, splits_to_try
from ...graph import JitscopeError
from ...graph.wording import counted, format_seconds
from ...runtime.worker.parent import Job
from ...view.charts.splits import sweep_chart
from ..documents.document import Document
from ..documents.registry import documents
from ..jobs.runs import runs, sweep_splits
from ..widgets.elements import Child, chart, hint, icon, notice, section, table
from ..widgets.job_panel import JobPanel
from ..widgets.panel import Panel, Place, can_run
from ..widgets.showing import TabContext, ViewData
from ..widgets.view_state import patch_view, whole_view

_TAB, _PASS = "Split", "space-to-batch"


def layout() -> Component:
    show = dmc.Button("Show the pass", id="split-show", size="xs", variant="light")
    download = dmc.Button(
        "Download", id="split-download", leftSection=icon("download"), size="xs", variant="default"
    )
    measure = dmc.Button("Sweep number_of_splits", id="sweep", size="xs", variant="light")
    return html.Div(
        [
            section(
                "Space to batch",
                html.P("Cuts a space axis of each convolution into pieces, stacked as batch."),
                dmc.Group([show, download], gap="xs", my="xs"),
                hint("The download is a GraphDef for TensorFlow, fixed to this step's shapes."),
                dcc.Download("split-graph"),
            ),
            section(
                "What it costs",
                html.P("It is made for TPUs. On a CPU it is a little slower."),
                dmc.Group(measure, my="xs"),
                _JOB.layout(),
            ),
        ]
    )


def with_the_pass(document: Document) -> Document:
    choice = document.choice
    if _PASS in (*choice.also, *(choice.passes or ())):
        return document
    return documents.revise(document, choice=choice.overridden(None, choice.passes, [_PASS], {}))


def view_of_the_pass(showing: TabContext) -> dict[str, Any]:
    """The view of the stage, in the first cluster that it changes."""
    document, view = with_the_pass(showing.document), showing.view
    task = document.compile_time(view.step)
    task.wait()
    changed = [stage.cluster for stage in task.stages if stage.name == _PASS and stage.changed]
    cluster = view.cluster if view.cluster in changed else next(iter(changed), view.cluster)
    names = [stage.name for stage in document.stages(view.step, cluster)]
    if _PASS not in names:
        raise JitscopeError(
            "This step compiles no cluster, and the pass runs only on one. "
            "Give the graph a workload, or choose the jit-compile pipeline."
        )
    place = {"stage": names.index(_PASS), "step": view.step, "cluster": cluster}
    return {"document": document.key, **place, "mode": "after"}


def converted_file(showing: TabContext) -> tuple[bytes, str]:
    document, step = showing.document, showing.view.step
    program, plan = document.program.wait(), document.plan.wait()
    graph = split_for_step(program, plan, document.passes.wait(), step)
    return download(exported(program, graph, plan), f"{document.model.stem}-split-step{step}")


def invitation() -> Component:
    return hint("Times the workload on this device, plain and with each number of pieces.")


def captions(document: Document) -> Mapping[str, str]:
    return {str(PLAIN): "plain"} | {str(n): str(n) for n in splits_to_try(document.plan.wait())}


def start(document: Document) -> Job:
    return runs.worker.submit(
        sweep_splits, document.program.wait(), document.plan.wait(), runs.device
    )


def results(_: TabContext, sweep: Sweep) -> list[Child]:
    plain, *points = sweep.points
    differing = [str(point.splits) for point in points if not point.difference.agrees]
    rows = [["plain", "–", format_seconds(plain.seconds), "–"], *map(_row, points)]
    return [
        notice("note", html.P(_verdict(sweep))),
        notice("error", html.P(f"The outputs differ with {', '.join(differing)} splits."))
        if differing
        else None,
        chart(sweep_chart(sweep), "sweep-chart"),
        table(["Splits", "Convolutions", "Time", "Extra work"], rows),
        hint(
            f"The median of {counted(sweep.rounds, 'warm round')} of the whole workload. Extra "
            "work is what the split convolutions compute past the end of their outputs."
        ),
    ]


def _row(point: SweepPoint) -> list[str]:
    figures = format_seconds(point.seconds), f"{point.work - 1:.0%}"
    return [str(point.splits), str(point.convolutions), *figures]


def _verdict(sweep: Sweep) -> str:
    """Where nothing was split, a difference in time is only noise."""
    split = [point for point in sweep.points if point.convolutions]
    if not split:
        return "No convolution was split, so all of these are the plain graph."
    best = min(split, key=lambda point: point.seconds)
    noise = " That is within the noise of the measurement." if sweep.is_within_noise(best) else ""
    return (
        f"On {sweep.device} the fastest, with {best.splits} splits, "
        f"took {sweep.slowdown(best):.2f} times the plain graph's time.{noise}"
    )


_JOB = JobPanel("sweep", _TAB, invitation, captions, start, results)


def register(app: Dash) -> None:
    _JOB.register(app)

    @app.callback(Input("split-show", "n_clicks"), whole_view(), prevent_initial_call=True)
    def show(_: int, view: ViewData) -> None:
        patch_view(**view_of_the_pass(TabContext.of(view)))

    @app.callback(
        Output("split-graph", "data"),
        Input("split-download", "n_clicks"),
        whole_view(),
        prevent_initial_call=True,
    )
    def download(_: int, view: ViewData) -> Any:
        return dcc.send_bytes(*converted_file(TabContext.of(view)))  # type: ignore[attr-defined,no-untyped-call]


PANEL = Panel(_TAB, Place.TAB, layout, register, applies=can_run)
