"""`jitscope watch`."""

import contextlib
import shlex
import sys
import tempfile
from pathlib import Path

import click

from ..graph import JitscopeError
from .launching import require_program, watch_command
from .terminal import say

_BROKEN_BUDGET = 1


@click.command(context_settings={"allow_interspersed_args": False})
@click.option(
    "-o",
    "--output",
    type=click.Path(path_type=Path),
    metavar="FOLDER",
    help="Where to record.  [default: a new temporary folder]",
)
@click.option(
    "--max-compilations",
    type=click.IntRange(0),
    metavar="N",
    help="Exit with 1 if the command succeeds but compiles more often.",
)
@click.option("--xla", is_flag=True, help="Keep XLA's passes too. It slows each compilation.")
@click.argument("words", nargs=-1, required=True, metavar="-- COMMAND...", type=click.UNPROCESSED)
def command(
    output: Path | None, max_compilations: int | None, xla: bool, words: tuple[str, ...]
) -> None:
    """Run a TensorFlow or JAX program, and point at the lines that recompile it."""
    require_program(words[0])
    folder = output or Path(tempfile.mkdtemp(prefix="jitscope-"))
    status = watch_command(words, folder, xla)
    with contextlib.redirect_stdout(sys.stderr):
        try:
            is_within = _sum_up(folder, max_compilations)
        except JitscopeError as error:  # The program's own status must still pass through.
            say(f"error: {error}")
            is_within = max_compilations is None
    sys.exit(128 - status if status < 0 else status or (0 if is_within else _BROKEN_BUDGET))


def _sum_up(folder: Path, budget: int | None) -> bool:
    """Prints the verdict, and says whether the budget is known to hold."""
    from ..diagnosis.recording import explain_recording  # Not before the command has started.
    from ..formats.recording import read_recording
    from .verdicts import say_program_verdict

    recording = read_recording(folder)
    verdict = explain_recording(recording)
    say()
    say_program_verdict(verdict, recording.code)
    if recording.occurrences:
        say(f"\nTo see the timeline, run: jitscope {shlex.quote(str(folder))}", dim=True)
    if budget is None:
        return True
    if verdict.compilations > budget:
        say(f"That is over the budget of {budget:,}.", bold=True, fg="red")
    elif not verdict.is_complete:
        say("The budget cannot be checked, so it counts as broken.", bold=True, fg="red")
    return verdict.is_complete and verdict.compilations <= budget
