"""Tables of what runs measured, and the details of one compilation."""

import statistics
from collections.abc import Mapping, Sequence
from dataclasses import dataclass

from dash import html
from dash.development.base_component import Component
from rich.filesize import decimal

from ....graph.wording import format_seconds
from ....runtime.results import Cause, Change, Compilation, RunResult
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
    label: str
    step: int
    compilation: Compilation

    @property
    def cause(self) -> Cause:
        return self.compilation.cause


def list_compilations(measured: Mapping[str, RunResult]) -> list[ListedCompilation]:
    return [
        ListedCompilation(label, number, compilation)
        for label, run in measured.items()
        for number, step in enumerate(run.steps)
        for compilation in step.compiled
    ]


def compilation_details(compiled: Sequence[ListedCompilation], index: int) -> list[Child]:
    item = compiled[index]
    compilation, cause = item.compilation, item.cause
    run = f", {item.label} the rewrites" if compiled[0].label != compiled[-1].label else ""
    rows: list[tuple[Children, Children]] = [
        ("XLA", format_seconds(compilation.xla_s)),
        ("Passes and tracing", format_seconds(compilation.seconds - compilation.xla_s)),
    ]
    if compilation.flops is not None:
        rows.append(("FLOPs", f"{compilation.flops:,.0f}"))
    if compilation.memory_bytes is not None:
        rows.append(("Memory", decimal(compilation.memory_bytes)))
    return [
        html.P(html.Strong(f"{cause.cluster} in step {item.step}{run}")),
        hint(f"{index + 1:,} of {len(compiled):,}. {_CAUSES[cause.kind]}"),
        *map(_change, cause.changes[:LISTED]),
        left_out(len(cause.changes)),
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
