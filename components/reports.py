"""The worker's job for the Report button."""

from ..diagnosis.dossier import gather
from ..graph import Program
from ..passes import PassChoice
from ..runtime.results import RunOptions
from ..view.report import render_report
from .runs import Report, StepDone


def write_report(
    name: str, program: Program, choice: PassChoice, options: RunOptions, report: Report
) -> bytes:
    dossier = gather(
        program, choice, options, lambda run, _, step: report(StepDone(run, step.compilations))
    )
    return render_report(name, dossier).encode(errors="backslashreplace")
