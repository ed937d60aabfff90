"""The findings and the headline for a workload that has been predicted."""

from collections import Counter, defaultdict
from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import TypeAlias

from ...graph import Graph
from ...graph.wording import counted, joined, listed
from ...runtime.results import Cause, Change, RunResult
from . import advice
from .findings import Advice, Finding, FindingKind
from .remedies import Remedies, needs

_Reason: TypeAlias = tuple[FindingKind, object]
"""How a signature changed, and the inputs, or else the node, behind that."""


@dataclass
class _Tally:
    """What one reason did to one cluster."""

    example: Change
    inputs: dict[str, None] = field(default_factory=dict)
    counts: Counter[str] = field(default_factory=Counter)


def recompile_findings(result: RunResult, graph: Graph, remedies: Remedies) -> list[Finding]:
    """The worst first. Inputs that vary together are one finding."""
    tallies: dict[_Reason, dict[str, _Tally]] = defaultdict(dict)
    effects: dict[str, Sequence[Cause]] = {
        "compilations": [item.cause for step in result.steps for item in step.compiled],
        "fallbacks": [cause for step in result.steps for cause in step.missed],
        "traces": result.retraces,
    }
    for effect, causes in effects.items():
        for cause in causes:
            changed: dict[_Reason, list[Change]] = defaultdict(list)
            for change in cause.changes:
                changed[_reason(change, graph, remedies)].append(change)
            for reason, changes in changed.items():
                cluster = cause.cluster or next(iter(tallies[reason]), "")
                tally = tallies[reason].setdefault(cluster, _Tally(changes[0]))
                tally.inputs |= dict.fromkeys(name for c in changes for name in c.inputs)
                tally.counts[effect] += 1
    findings = []
    for (kind, _), clusters in tallies.items():
        advised: dict[tuple[str, ...], Advice] = {}  # Trying it once is enough for all clusters.
        for cluster, tally in clusters.items():
            findings.append(_finding(kind, cluster, tally, graph, remedies, advised))
    return sorted(findings, key=lambda f: -((f.compilations or 0) + f.fallbacks + f.traces))


def _reason(change: Change, graph: Graph, remedies: Remedies) -> _Reason:
    kind = _kind(change, graph)
    if kind == "shape" and change.inputs:
        return kind, frozenset(map(remedies.axes.family, change.inputs))
    return kind, change.inputs or change.path[:1]


def _kind(change: Change, graph: Graph) -> FindingKind:
    """A value that was read off a shape is cured as that shape is."""
    if change.kind in ("python", "dtype"):
        return "dtype" if change.kind == "dtype" else "retrace"
    if change.data_dependent:
        return "data"
    is_size = any(graph[name].is_metadata for name in change.path if name in graph)
    return "value" if change.kind == "value" and not is_size else "shape"


def _finding(
    kind: FindingKind,
    cluster: str,
    tally: _Tally,
    graph: Graph,
    remedies: Remedies,
    advised: dict[tuple[str, ...], Advice],
) -> Finding:
    change, inputs, counts = tally.example, tuple(tally.inputs), tally.counts
    consumer = remedies.original(change.consumer, graph) if change.consumer else None
    origin = change.path[0] if change.path else change.tensor
    who = listed(inputs)
    if change.movers or not who:
        inner = f"'{next(iter(change.movers), origin)}', which changes inside the graph,"
        who = f"{who}, with {inner}" if who else inner
    effects = {
        "compilations": f"{cluster} recompile {counted(counts['compilations'], 'time')}",
        "fallbacks": f"{counted(counts['fallbacks'], 'call')} of {cluster} run without XLA",
        "traces": f"TensorFlow trace the function {counted(counts['traces'], 'more time')}",
    }
    one_shape = "XLA compiles" if counts["compilations"] or counts["fallbacks"] else "a trace is"
    subject, why = {
        "value": (f"The value of {who}", needs(consumer, change.consumer, change.operand)),
        "shape": (f"A shape that follows from {who}", f"{one_shape} for one shape at a time"),
        "data": (f"The data in {who}", "it decides how large a tensor is"),
        "dtype": (f"The type of {who}", "a trace is for one type"),
        "retrace": (f"The Python value of {who}", "each value is traced into a graph of its own"),
    }[kind]
    message = (
        f"{subject} makes {joined([text for name, text in effects.items() if counts[name]])}: "
        f"{why}. For example, {change.tensor} went from {change.before} to {change.after}."
    )
    if kind != "shape" or inputs not in advised:
        advised[inputs] = remedies.pick(kind, inputs, origin, consumer)
    remedy = advised[inputs]
    is_retraced = kind == "shape" and counts["traces"] >= max(counts["compilations"], 1)
    if is_retraced and not remedy.text.startswith(advice.STABILIZE):
        is_compiled = counts["compilations"] or counts["fallbacks"]
        rest = f" That does not stop recompiling. {remedy.text}" if is_compiled else ""
        remedy = Advice(advice.ONE_SIGNATURE + rest, remedy.code if is_compiled else "")
    return Finding(
        kind,
        message,
        inputs,
        change.consumer,
        change.path,
        remedy,
        cluster or None,
        counts["compilations"],
        counts["fallbacks"],
        traces=counts["traces"],
    )


def headline(result: RunResult, traces: int | None) -> str:
    total = f"{counted(result.compilations, 'compilation')} in {counted(len(result.steps), 'step')}"
    repeats = sum(item.cause.kind != "first" for step in result.steps for item in step.compiled)
    retraced = f" The function is traced {traces:,} times." if traces and result.retraces else ""
    if result.fallbacks:
        calls = counted(result.fallbacks, "call")
        return f"{total}, and {calls} that silently run without XLA.{retraced}"
    if repeats:
        return f"{total}; {counted(repeats, 'recompilation')} among them.{retraced}"
    if not result.compilations:
        return f"Nothing that runs is clustered, so nothing is compiled.{retraced}"
    hedge = ", if jitscope's assumptions hold" if result.assumptions else ""
    return f"{total}. Nothing recompiles{hedge}.{retraced}"
