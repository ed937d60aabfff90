"""`jitscope run`."""

import sys
from pathlib import Path

import click

from .. import runtime
from ..diagnosis import plan_with_notes
from ..formats import require_workload
from ..formats.saving import check_destination, write_arrays
from ..graph.wording import counted
from ..runtime.results import Policy, RunOptions, RunResult
from . import flags
from .runs import describe_cause, run_as_json
from .terminal import (
    milliseconds,
    print_json,
    print_table,
    progress,
    say,
    say_if_no_gain,
    say_remarks,
)

_OVER_BUDGET = 1


@click.command()
@flags.request
@flags.policy
@flags.device
@click.option("--outputs", type=flags.FILE, metavar="OUT.npz", help="Save every step's outputs.")
@click.option(
    "--max-compilations",
    "budget",
    type=click.IntRange(min=0),
    metavar="N",
    help="Exit with 1, and print the causes, if there are more.",
)
@flags.as_json
def command(
    request: flags.Request,
    policy: Policy,
    device: str | None,
    outputs: Path | None,
    budget: int | None,
    as_json: bool,
) -> None:
    """Run a workload through JAX, and count its compilations."""
    if outputs:
        check_destination(outputs, request.files)
    program = request.program()
    require_workload(program)
    plan, choices = plan_with_notes(program, request.choice)
    with progress(len(program.workload)) as advance:
        options = RunOptions(policy, device)
        result = runtime.run(program, plan, options, lambda step, _: advance("running", step + 1))
    if outputs:
        write_arrays(result.outputs, outputs)
    notes = [*choices, *program.notes]
    if as_json:
        print_json(run_as_json(result) | {"notes": notes})
    else:
        notes = say_if_no_gain(plan.forecast, notes)
        _show(result)
        say_remarks(notes, result.warnings)
    if budget is not None and result.compilations > budget:
        _show_broken_budget(result, budget)
        sys.exit(_OVER_BUDGET)


def _show(result: RunResult) -> None:
    rows = [
        (
            number,
            step.compilations,
            step.fallbacks,
            milliseconds(step.compile_s),
            milliseconds(step.run_s),
            "\n".join(dict.fromkeys(describe_cause(item.cause) for item in step.compiled[:3])),
        )
        for number, step in enumerate(result.steps)
    ]
    print_table((">step", ">compiled", ">fell back", ">compile", ">run", "why"), rows)
    counts = f"{counted(result.compilations, 'compilation')} in {counted(len(rows), 'step')}"
    say()
    say(f"{counts} on {result.device}, which took {milliseconds(result.total_s)}.", bold=True)
    say("; ".join(f"{title}: {milliseconds(seconds)}" for title, seconds in result.times.items()))
    if result.fallbacks:
        say(f"{counted(result.fallbacks, 'call')} ran without XLA.")


def _show_broken_budget(result: RunResult, budget: int) -> None:
    say(f"{counted(result.compilations, 'compilation')}, over the budget of {budget}:", err=True)
    for number, step in enumerate(result.steps):
        for item in step.compiled:
            say(f"step {number}, {describe_cause(item.cause)}", indent=2, err=True)
