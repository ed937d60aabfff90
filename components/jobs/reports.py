"""The worker's job for the Report button."""

from ...diagnosis.report_data import gather
from ...graph import Program
from ...passes import PassChoice
from ...runtime.results import RunOptions
from ...view.report import render_report
from .runs import OnProgress, StepDone


def write_report(
    name: str, program: Program, choice: PassChoice, options: RunOptions, report: OnProgress
) -> bytes:
    data = gather(
        program, choice, options, lambda run, _, step: report(StepDone(run, step.compilations))
    )
    return render_report(name, data).encode(errors="backslashreplace")
