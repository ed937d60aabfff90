"""Plays the open demo's lesson, on a card under the picture."""

import dataclasses
from typing import Any

import dash_mantine_components as dmc
from dash import ALL, Dash, Input, Output, State, ctx, dcc, html
from dash.development.base_component import Component
from dash.exceptions import PreventUpdate

from ...formats.demos.lessons import LessonStep
from ...runtime.results import RunResult
from ...runtime.worker.parent import JobState
from ..documents.document import documents
from ..documents.lessons import document_for, plan_for, view_for
from ..jobs.runs import AFTER, measure, runs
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
from ..widgets.panel import Panel, Place
from ..widgets.polling import Poll
from ..widgets.showing import TabContext, ViewData, on_showing, view_on
from ..widgets.view_state import patch_view, whole_view

_POLL = Poll("lesson-poll")


def layout() -> Component:
    stores = [dcc.Store("lesson-start", "session"), dcc.Store("lesson-job")]
    return html.Div([html.Div(id="lesson"), *stores, _POLL.timer()], className="lesson-place")


def lesson_card(showing: TabContext) -> Child:
    steps, number = showing.document.model.lesson, showing.view.lesson
    if not steps:
        return None
    if number is None or not 0 <= number < len(steps):
        return _go_to(0, "Start the lesson", ".", primary=True)
    step, is_last = steps[number], number == len(steps) - 1
    end = html.Button(
        "Finish" if is_last else "Close", className="button", **sets_view(lesson=None)
    )
    controls = [
        html.Span(f"{number + 1} of {len(steps)}", className="hint"),
        _go_to(number - 1, "Back", ",") if number else None,
        None if is_last else _go_to(number + 1, "Next", ".", primary=True),
        end,
    ]
    parts = [html.P(prose(step.text)), _question(step) if step.question else None]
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
    asked = html.Div([html.Strong(prose(step.question)), guess, run], className="lesson-question")
    return html.Div([asked, html.Div(id="lesson-answer")])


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


def _outcome(step: LessonStep, state: JobState, guess: object) -> Children:
    if state.status == "done":
        return answer(step, state.result[AFTER], guess)
    return error_notice(state.error) if state.error else waiting("Running through JAX…")


def _current_step(showing: TabContext) -> LessonStep:
    if showing.view.lesson is None:
        raise PreventUpdate
    return showing.document.model.lesson[showing.view.lesson]


def register(app: Dash) -> None:
    app.callback(Output("lesson", "children"), *view_on("document", "lesson"))(
        on_showing(lesson_card)
    )

    @app.callback(
        Output("lesson-start", "data"),
        Input({"lesson-step": ALL}, "n_clicks"),
        State("lesson-start", "data"),
        whole_view(),
        prevent_initial_call=True,
    )
    def go(clicks: list[int | None], start_key: str | None, data: ViewData) -> str:
        if not any(clicks):
            raise PreventUpdate
        showing, number = TabContext.of(data), ctx.triggered_id["lesson-step"]
        is_under_way = start_key and showing.view.lesson is not None
        start = documents.get(start_key) if start_key and is_under_way else showing.document
        step = start.model.lesson[number]
        view = view_for(document_for(start, step), step)
        patch_view(**dataclasses.asdict(view.replace(lesson=number)))
        return start.key

    @app.callback(
        Output("lesson-job", "data"),
        Input("lesson-run", "n_clicks"),
        whole_view(),
        prevent_initial_call=True,
    )
    def run(clicks: int | None, data: ViewData) -> dict[str, Any]:
        if not clicks:
            raise PreventUpdate
        showing = TabContext.of(data)
        document, step = showing.document, _current_step(showing)
        plans, options = {AFTER: plan_for(document, step)}, runs.options(document.policy)
        key = runs.start(measure, document.program.wait(), plans, options)
        return {"key": key, "for": [document.key, showing.view.lesson]}

    @app.callback(
        Output("lesson-answer", "children"),
        Input("lesson-job", "data"),
        _POLL.ticks,
        State("lesson-guess", "value"),
        whole_view(),
        prevent_initial_call=True,
    )
    def show_answer(job: dict[str, Any] | None, _: int, guess: object, data: ViewData) -> Children:
        showing = TabContext.of(data)
        if not job or job["for"] != [showing.document.key, showing.view.lesson]:
            raise PreventUpdate
        state = runs.job(job["key"]).poll()
        if not state.finished:
            _POLL.again()
        return _outcome(_current_step(showing), state, guess)


PANEL = Panel("Lesson", Place.OVER_CANVAS, layout, register)
