"""`jitscope explain`."""

import click

from ..diagnosis import explain, plan_with_notes
from ..graph.wording import route
from ..runtime.results import Policy
from . import flags
from .terminal import MAX_LINES, print_json, say, say_if_no_gain, say_remarks


@click.command()
@flags.request
@flags.policy
@flags.as_json
def command(request: flags.Request, policy: Policy, as_json: bool) -> None:
    """Say what recompiles, why, and what to change. Compiles nothing."""
    program = request.program()
    plan, choices = plan_with_notes(program, request.choice)
    verdict = explain(program, plan, policy)
    notes = [*choices, *program.notes]
    if as_json:
        print_json(verdict.as_json() | {"notes": notes})
        return
    notes = say_if_no_gain(plan.forecast, notes)
    say(verdict.headline, bold=True)
    for number, finding in enumerate(verdict.findings[:MAX_LINES], start=1):
        say()
        say(f"{number}. {finding.message}")
        say(route(finding.path, first=4, last=4), indent=3, dim=True)
        say(finding.advice.text, indent=3)
        say(finding.advice.code, indent=7, fg="cyan")
    if len(verdict.findings) > MAX_LINES:
        say(f"\n… and {len(verdict.findings) - MAX_LINES:,} more; --json lists them all", dim=True)
    say_remarks(notes, verdict.warnings)
