"""`jitscope passes`."""

import dataclasses
import sys
from collections.abc import Iterable
from pathlib import Path
from typing import Any

import click

from ..diagnosis import all_stages, final_graph, plan_with_notes, with_xla_stages
from ..diagnosis.export import check_target
from ..formats import make_program
from ..formats.saving import write_graph
from ..graph import JitscopeError, Program
from ..graph.wording import counted
from ..passes import Kind, PassChoice, Plan, Stage, recorded_stages, run_graph_passes
from ..passes.hlo import XlaStage, dumped_stages
from ..passes.plan import Forecast
from . import flags
from .exporting import Export, make_export, write_export
from .terminal import print_json, say, say_if_no_gain, say_remarks, say_some
from .verdicts import say_modules
from .xla_passes import Inquiry, counts_of, dump_notes, outcome_of

_OUTPUTS_DIFFER = 1


@click.command()
@flags.request
@click.option(
    "--step", type=int, default=0, help="The step that compile-time passes are shown for."
)
@click.option(
    "-o",
    "--output",
    type=flags.FILE,
    help="Write the graph after the last graph pass, and after space-to-batch if that is named: "
    ".pb, .pbtxt or .graph; or, from a SavedModel, a folder or a .zip.",
)
@click.option(
    "--no-proof", is_flag=True, help="Write a fix without running it beside the original."
)
@click.option("--xla", is_flag=True, help="Compile each cluster, and go on into XLA's own passes.")
@flags.device
@click.option("--follow", metavar="NAME", help="Show what XLA's passes did to this instruction.")
@click.option(
    "--first", metavar="WHAT", help="Find XLA's pass that first makes an opcode or shape."
)
@flags.as_json
def command(
    request: flags.Request,
    step: int,
    output: Path | None,
    no_proof: bool,
    xla: bool,
    device: str | None,
    follow: str | None,
    first: str | None,
    as_json: bool,
) -> None:
    """Run the passes, or read them from a dump, and show what each decided."""
    model, forecast, export = request.model(), None, None
    if output and model.is_hlo:
        raise JitscopeError("XLA has written each stage of this module already. Leave out -o.")
    if output:
        check_target(output, model, request.selection, request.files)
    stages: list[Stage]
    if model.is_hlo:
        stages, notes = list(dumped_stages(model)), dump_notes(model)
    elif model.recorded and not xla and request.choice == PassChoice():
        stages = list(recorded_stages(model.graph, model.recorded))
        notes = [*model.notes, "These are TensorFlow's own passes. --passes runs jitscope's."]
        if output:
            write_graph(stages[-1].after, output)
    else:
        program = make_program(model, request.selection)
        plan, choices = plan_with_notes(program, request.choice)
        forecast, notes = plan.forecast, [*choices, *program.notes]
        stages = _stages(program, plan, step, notes if output else None)
        if output:
            graph = final_graph(program, stages)
            export = make_export(program, plan, graph, step, output, prove=not no_proof)
            write_export(export, model, request.selection, output)
            notes += export.notes
        stages = with_xla_stages(stages, device) if xla else stages
        if not program.workload.steps and not as_json:
            notes.append("Compile-time passes need a workload: give --feeds or --input.")
    inquiry = Inquiry.of(stages, follow, first)
    if as_json:
        print_json(_answer(stages, notes, forecast, export) | inquiry.as_json())
    elif follow or first:
        inquiry.tell()
    else:
        if model.dump and len(model.dump.modules) > 1:
            say_modules(model.dump)
        _tell(stages, notes, forecast)
        _tell_of_export(export, output)
    if export and export.is_wrong:
        sys.exit(_OUTPUTS_DIFFER)


def _stages(program: Program, plan: Plan, step: int, notes: list[str] | None) -> list[Stage]:
    """The stages to show. Given `notes`, a step that cannot be run is only noted there."""
    try:
        return all_stages(program, plan, step)
    except JitscopeError as error:
        if notes is None or not 0 <= step < len(program.workload):
            raise
        stages = list(run_graph_passes(program.graph, plan))
        if not any(str(error) in note for note in notes):
            notes.append(f"The compile-time passes are not shown. {error}")
        return stages


def _answer(
    stages: list[Stage], notes: list[str], forecast: Forecast | None, export: Export | None
) -> dict[str, Any]:
    """Each stage is visited once, since a dump's are read on demand."""
    proof = [export.proof] if export and export.proof else []
    visited = [(_as_json(stage), stage.result.warnings) for stage in stages]
    return {
        "stages": [described for described, _ in visited],
        "notes": notes + proof,
        "warnings": _distinct((text for _, texts in visited for text in texts), notes),
        "fix": forecast and dataclasses.asdict(forecast) | {"gains": forecast.gains},
        "export": export and export.as_json(),
    }


def _distinct(warnings: Iterable[str], notes: list[str]) -> list[str]:
    return [text for text in dict.fromkeys(warnings) if text not in notes]


def _tell(stages: list[Stage], notes: list[str], forecast: Forecast | None) -> None:
    notes, warnings = say_if_no_gain(forecast, notes), list[str]()
    for previous, stage in zip([None, *stages], stages, strict=False):
        if stage.pipelines and stage.pipelines != (previous and previous.pipelines):
            say(f"[{' › '.join(stage.pipelines)}]", dim=True)
        _show(stage)
        warnings += stage.result.warnings
    say_remarks(notes, _distinct(warnings, notes))
    if forecast and forecast.gains:
        before = counted(forecast.before, "compilation")
        say(f"The fix takes {before} to {forecast.after:,}.", bold=True)


def _tell_of_export(export: Export | None, output: Path | None) -> None:
    if export and export.is_wrong:
        say(f"{export.proof} Nothing was written.", fg="red", err=True)
        return
    if export and export.proof:
        say(export.proof, fg=None if export.verification else "yellow")
    if output:
        say(f"Wrote {output}.", bold=True)


def _as_json(stage: Stage) -> dict[str, Any]:
    return {
        "pass": stage.name,
        "kind": stage.kind.value,
        "cluster": stage.cluster,
        "changed": stage.changed,
        "added": stage.added,
        "removed": stage.removed,
        "clusters": stage.after.clusters,
        "decisions": list(map(dataclasses.asdict, stage.decisions)),
    } | (counts_of(stage) if isinstance(stage, XlaStage) else {})


def _show(stage: Stage) -> None:
    title = stage.name + (f" on {stage.cluster}" if stage.cluster else "")
    if stage.kind is Kind.ANALYSIS:
        outcome = counted(len(stage.decisions), "finding")
    elif isinstance(stage, XlaStage):
        outcome = outcome_of(stage)
    elif stage.changed:
        outcome = f"{len(stage.added):,} added, {len(stage.removed):,} removed"
        if stage.kind is Kind.GRAPH:
            outcome += f", {counted(len(stage.after.clusters), 'cluster')}"
    else:
        outcome = "no change"
    say(f"{title}: {outcome}", bold=stage.changed)
    decisions = sorted(stage.decisions, key=lambda decision: not decision.applied)
    say_some([f"{'✓' if d.applied else '·'} {d.subject}: {d.reason}" for d in decisions])
