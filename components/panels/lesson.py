"""Plays the open demo's lesson, in a row under the picture."""

import dash_mantine_components as dmc
from dash import ALL, Dash, Input, Output, State, ctx, html
from dash.development.base_component import Component
from dash.exceptions import PreventUpdate

from ...formats.demos.lessons import LessonStep
from ...formats.model import DEMO_PREFIX
from ...runtime.results import RunResult
from ..documents.lessons import plan_for, rehearsal, step_of
from ..jobs.runs import AFTER, measure, runs
from ..jobs.tickets import Ticket, tickets
from ..widgets.elements import (
    Child,
    Children,
    error_notice,
    notice,
    on_key,
    prose,
    sets_view,
    waiting,
)
from ..widgets.jobs import JOBS_CHANGED, adopt, announce_change, queued, ticket_of
from ..widgets.panel import Panel, Place
from ..widgets.polling import Poll
from ..widgets.showing import TabContext, ViewData, on_showing, view_on
from ..widgets.view_state import patch_view, whole_view

_KIND = "Question"
_POLL = Poll("lesson-poll")


def layout() -> Component:
    return html.Div([html.Div(id="lesson"), _POLL.timer()])


def lesson_card(showing: TabContext) -> Child:
    model, number = showing.document.model, showing.view.lesson
    if not (model.demo and model.lesson):
        return None
    step, title = _current_step(showing), model.demo.title
    if step is None or number is None:
        start = [html.Strong(title), _go_to(0, "Start the lesson", ".", primary=True)]
        return html.Article([html.Footer(start), html.Div(id="lesson-answer")], className="lesson")
    is_last = number == len(model.lesson) - 1
    controls = [
        html.Span(f"{title}: {number + 1} of {len(model.lesson)}", className="hint"),
        _go_to(number - 1, "Back", ",") if number else None,
        None if is_last else _go_to(number + 1, "Next", ".", primary=True),
        html.Button("Finish" if is_last else "Close", className="button", **sets_view(lesson=None)),
    ]
    question = _question(step) if step.question else None
    parts = [html.P(prose(step.text)), html.Div([question, html.Div(id="lesson-answer")])]
    return html.Article([*parts, html.Footer(controls)], className="lesson")


def _go_to(number: int, label: str, key: str, primary: bool = False) -> Component:
    css = "button primary" if primary else "button"
    meaning = f"{'Next' if primary else 'Previous'} step of the lesson"
    return html.Button(label, id={"lesson-step": number}, className=css, **on_key(key, meaning))


def _question(step: LessonStep) -> Component:
    guess = dmc.NumberInput(
        id="lesson-guess", placeholder="Your guess", min=0, size="xs", w=110, allowDecimal=False,
        **{"aria-label": "Your guess"},
    )  # fmt: skip
    run = html.Button("Run it", id="lesson-run", className="button")
    return html.Div([html.Strong(prose(step.question)), guess, run], className="lesson-question")


def answer(step: LessonStep, result: RunResult, guess: object) -> Component:
    figures = {
        "compilations": result.compilations,
        "fallbacks": result.fallbacks,
        "steps": len(result.steps),
    }
    is_right = guess == result.compilations
    lead = "Right. " if is_right else f"You said {guess}. " if isinstance(guess, int) else ""
    said = step.answer_with(figures) or f"{result.compilations:,}."
    return notice("good" if is_right else "note", html.P([html.Strong(lead), *prose(said)]))


def _outcome(step: LessonStep, ticket: Ticket | None) -> Children:
    if ticket is None or ticket.detail["step"] != step:
        return None
    state = ticket.job.poll()
    if state.status == "done":
        return answer(step, state.result[AFTER], ticket.detail["guess"])
    if state.finished:
        return error_notice(state.error) if state.error else None
    _POLL.again()
    return queued() if state.status == "queued" else waiting("Running through JAX…")


def _first_fault(showing: TabContext) -> Child:
    """A teacher hears of it on opening the lesson. The gallery's lessons have their tests."""
    if (showing.document.source or "").startswith(DEMO_PREFIX):
        return None
    (task := rehearsal(showing.document)).start()
    if not task.done:
        _POLL.again()
    return error_notice(task.error) if task.error else None


def _current_step(showing: TabContext) -> LessonStep | None:
    steps, number = showing.document.model.lesson, showing.view.lesson
    return steps[number] if number is not None and 0 <= number < len(steps) else None


def register(app: Dash) -> None:
    app.callback(Output("lesson", "children"), *view_on("document", "lesson"))(
        on_showing(lesson_card)
    )

    @app.callback(Input({"lesson-step": ALL}, "n_clicks"), whole_view(), prevent_initial_call=True)
    def go(clicks: list[int | None], data: ViewData) -> None:
        if not any(clicks):
            raise PreventUpdate
        showing = TabContext.of(data)
        _, view = step_of(showing.document, ctx.triggered_id["lesson-step"])
        for ticket in tickets.of(showing.view.owner, _KIND):  # Its answer would give the game away.
            tickets.forget(ticket)
            announce_change()
        patch_view(**vars(view))

    @app.callback(
        Input("lesson-run", "n_clicks"),
        State("lesson-guess", "value"),
        whole_view(),
        prevent_initial_call=True,
    )
    def run(clicks: int | None, guess: object, data: ViewData) -> None:
        showing = TabContext.of(data)
        step, number = _current_step(showing), showing.view.lesson
        if not clicks or step is None or number is None:
            raise PreventUpdate
        document, view = step_of(showing.document, number)
        if document.key != showing.document.key:  # The question is not about what was changed.
            patch_view(**vars(view))
        plans, options = {AFTER: plan_for(document, step)}, runs.options(document.policy)
        job = runs.worker.submit(measure, document.program.wait(), plans, options)
        adopt(TabContext(document, showing.view), _KIND, job, {"step": step, "guess": guess})

    @app.callback(Output("lesson-answer", "children"), JOBS_CHANGED, _POLL.ticks, whole_view())
    @on_showing
    def show_answer(showing: TabContext) -> Children:
        step = _current_step(showing)
        return _outcome(step, ticket_of(showing, _KIND)) if step else _first_fault(showing)


PANEL = Panel("Lesson", Place.UNDER_CANVAS, layout, register)
