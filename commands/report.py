"""`jitscope report`."""

from pathlib import Path

import click

from ..diagnosis.recording import explain_recording
from ..diagnosis.report_data import gather
from ..formats import make_program
from ..formats.recording import Recording
from ..formats.saving import check_destination, write_file
from ..runtime.results import Policy, RunOptions
from ..view.recording import render_recording
from ..view.report import render_report
from . import flags
from .terminal import print_json, progress, say, say_remarks


@click.command()
@flags.request
@click.option("-o", "--output", type=flags.FILE, required=True, metavar="FILE.html")
@flags.policy
@flags.device
@flags.as_json
def command(
    request: flags.Request, output: Path, policy: Policy, device: str | None, as_json: bool
) -> None:
    """Write one offline page with the verdict, the passes and the fix, or of a recording."""
    check_destination(output, request.files)
    source, errors = request.load(), []
    if isinstance(source, Recording):
        page = render_recording(source, explain_recording(source))
    else:
        program, options = make_program(source, request.selection), RunOptions(policy, device)
        with progress(len(program.workload)) as advance:
            data = gather(program, request.choice, options, lambda run, n, _: advance(run, n + 1))
        page, errors = render_report(source.name, data), data.errors
    content = page.encode(errors="backslashreplace")
    write_file(output, content)
    if as_json:
        print_json({"output": str(output), "bytes": len(content), "warnings": errors})
    else:
        say_remarks((), errors)
        say(f"Wrote {output} ({len(content) / 1e6:.1f} MB).", bold=True)
