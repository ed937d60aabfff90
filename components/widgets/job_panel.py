"""What the Run and Fix panels share: a button that starts a job, its progress, and Cancel."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from typing import Any

import dash_mantine_components as dmc
from dash import Dash, Input, Output, html
from dash.development.base_component import Component

from ...graph import JitscopeError
from ...runtime.worker.parent import Job, JobState
from ..documents.document import Document
from ..jobs.runs import StepDone
from .elements import Child, Children, error_notice, figure_pair, notice, presses, waiting
from .jobs import JOBS_CHANGED, adopt, queued, ticket_of
from .polling import Poll
from .showing import TabContext, on_showing, view_on
from .tabs import show_tab
from .view_state import whole_view


@dataclass(frozen=True)
class JobPanel:
    """The job starts when the button whose id is `name` is clicked, wherever that lies."""

    name: str
    tab: str
    """The title of its panel, which is also its kind of job."""
    invitation: Callable[[], Component]
    """Shown until there is a job."""
    captions: Callable[[Document], Mapping[str, str]]
    """By the label of each run that the job makes, in order: its name for people."""
    start: Callable[[Document], Job]
    results: Callable[[TabContext, Any], Children]
    finished: Callable[[], None] = lambda: None

    def result(self, showing: TabContext) -> Any:
        """What this tab's job on its document gave."""
        ticket = ticket_of(showing, self.tab)
        if ticket is None:
            raise JitscopeError("The server no longer holds this run. Run it again.")
        return ticket.job.poll().result

    @property
    def _poll(self) -> Poll:
        return Poll(f"{self.name}-poll")

    def layout(self) -> Component:
        cancel = dmc.Button("Cancel", id=f"{self.name}-cancel", variant="default", size="xs")
        return html.Div(
            [
                html.Div(self.invitation(), id=f"{self.name}-body"),
                html.Div(cancel, id=f"{self.name}-controls", hidden=True),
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
            return queued()
        steps = len(showing.document.program.wait().workload)
        return progress(self.captions(showing.document), steps, state.progress)

    def register(self, app: Dash) -> None:
        @app.callback(
            Input(self.name, "n_clicks"),
            whole_view(),
            running=[(Output(self.name, "loading"), True, False)],
            prevent_initial_call=True,
        )
        @on_showing
        def start(showing: TabContext) -> None:
            show_tab(self.tab)
            if not showing.document.program.wait().workload:
                raise JitscopeError("Nothing feeds this graph yet. Press Workload, then Apply.")
            adopt(showing, self.tab, self.start(showing.document))

        @app.callback(
            Input(f"{self.name}-cancel", "n_clicks"), whole_view(), prevent_initial_call=True
        )
        @on_showing
        def cancel(showing: TabContext) -> None:
            if ticket := ticket_of(showing, self.tab):
                ticket.job.cancel()

        @app.callback(
            Output(f"{self.name}-body", "children"),
            Output(f"{self.name}-controls", "hidden"),
            JOBS_CHANGED,
            self._poll.ticks,
            *view_on("document"),
            prevent_initial_call=True,
        )
        @on_showing
        def show(showing: TabContext) -> tuple[Children, bool]:
            ticket = ticket_of(showing, self.tab)
            if ticket is None:
                return self.invitation(), True
            state = ticket.job.poll()
            if not state.finished:
                self._poll.again()
            elif state.status == "done":
                self.finished()
            return self.body(showing, state), state.finished


def progress(captions: Mapping[str, str], steps: int, done: Sequence[StepDone]) -> list[Child]:
    """The compilations so far, counting up as the steps end."""
    counts = dict.fromkeys(captions.values(), "–")
    for label in dict.fromkeys(step.label for step in done):
        counts[captions[label]] = f"{sum(s.compilations for s in done if s.label == label):,}"
    total = steps * len(captions)
    status = f"{len(done):,} of {total:,} steps" if done else "Starting JAX and the first step…"
    bar = dmc.Progress(value=100 * len(done) / total, size="sm", **{"aria-label": "Progress"})
    return [figure_pair("Compilations so far", counts), bar, waiting(status)]
