"""What the Run and Fix panels share: a button that starts a job, its progress, and Cancel."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from typing import Any

import dash_mantine_components as dmc
from dash import Dash, Input, Output, State, dcc, html
from dash.development.base_component import Component

from ...graph import JitscopeError
from ...runtime.worker.parent import JobState
from ..documents.document import Document
from ..jobs.runs import StepDone, runs
from .elements import Child, Children, error_notice, figure_pair, hint, notice, presses, waiting
from .errors import dismiss_error
from .polling import Poll
from .showing import TabContext, ViewData
from .tabs import show_tab
from .view_state import watch, whole_view


@dataclass(frozen=True)
class JobPanel:
    """The job starts when the button whose id is `name` is clicked, wherever that lies."""

    name: str
    tab: str
    invitation: Callable[[], Component]
    """Shown until there is a job."""
    captions: Callable[[Document], Mapping[str, str]]
    """By the label of each run that the job makes, in order: its name for people."""
    start: Callable[[Document], str]
    """Gives the job's key."""
    results: Callable[[TabContext, Any], Children]
    finished: Callable[[str], None] = lambda _: None

    @property
    def key(self) -> State:
        """The key of this tab's job, for the panel's own callbacks."""
        return State(f"{self.name}-key", "data")

    @property
    def _poll(self) -> Poll:
        return Poll(f"{self.name}-poll")

    def layout(self) -> Component:
        cancel = dmc.Button("Cancel", id=f"{self.name}-cancel", variant="default", size="xs")
        return html.Div(
            [
                html.Div(self.invitation(), id=f"{self.name}-body"),
                html.Div(cancel, id=f"{self.name}-controls", hidden=True),
                dcc.Store(f"{self.name}-key"),
                self._poll.timer(),
            ]
        )

    def body(self, showing: TabContext, state: JobState) -> Children:
        again = html.Button("Try again", className="button", **presses(self.name))
        if state.status == "done":
            return self.results(showing, state.result)
        if state.status == "cancelled":
            return [notice("note", html.P("Cancelled.")), again]
        if state.error:
            return [error_notice(state.error), again]
        if state.status == "queued":
            return waiting("Waiting for the worker…")
        steps = len(showing.document.program.wait().workload)
        return progress(self.captions(showing.document), steps, state.progress)

    def register(self, app: Dash) -> None:
        key = self.key.component_id

        @app.callback(
            Output(key, "data"),
            Input(self.name, "n_clicks"),
            self.key,
            whole_view(),
            running=[(Output(self.name, "loading"), True, False)],
            prevent_initial_call=True,
        )
        def start(_: int, previous: str | None, view: ViewData) -> str:
            document = TabContext.of(view).document
            show_tab(self.tab)
            if not document.program.wait().workload:
                raise JitscopeError("Nothing feeds this graph yet. Press Workload, then Apply.")
            runs.cancel(previous)
            dismiss_error()
            return self.start(document)

        @app.callback(
            Output(key, "data", allow_duplicate=True),
            watch("document"),
            self.key,
            prevent_initial_call=True,
        )
        def forget(_: str, job: str | None) -> None:
            runs.cancel(job)

        @app.callback(Input(f"{self.name}-cancel", "n_clicks"), self.key, prevent_initial_call=True)
        def cancel(_: int, job: str | None) -> None:
            runs.cancel(job)

        @app.callback(
            Output(f"{self.name}-body", "children"),
            Output(f"{self.name}-controls", "hidden"),
            Input(key, "data"),
            self._poll.ticks,
            whole_view(),
            prevent_initial_call=True,
        )
        def show(job: str | None, _: int, view: ViewData) -> tuple[Children, bool]:
            if job is None:
                return self.invitation(), True
            state = runs.job(job).poll()
            if not state.finished:
                self._poll.again()
            elif state.status == "done":
                self.finished(job)
            return self.body(TabContext.of(view), state), state.finished


def progress(captions: Mapping[str, str], steps: int, done: Sequence[StepDone]) -> list[Child]:
    """The compilations so far, counting up as the steps end."""
    counts = dict.fromkeys(captions.values(), "–")
    for label in dict.fromkeys(step.label for step in done):
        counts[captions[label]] = f"{sum(s.compilations for s in done if s.label == label):,}"
    total = steps * len(captions)
    status = f"{len(done):,} of {total:,} steps" if done else "Starting JAX and the first step…"
    bar = dmc.Progress(value=100 * len(done) / total, size="sm", **{"aria-label": "Progress"})
    return [figure_pair("Compilations so far", counts), bar, hint(status)]
