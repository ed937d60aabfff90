"""The commands as one group, and the exit status of bad input."""

import gc
import importlib
import sys
from collections.abc import Sequence

import click

from ..graph import JitscopeError

_COMMANDS = ("watch", "serve", "explain", "analyze", "passes", "run", "compare", "diff", "report")
_BAD_INPUT = 2


class _Commands(click.Group):
    """Imports a command only when it is asked for, and takes `serve` when none is named."""

    def list_commands(self, ctx: click.Context) -> list[str]:
        return list(_COMMANDS)

    def get_command(self, ctx: click.Context, cmd_name: str) -> click.Command | None:
        module = importlib.import_module(f".{cmd_name}", __package__)
        command: click.Command = module.command
        return command

    def parse_args(self, ctx: click.Context, args: list[str]) -> list[str]:
        if not args or args[0] not in (*_COMMANDS, "--help", "-h", "--version"):
            args = ["serve", *args]
        return super().parse_args(ctx, args)


@click.group(cls=_Commands, context_settings={"help_option_names": ["-h", "--help"]})
@click.version_option(package_name="jitscope")
def _jitscope() -> None:
    """See why a TensorFlow or JAX program recompiles under XLA, and fix it.

    `jitscope watch -- python train.py` records a program. `jitscope GRAPH` opens the page, where
    GRAPH is a file, a folder, a recording or demo:NAME.
    """


def collect_garbage_rarely() -> None:
    """A large graph is a million objects with no cycles, which would be visited again and again."""
    gc.set_threshold(200_000, 20, 100)


def dispatch(args: Sequence[str] | None) -> None:
    collect_garbage_rarely()
    try:
        _jitscope.main(args, prog_name="jitscope")
    except (JitscopeError, MemoryError) as error:
        from .terminal import printable

        message = str(error) or "Out of memory. Use a smaller graph or workload."
        click.echo(f"error: {printable(message)}", err=True)
        sys.exit(_BAD_INPUT)
