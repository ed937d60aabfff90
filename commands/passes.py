"""`jitscope passes`."""

import dataclasses
from pathlib import Path
from typing import Any

import click

from ..diagnosis import all_stages, exported, final_graph, plan_with_notes, split_for_step
from ..formats import load, make_program
from ..formats.saving import check_destination, write_graph
from ..graph.wording import counted
from ..passes import Kind, PassChoice, Stage, recorded_stages
from ..passes.space_to_batch import PASS as SPACE_TO_BATCH
from . import flags
from .terminal import print_json, say, say_remarks, say_some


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
    ".pb, .pbtxt or .graph.",
)
@flags.as_json
def command(request: flags.Request, step: int, output: Path | None, as_json: bool) -> None:
    """Run the passes, and show what each decided."""
    if output:
        check_destination(output, request.files)
    model = load(request.source)
    if model.recorded and request.choice == PassChoice():
        stages = list(recorded_stages(model.graph, model.recorded))
        notes = [*model.notes, "These are TensorFlow's own passes. --passes runs jitscope's."]
        if output:
            write_graph(stages[-1].after, output)
    else:
        program = make_program(model, request.selection)
        plan, choices = plan_with_notes(program, request.choice)
        stages, notes = all_stages(program, plan, step), [*program.notes, *choices]
        if output:
            graph = final_graph(program, stages)
            if SPACE_TO_BATCH in plan.compile_time_passes:
                graph = split_for_step(program, plan, graph, step)
            write_graph(exported(program, graph), output)
        if not program.workload.steps and not as_json:
            notes.append("Compile-time passes need a workload: give --feeds or --input.")
    warnings = list(dict.fromkeys(text for stage in stages for text in stage.result.warnings))
    if as_json:
        print_json({"stages": list(map(_as_json, stages)), "notes": notes, "warnings": warnings})
        return
    for stage in stages:
        _show(stage)
    say_remarks(notes, warnings)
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
    }


def _show(stage: Stage) -> None:
    title = stage.name + (f" on {stage.cluster}" if stage.cluster else "")
    if stage.kind is Kind.ANALYSIS:
        outcome = counted(len(stage.decisions), "finding")
    elif stage.changed:
        outcome = f"{len(stage.added):,} added, {len(stage.removed):,} removed"
        if stage.kind is Kind.GRAPH:
            outcome += f", {counted(len(stage.after.clusters), 'cluster')}"
    else:
        outcome = "no change"
    say(f"{title}: {outcome}", bold=stage.changed)
    decisions = sorted(stage.decisions, key=lambda decision: not decision.applied)
    say_some([f"{'✓' if d.applied else '·'} {d.subject}: {d.reason}" for d in decisions])
