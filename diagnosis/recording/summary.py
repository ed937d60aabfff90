"""Sums a recording up. An all-clear is given only for a whole run that was seen whole."""

import shlex
import signal
from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from typing import Any, NamedTuple

from ...formats.recording import Occurrence, Recording
from ...graph.node import SourceLine
from ...graph.wording import counted, format_seconds
from ..verdict.findings import Verdict
from .blame import Explained, explain_each
from .findings import ProgramFinding, find_causes

EAGER_OPS = "JAX's ops, one by one"


class FunctionTotals(NamedTuple):
    name: str
    source: SourceLine | None
    traces: int
    compilations: int
    fallbacks: int
    seconds: float
    """Compiling and tracing."""


@dataclass(frozen=True, kw_only=True)
class ProgramVerdict(Verdict):
    """The verdict on a live program. Its counts are measured, not predicted."""

    findings: tuple[ProgramFinding, ...]
    """The causes of recompilations, by seconds lost."""
    other_findings: tuple[ProgramFinding, ...]
    """The causes of retracing or of fallbacks alone."""
    compilations: int
    recompilations: int
    traces: int
    compile_s: float
    trace_s: float
    run_s: float
    status: int | None
    is_complete: bool
    """Whether no compilation can have been missed, as far as jitscope can tell."""
    functions: tuple[FunctionTotals, ...]
    explained: Sequence[Explained] = field(repr=False, compare=False)

    @property
    def all_findings(self) -> list[ProgramFinding]:
        return sorted(self.findings + self.other_findings, key=lambda finding: -finding.seconds)

    def as_json(self) -> dict[str, Any]:
        answer = super().as_json() | {
            "other_findings": [finding.as_json() for finding in self.other_findings],
            "functions": [
                row._asdict() | {"source": row.source and row.source._asdict()}
                for row in self.functions
            ],
        }
        return {key: value for key, value in answer.items() if key != "explained"}


def explain_recording(recording: Recording) -> ProgramVerdict:
    explained = explain_each(recording)
    found = find_causes(recording, explained)
    compiled, traces = recording.of("compilation"), recording.of("trace")
    repeats = sum(e.occurrence.event == "compilation" and e.reason != "first" for e in explained)
    fallbacks = sum(item.calls for item in recording.of("fallback"))
    is_complete = bool(recording.frameworks) and not any(s.counts for s in recording.blind_spots)
    sentences = [_ending(recording), _outcome(recording, repeats, fallbacks, found)]
    return ProgramVerdict(
        " ".join(filter(None, sentences)),
        findings=tuple(finding for finding in found if finding.compilations),
        other_findings=tuple(finding for finding in found if not finding.compilations),
        compilations=len(compiled),
        fallbacks=fallbacks,
        warnings=tuple(_warnings(recording, explained)),
        recompilations=repeats,
        traces=len(traces),
        compile_s=sum(item.seconds for item in compiled),
        trace_s=_trace_seconds(recording),
        run_s=recording.seconds,
        status=recording.header.status,
        is_complete=is_complete,
        functions=_totals(recording.occurrences),
        explained=explained,
    )


def _ending(recording: Recording) -> str:
    """How the run ended, unless that was well."""
    header = recording.header
    if recording.is_running:
        return "The program is still running."
    if header.ended is None:
        return "The recording was cut off before the program's end."
    if not header.status:
        return ""
    if not header.command:
        return "The block raised an exception."
    if header.status > 0:
        return f"{shlex.quote(header.command[0])} failed with status {header.status}."
    names = {number.value: number.name for number in signal.Signals}
    return f"The program was ended by {names.get(-header.status, 'a signal')}."


def _outcome(
    recording: Recording, repeats: int, fallbacks: int, findings: Sequence[ProgramFinding]
) -> str:
    compiled = recording.of("compilation")
    is_blind = any(spot.counts for spot in recording.blind_spots)
    if not recording.processes:
        return (
            "No Python that jitscope can watch was started: it needs 3.9 or later, without -I, -E "
            "or -S, and with PYTHONPATH handed on."
        )
    if not recording.frameworks:
        return "Neither TensorFlow nor JAX was imported, so there was nothing to see."
    if not compiled and is_blind:
        return "The compilations could not be seen, so there is no count."
    if not compiled:
        return f"XLA was not used: {counted(len(recording.of('trace')), 'trace')}, no compilation."
    busy, seconds = _covered(compiled), sum(item.seconds for item in compiled)
    text = (
        f"{'At least ' * is_blind}{counted(len(compiled), 'compilation')} took "
        f"{format_seconds(seconds)}, {busy / max(recording.seconds, busy, 1e-9):.0%} of the "
        f"{format_seconds(recording.seconds)} run."
    )
    if repeats:
        text += f" That includes {counted(repeats, 'recompilation')}."
    if fallbacks:
        text += f" {counted(fallbacks, 'call')} silently ran without XLA."
    if not (repeats or fallbacks or is_blind):
        is_whole = not _ending(recording) and not recording.blind_spots and not findings
        text += " Nothing recompiled." if is_whole else " None of those is a recompilation."
    if findings and (tracing := _trace_seconds(recording)):
        text += f" Tracing added {format_seconds(tracing)}."  # A finding's time has both.
    return text


def _trace_seconds(recording: Recording) -> float:
    return sum(item.seconds for item in recording.of("trace") if not item.is_nested)


def _covered(items: Sequence[Occurrence]) -> float:
    """The time during which any of them was under way, in any thread or process."""
    total = reached = 0.0
    for item in items:
        total += max(0.0, item.time + item.seconds - max(reached, item.time))
        reached = max(reached, item.time + item.seconds)
    return total


def _warnings(recording: Recording, explained: Sequence[Explained]) -> Iterator[str]:
    yield from (spot.text for spot in recording.blind_spots)
    if not recording.header.command:
        yield "What was compiled before the block, or by a Python that it started, is not seen."
    if recording.dumps:
        yield "The times include XLA's writing of its passes."
    if cached := sum(item.from_disk for item in recording.occurrences):
        yield f"JAX's cache on disk supplied {counted(cached, 'compilation')}, in little time."
    for name in dict.fromkeys(i.function.name for i in recording.occurrences if i.is_megamorphic):
        yield f"TensorFlow gave up compiling part of {name}, because it recompiled too often."
    for name in dict.fromkeys(e.occurrence.function.name for e in explained if e.reason == "?"):
        yield (
            f"{name} missed the cache for a reason that its arguments do not show, such as a "
            "variable that changes, a setting, or another device."
        )


def title_of(item: Occurrence) -> str:
    return EAGER_OPS if item.function.is_eager else item.function.name


def _totals(items: Sequence[Occurrence]) -> tuple[FunctionTotals, ...]:
    """Without the functions that were only traced into others, or for a library's own ends."""
    groups: dict[tuple[str, SourceLine | None], list[Occurrence]] = defaultdict(list)
    for item in items:
        groups[title_of(item), item.function.defined].append(item)
    rows = []
    for (name, defined), own in groups.items():
        is_users = own[0].function.is_users
        if any(item.event != "trace" or (is_users and not item.is_nested) for item in own):
            events = ("trace", "compilation", "fallback")
            traced, compiled, fell = (sum(i.calls for i in own if i.event == e) for e in events)
            source = defined if is_users else None if name == EAGER_OPS else own[0].place
            seconds = sum(item.seconds for item in own if not item.is_nested)
            rows.append(FunctionTotals(name, source, traced, compiled, fell, seconds))
    return tuple(sorted(rows, key=lambda row: -row.seconds))
