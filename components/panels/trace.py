"""Steps through one execution: which node fires, in which frame and iteration, on what."""

from collections.abc import Sequence

from dash import Dash, Input, Output, html
from dash.development.base_component import Component

from ...runtime import Firing, Trace
from ..documents.firings import trace_of
from ..widgets.elements import (
    Child,
    Children,
    code,
    empty_state,
    error_notice,
    facts,
    hint,
    moves,
    on_key,
    section,
    sets_view,
    waiting,
)
from ..widgets.panel import Panel, Place, can_run
from ..widgets.polling import Poll
from ..widgets.showing import TabContext, ViewData, on_showing, view_on
from ..widgets.view_state import patch_view, whole_view

_POLL = Poll("trace-poll")
_PATIENCE_S = 0.5
_BEFORE, _AFTER = 4, 9
"""How many firings are listed around the present one."""


def layout() -> Component:
    invitation = empty_state(
        "Watch it run",
        "Step through one uncompiled execution of the chosen step: which node fires in which "
        "iteration, which tensors are dead, and the small values on the edges.",
        html.Button("Start", id="trace-start", className="button primary"),
    )
    return html.Div(
        [html.Div(invitation, id="trace-invitation"), html.Div(id="trace"), _POLL.timer()]
    )


def trace_view(trace: Trace, number: int) -> list[Child]:
    firings = trace.firings
    number = min(number, len(firings) - 1)
    now = firings[number]
    numbers = range(len(firings))
    buttons = [
        _move("Back", "u", number, numbers, backwards=True),
        _move("Next", "i", number, numbers),
        _move("Next iteration", "I", number, iteration_starts(firings)),
    ]
    stop = html.Button("Stop", className="button", **sets_view(firing=None))
    cut = "" if trace.complete else ". The step went on, but only these were kept"
    nearby = range(max(number - _BEFORE, 0), min(number + _AFTER + 1, len(firings)))
    rows = [_row(firings, n, n == number) for n in nearby]
    return [
        html.Div([*buttons, stop], className="actions"),
        hint(f"Firing {number + 1:,} of {len(firings):,}{cut}."),
        facts(_facts(now)),
        section("In order", html.Div(rows, className="firings")),
    ]


def iteration_starts(firings: Sequence[Firing]) -> list[int]:
    firsts = {firing.frames: number for number, firing in reversed(list(enumerate(firings)))}
    return sorted(number for frames, number in firsts.items() if frames)


def _move(
    label: str, key: str, now: int, stops: Sequence[int], backwards: bool = False
) -> Component:
    does = moves("firing", stops, backwards) | on_key(key, f"Trace: {label.lower()}")
    is_last = not any(stop < now if backwards else stop > now for stop in stops)
    does["aria-disabled"] = str(is_last).lower()
    return html.Button(label, className="button", **does)


def _facts(firing: Firing) -> list[tuple[Children, Children]]:
    rows: list[tuple[Children, Children]] = [(firing.op, code(firing.node))]
    rows += [("In function", code(firing.function))] if firing.function else []
    rows += [(f"Iteration {count}", ["of ", code(name)]) for name, count in firing.frames]
    if firing.dead:
        return [*rows, ("Dead", "An input is dead, so it computes nothing.")]
    outputs = enumerate(firing.outputs)
    return rows + [(f"Output {port}", code(shown) if shown else "dead") for port, shown in outputs]


def _row(firings: Sequence[Firing], number: int, is_present: bool) -> Component:
    firing = firings[number]
    values = "dead" if firing.dead else ", ".join(shown or "dead" for shown in firing.outputs)
    iterations = ".".join(str(count) for _, count in firing.frames)
    cells = [html.Span(iterations), html.Span(firing.node), html.Span(values)]
    css = " ".join(["firing", *["present"] * is_present, *["dead"] * firing.dead])
    return html.Button(cells, className=css, **sets_view(firing=number))


def register(app: Dash) -> None:
    @app.callback(Input("trace-start", "n_clicks"), whole_view(), prevent_initial_call=True)
    def start(_: int, data: ViewData) -> None:
        showing = TabContext.of(data)
        if trace_of(showing.document, showing.view.step).wait().firings:
            patch_view(stage=0, overlay="", selected=None, firing=0)

    @app.callback(
        Output("trace", "children"),
        Output("trace-invitation", "hidden"),
        _POLL.ticks,
        *view_on("firing"),
    )
    @on_showing
    def show(showing: TabContext) -> tuple[Children, bool]:
        if showing.view.firing is None:
            return None, False
        task = trace_of(showing.document, showing.view.step)
        task.settle(_PATIENCE_S)
        if task.value:
            return trace_view(task.value, showing.view.firing), True
        if task.error:
            return error_notice(task.error), False
        _POLL.again()
        return waiting("Running the step…"), True


PANEL = Panel("Trace", Place.TAB, layout, register, applies=can_run)
