"""`jitscope analyze`."""

from collections import Counter

import click

from ..analysis.frames import infer_frames
from ..analysis.must_be_const import must_be_const
from ..analysis.report import HloAnalysis, analyze
from ..formats import Model, load
from ..graph import Graph
from ..graph.wording import counted
from . import flags
from .terminal import print_json, say, say_remarks, say_some


@click.command()
@flags.request
@flags.as_json
def command(request: flags.Request, as_json: bool) -> None:
    """List a graph's problems, frames and must-be-const nodes, or count HLO's instructions."""
    model = load(request.source)
    graph, analysis = model.graph, analyze(model.graph)
    if as_json:
        print_json(
            analysis.as_json() | {"signatures": list(model.signatures), "notes": model.notes}
        )
        return
    if isinstance(analysis, HloAnalysis):
        _tell_of_hlo(model, analysis)
        return
    sizes = f"{counted(len(graph), 'node')}, {counted(len(graph.functions), 'function')}"
    say(f"{model.name} ({model.format}): {sizes}", bold=True)
    say_remarks(model.notes)
    _section("Signatures", list(model.signatures), always=False)
    _section("Problems", [str(problem.as_error()) for problem in analysis.problems])
    members = Counter(infer_frames(graph).stacks.values())
    _section("Frames", [f"{' › '.join(s)}: {counted(n, 'node')}" for s, n in members.items()])
    _section("Must be constant", _demands(graph))
    _section("Arguments that must be constant", _constant_arguments(graph), always=False)


def _tell_of_hlo(model: Model, analysis: HloAnalysis) -> None:
    total, count = sum(analysis.opcodes.values()), len(analysis.computations)
    sizes = f"{counted(total, 'instruction')} in {counted(count, 'computation')}"
    title = f"{model.name}, {model.module.id}" if model.module else model.name
    say(f"{title} ({model.format}): {sizes}, {analysis.nodes:,} in the entry", bold=True)
    say_remarks(model.notes)
    _section("Opcodes", [f"{name}: {n:,}" for name, n in Counter(analysis.opcodes).most_common()])


def _section(title: str, lines: list[str], always: bool = True) -> None:
    if lines or always:
        say()
        say(f"{title}: {len(lines) or 'none'}", bold=True)
        say_some(lines)


def _demands(graph: Graph) -> list[str]:
    """Placeholders first and `Const` nodes last, since the first are what recompiles."""
    marked = must_be_const(graph)
    rank = {"Placeholder": 0, "Const": 2}
    lines = []
    for name in sorted(marked.nodes, key=lambda name: (rank.get(graph[name].op, 1), name)):
        operand = marked.operand(name)
        lines.append(f"{name} ({graph[name].op}), for '{operand.label}' of {operand.node}")
    return lines


def _constant_arguments(graph: Graph) -> list[str]:
    bodies = {name: graph.body(name) for name in graph.functions}
    marked = {name: must_be_const(body) for name, body in bodies.items()}
    return [
        f"{name}: {', '.join(arg.name for arg in body.arguments if arg.name in marked[name])}"
        for name, body in bodies.items()
        if marked[name].arguments
    ]
