"""Tables of what runs measured, and the details of one compilation or fallback."""

import statistics
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field

from dash import html
from dash.development.base_component import Component
from rich.filesize import decimal

from ....graph.wording import counted, format_seconds
from ....runtime.events import Action
from ....runtime.results import Cause, Change, Compilation, RunResult, StepResult
from ...widgets.elements import (
    LISTED,
    Child,
    Children,
    code,
    code_block,
    facts,
    hint,
    left_out,
    table,
)

_MAX_HLO = 200_000

_CAUSES = {
    "first": "It was the cluster's first call.",
    "shape": "A shape differed from the previous call's.",
    "value": "A value that must be constant differed from the previous call's.",
    "dtype": "An element type differed from the previous call's.",
}
_WITHOUT_XLA: Mapping[Action, str] = {
    "fallback": "the lazy policy compiles a signature only when it comes a second time.",
    "megamorphic": "the cluster had compiled so often that TensorFlow gave up on it.",
}


def _padding(run: RunResult) -> str | None:
    shares = [step.padding_share for step in run.steps if step.padding_share is not None]
    return f"{statistics.fmean(shares):.0%}" if shares else None


def _totals(run: RunResult) -> dict[str, str | None]:
    times = {**run.times, "In all": run.total_s}
    return {
        **{title: format_seconds(seconds) for title, seconds in times.items()},
        "Calls without XLA": f"{run.fallbacks:,}" if run.fallbacks else None,
        "Work on padding, mean": _padding(run),
    }


def totals(measured: Mapping[str, RunResult]) -> Component:
    """A column for each run. A row that applies to none of them is left out."""
    columns = list(map(_totals, measured.values()))
    rows = ((title, [column[title] for column in columns]) for title in columns[0])
    shown = [[title, *(cell or "–" for cell in cells)] for title, cells in rows if any(cells)]
    return table(["", *measured] if len(measured) > 1 else [], shown)


@dataclass(frozen=True)
class ListedCompilation:
    """A compilation, or the calls of one cluster in one step that went without one."""

    label: str
    step: int
    cause: Cause
    compilation: Compilation | None = None
    actions: Mapping[Action, int] = field(default_factory=dict)


def list_compilations(measured: Mapping[str, RunResult]) -> list[ListedCompilation]:
    return [
        item
        for label, run in measured.items()
        for number, step in enumerate(run.steps)
        for item in _of_step(label, number, step)
    ]


def _of_step(label: str, number: int, step: StepResult) -> Iterator[ListedCompilation]:
    yield from (ListedCompilation(label, number, item.cause, item) for item in step.compiled)
    first_misses = {cause.cluster: cause for cause in reversed(step.missed)}
    for name, calls in step.clusters.items():
        if name in first_misses:
            yield ListedCompilation(label, number, first_misses[name], None, calls.actions)


def find_compilation(
    compiled: Sequence[ListedCompilation], label: str, step: int, cluster: str
) -> int | None:
    """What a mark of the timeline stands for. None for a hit, which missed nothing."""
    places = [(item.label, item.step, item.cause.cluster) for item in compiled]
    return places.index((label, step, cluster)) if (label, step, cluster) in places else None


def compilation_details(compiled: Sequence[ListedCompilation], index: int) -> list[Child]:
    item = compiled[index]
    cause = item.cause
    run = f", {item.label} the rewrites" if compiled[0].label != compiled[-1].label else ""
    return [
        html.P(html.Strong(f"{cause.cluster} in step {item.step}{run}")),
        *(
            html.P(f"{counted(item.actions[action], 'call')} ran without XLA: {why}")
            for action, why in _WITHOUT_XLA.items()
            if item.actions.get(action)
        ),
        hint(f"{index + 1:,} of {len(compiled):,}. {_CAUSES[cause.kind]}"),
        *map(_change, cause.changes[:LISTED]),
        left_out(len(cause.changes)),
        *(_cost_and_code(item.compilation) if item.compilation else ()),
    ]


def _cost_and_code(compilation: Compilation) -> list[Child]:
    rows: list[tuple[Children, Children]] = [
        ("XLA", format_seconds(compilation.xla_s)),
        ("Passes and tracing", format_seconds(compilation.seconds - compilation.xla_s)),
    ]
    if compilation.flops is not None:
        rows.append(("FLOPs", f"{compilation.flops:,.0f}"))
    if compilation.memory_bytes is not None:
        rows.append(("Memory", decimal(compilation.memory_bytes)))
    return [
        facts(rows),
        html.H4("Signature"),
        code_block("\n".join(compilation.signature) or "(no arguments)"),
        _hlo(compilation.hlo) if compilation.hlo else None,
    ]


def _change(change: Change) -> Component:
    rows: list[tuple[Children, Children]] = [
        (change.kind.capitalize(), code(change.tensor)),
        ("Changed", [code(change.before), " → ", code(change.after)]),
        ("Needed by", [code(change.consumer), f" as {change.operand}" if change.operand else ""]),
    ]
    if change.inputs:
        rows.append(("Because of", code(", ".join(change.inputs))))
    return html.Div(facts(rows), className="card")


def _hlo(text: str) -> Component:
    cut = hint(f"These are the first {_MAX_HLO:,} characters.") if len(text) > _MAX_HLO else None
    return html.Details([html.Summary("HLO"), code_block(text[:_MAX_HLO]), cut])
