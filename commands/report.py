"""`jitscope report`."""

from pathlib import Path

import click

from ..diagnosis.report_data import gather
from ..formats import load, make_program
from ..formats.saving import check_destination, write_file
from ..runtime.results import Policy, RunOptions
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
    """Write one offline page with the verdict, the passes and the fix."""
    check_destination(output, request.files)
    model = load(request.source)
    program, options = make_program(model, request.selection), RunOptions(policy, device)
    with progress(len(program.workload)) as advance:
        data = gather(program, request.choice, options, lambda run, n, _: advance(run, n + 1))
    content = render_report(model.name, data).encode(errors="backslashreplace")
    write_file(output, content)
    if as_json:
        print_json({"output": str(output), "bytes": len(content), "warnings": data.errors})
    else:
        say_remarks((), data.errors)
        say(f"Wrote {output} ({len(content) / 1e6:.1f} MB).", bold=True)
