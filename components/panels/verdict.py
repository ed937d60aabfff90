"""What recompiles and why, in plain words, with advice."""

from collections.abc import Sequence

from dash import Dash, Input, Output, html
from dash.development.base_component import Component

from ...diagnosis import Finding, Verdict
from ...diagnosis.dumps import DumpFinding, DumpVerdict
from ...diagnosis.verdict.findings import KIND_TITLES, OBSTACLES
from ...diagnosis.verdict.gains import Gain
from ...graph.validation import Problem
from ...graph.wording import counted, route
from ...passes import Kind
from ..documents.background import CancelledError
from ..documents.document import Document
from ..documents.outline import locate
from ..documents.registry import documents
from ..widgets.elements import (
    LISTED,
    Child,
    code_block,
    empty_state,
    error_notice,
    facts,
    figure_pair,
    hint,
    left_out,
    notice,
    presses,
    prose,
    section,
    sets_view,
    waiting,
)
from ..widgets.panel import Panel, Place
from ..widgets.polling import Poll
from ..widgets.showing import TabContext, on_showing, view_on
from ..widgets.source import source_view
from ..widgets.view_state import whole_view

_POLL = Poll("verdict-poll")
_PATIENCE_S = 0.3


def layout() -> Component:
    nothing_open = empty_state(
        "Why does it recompile?",
        "Open a TensorFlow graph to see which input makes XLA compile it again and again.",
        html.Button("Open a graph", className="button primary", **presses("open")),
    )
    controls = [html.Button(id=f"verdict-{name}", hidden=True) for name in ("cancel", "restart")]
    return html.Div([html.Div(nothing_open, id="verdict"), *controls, _POLL.timer()])


def verdict_view(document: Document) -> list[Child]:
    """The panel's content, as far as it is known by now."""
    task, program = document.verdict, document.program.value
    if document.model.is_hlo and not document.model.dump:
        way_on = "For its passes and its recompilations, open the folder that XLA dumped."
        top: list[Child] = [empty_state("One module of XLA's", way_on)]
    elif isinstance(task.value, DumpVerdict):
        top = _dump_verdict(document, task.value)
    elif task.value:
        top = _verdict(document, task.value)
    elif isinstance(task.error, CancelledError):
        again = html.Button("Start again", className="button", **presses("verdict-restart"))
        top = [notice("note", html.P("Cancelled. The passes that had ended are kept.")), again]
    elif task.error:
        top = [error_notice(task.error), _workload_button("Edit the workload")]
    else:
        cancel = html.Button("Cancel", className="button", **presses("verdict-cancel"))
        top = [waiting(_progress(document)), cancel]
    own = (stage for stage in document.stages() if stage.kind is not Kind.XLA)
    warnings = [warning for stage in own for warning in stage.result.warnings]
    warnings += task.value.warnings if task.value else ()
    return [
        *top,
        _problems(document.problems.value or ()),
        _sentences("Warnings", "warning", list(dict.fromkeys(warnings))),
        _sentences("Notes", "note", program.notes if program else document.model.notes),
    ]


def _progress(document: Document) -> str:
    plan, ended = document.plan.value, len(document.stages()) - 1
    if plan is None or ended >= len(plan.names):
        return "Working out what recompiles…"
    return f"Running {plan.names[ended]}, pass {ended + 1} of {len(plan.names)}…"


def _verdict(document: Document, verdict: Verdict) -> list[Child]:
    gain = Gain.between(document.verdict_before_rewrites.value, verdict)
    cured = gain.cured if gain else ()
    return [
        _gain(gain) if gain else None,
        html.H2(verdict.headline, className="headline"),
        _next_steps(document, verdict),
        *(finding_card(document, finding) for finding in verdict.findings[:LISTED]),
        left_out(len(verdict.findings)),
        section(
            "Cured by the rewrites",
            *(finding_card(document, f, cured=True) for f in cured[:LISTED]),
        )
        if cured
        else None,
    ]


def _dump_verdict(document: Document, verdict: DumpVerdict) -> list[Child]:
    def links(modules: Sequence[str]) -> list[Child]:
        opens = ((m, sets_view(document=document.key_of_module(m))) for m in modules[:LISTED])
        buttons = (html.Button(m, className="node-link", **attrs) for m, attrs in opens)
        return [html.Div(list(buttons), className="links"), left_out(len(modules))]

    def card(finding: DumpFinding) -> Component:
        kind = html.Span(KIND_TITLES[finding.kind], className="kind")
        source = source_view(finding.source, document.model)
        parts = [
            html.Div([kind, html.P(prose(finding.message))]),
            html.Div([source, html.P(prose(finding.advice.text)), *links(finding.modules)]),
        ]
        return html.Article(parts, className=f"finding finding-{finding.kind}")

    functions = list(verdict.functions.items())
    rows = facts((name, links(modules)) for name, modules in functions[:LISTED])
    return [
        html.H2(verdict.headline, className="headline"),
        *map(card, verdict.findings[:LISTED]),
        left_out(len(verdict.findings)),
        section("Modules, by function", rows, left_out(len(functions))),
    ]


def _gain(gain: Gain) -> Component:
    counts = {when: f"{count:,}" for when, count in gain.compilations.items()}
    return figure_pair("Compilations, predicted", counts)


def _next_steps(document: Document, verdict: Verdict) -> Child:
    if not document.program.wait().workload:
        why = hint("With a workload, jitscope can count the compilations and run the graph.")
        return html.Div([why, _workload_button("Add a workload")])
    if verdict.compilations is None:
        return None
    buttons = [html.Button("Measure it", className="button", **presses("run"))]
    if any(finding.kind != "tiny-calls" for finding in verdict.findings):
        buttons.append(html.Button("Try the fix", className="button", **presses("fix")))
    return html.Div(buttons, className="actions")


def _workload_button(label: str) -> Component:
    return html.Button(label, className="button", **presses("workload"))


def finding_card(document: Document, finding: Finding, cured: bool = False) -> Component:
    path = finding.path or (finding.consumer,)
    stage, functions, nodes = locate(document, path)
    ends = nodes[:1] + nodes[-1:]
    shows_path = sets_view(
        stage=stage, functions=functions, mode="after", focus="path", focus_on=ends, highlight=nodes
    )
    summary = html.Button(
        [
            html.Span(KIND_TITLES[finding.kind], className="kind"),
            html.P(finding.message),
            html.Span(_route(path), className="route"),
        ],
        title="Show just this path",
        **shows_path,
    )
    source = source_view(finding.source, document.model)
    code = code_block(finding.advice.code) if finding.advice.code else None
    advice = html.Div([source, html.P(prose(finding.advice.text)), code])
    kind = "cured" if cured else "obstacle" if finding.kind in OBSTACLES else finding.kind
    return html.Article(
        [summary] if cured else [summary, advice], className=f"finding finding-{kind}"
    )


def _route(path: Sequence[str]) -> str:
    """A long name loses its scopes, and a long path its middle."""
    names = [name if len(name) <= 24 else name.rpartition("/")[2] for name in path]
    return route(names, first=2, last=1)


def _problems(problems: Sequence[Problem]) -> Child:
    if not problems:
        return None
    rows = map(_problem, problems[:LISTED])
    return section(counted(len(problems), "problem"), *rows, left_out(len(problems)))


def _problem(problem: Problem) -> Component:
    functions = [problem.function] if problem.function else []
    shows = sets_view(stage=0, functions=functions, highlight=problem.nodes)
    return html.Button(str(problem.as_error()), className="notice notice-error", **shows)


def _sentences(title: str, tone: str, sentences: Sequence[str]) -> Child:
    notices = [notice(tone, html.P(sentence)) for sentence in sentences[:LISTED]]
    return section(title, *notices, left_out(len(sentences))) if sentences else None


def register(app: Dash) -> None:
    @app.callback(Output("verdict", "children"), _POLL.ticks, *view_on("document"))
    @on_showing
    def show_verdict(showing: TabContext) -> list[Child]:
        document = showing.document
        tasks = (document.problems, document.verdict_before_rewrites)
        for task in tasks:
            task.settle(_PATIENCE_S)
        if not all(task.done for task in tasks):
            _POLL.again()
        return verdict_view(document)

    @app.callback(Input("verdict-cancel", "n_clicks"), whole_view(), prevent_initial_call=True)
    @on_showing
    def cancel(showing: TabContext) -> None:
        showing.move_to(documents.stop(showing.document, showing.view.step))

    @app.callback(Input("verdict-restart", "n_clicks"), whole_view(), prevent_initial_call=True)
    @on_showing
    def restart(showing: TabContext) -> None:
        showing.revise()


PANEL = Panel("Verdict", Place.TAB, layout, register)
