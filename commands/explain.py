"""`jitscope explain`."""

import click

from ..diagnosis import explain, plan_with_notes
from ..diagnosis.dumps import explain_dump
from ..diagnosis.recording import explain_recording
from ..formats import make_program
from ..formats.hlo import XlaDump
from ..formats.recording import Recording
from ..graph import JitscopeError
from ..runtime.results import Policy
from . import flags
from .terminal import print_json, say, say_if_no_gain, say_remarks
from .verdicts import say_findings, say_modules, say_program_verdict

_ONLY_REPORTED = ("not-constant", "shape", "frame")
"""The obstacles for which the status is 0, as scripts may expect."""


@click.command()
@flags.request
@flags.policy
@flags.as_json
def command(request: flags.Request, policy: Policy, as_json: bool) -> None:
    """Say whether it compiles, what recompiles, and what to change."""
    source = request.load()
    if isinstance(source, Recording):
        measured = explain_recording(source)
        if as_json:
            print_json(measured.as_json())
        else:
            say_program_verdict(measured, source.code)
        return
    if source.dump:
        _explain_dump(source.dump, as_json)
        return
    program = make_program(source, request.selection)
    plan, choices = plan_with_notes(program, request.choice)
    verdict = explain(program, plan, policy)
    notes = [*choices, *program.notes]
    if as_json:
        print_json(verdict.as_json() | {"notes": notes})
    else:
        notes = say_if_no_gain(plan.forecast, notes)
        say(verdict.headline, bold=True)
        say_findings(verdict.findings, source.code)
        say_remarks(notes, verdict.warnings)
    if verdict.compiles is False and any(x.kind not in _ONLY_REPORTED for x in verdict.findings):
        raise JitscopeError(f"XLA cannot compile this graph. {verdict.findings[0].message}")


def _explain_dump(dump: XlaDump, as_json: bool) -> None:
    verdict = explain_dump(dump)
    if as_json:
        print_json(verdict.as_json())
        return
    say(verdict.headline, bold=True)
    say_findings(verdict.findings, {})
    say()
    say_modules(dump)
    say_remarks((), verdict.warnings)
