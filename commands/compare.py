"""`jitscope compare`."""

import math
import sys
from typing import Any

import click

from ..diagnosis import Measurement, compare, plan_with_notes
from ..formats import require_workload
from ..runtime.results import Policy, RunOptions
from . import flags
from .runs import run_as_json
from .terminal import (
    milliseconds,
    print_json,
    print_table,
    progress,
    say,
    say_if_no_gain,
    say_remarks,
)

_OUTPUTS_DIFFER = 1


@click.command()
@flags.request
@flags.policy
@flags.device
@flags.as_json
def command(request: flags.Request, policy: Policy, device: str | None, as_json: bool) -> None:
    """Run a workload after each pass that changes the graph."""
    program = request.program()
    require_workload(program)
    plan, choices = plan_with_notes(program, request.choice)
    with progress(len(program.workload)) as advance:
        options = RunOptions(policy, device)
        stages = compare(program, plan, options, lambda name, step, _: advance(name, step + 1))
    notes = [*choices, *program.notes]
    if as_json:
        print_json({"stages": list(map(_as_json, stages)), "notes": notes})
    else:
        notes = say_if_no_gain(plan.forecast, notes)
        headers = ("after", ">compiled", ">fell back", ">compile", ">run", ">largest error")
        print_table(headers, map(_row, stages))
        say_remarks(notes, dict.fromkeys(w for stage in stages for w in stage.result.warnings))
    failed = [stage for stage in stages if not stage.difference.agrees]
    for stage in failed:
        output = stage.difference.differing[0]
        say(f"After {stage.name}, '{output}' differs from the uncompiled graph's.", err=True)
    if failed:
        sys.exit(_OUTPUTS_DIFFER)


def _as_json(stage: Measurement) -> dict[str, Any]:
    error = stage.difference.max_error
    return {
        "pass": stage.name,
        **run_as_json(stage.result),
        "max_error": error if math.isfinite(error) else None,
        "agrees": stage.difference.agrees,
    }


def _row(stage: Measurement) -> tuple[object, ...]:
    result = stage.result
    times = milliseconds(result.compile_s), milliseconds(result.run_s)
    error = f"{stage.difference.max_error:.2g}"
    return stage.name, result.compilations, result.fallbacks, *times, error
