"""Printing for people and for programs. Names from a graph are never read as markup."""

import contextlib
import json
import sys
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from typing import Any

import click

from ..passes.plan import Forecast

MAX_LINES = 12
"""A list for people stops here; `--json` has all of it."""


def printable(text: str) -> str:
    """Spells out control characters, which could otherwise drive the terminal."""
    return "".join(c if c.isprintable() or c == "\n" else ascii(c)[1:-1] for c in text)


def say(text: str = "", indent: int = 0, **style: Any) -> None:
    click.secho(" " * indent + printable(text), **style)


def say_some(lines: Sequence[str], indent: int = 2) -> None:
    for line in lines[:MAX_LINES]:
        say(line, indent)
    if len(lines) > MAX_LINES:
        say(f"… and {len(lines) - MAX_LINES:,} more; --json lists them all", indent, dim=True)


def say_if_no_gain(forecast: Forecast | None, notes: list[str]) -> list[str]:
    """Prints the first note now if it says that a fix gains nothing. Returns the others."""
    if forecast is None or forecast.gains:
        return notes
    say(notes[0], bold=True, fg="yellow")
    return notes[1:]


def say_remarks(notes: Iterable[str], warnings: Iterable[str] = ()) -> None:
    for note in notes:
        say(f"note: {note}", dim=True)
    for warning in warnings:
        say(f"warning: {warning}", fg="yellow")


def print_json(answer: Mapping[str, Any]) -> None:
    click.echo(json.dumps(answer, allow_nan=False))


def print_table(headers: Sequence[str], rows: Iterable[Sequence[object]]) -> None:
    """A header that starts with `>` is that of a column of figures."""
    from rich import box, console, table, text

    drawn = table.Table(box=box.SIMPLE_HEAD, show_edge=False, pad_edge=False)
    for header in headers:
        justify: Any = "right" if header.startswith(">") else "left"
        drawn.add_column(header.lstrip(">"), justify=justify, overflow="fold")
    for row in rows:
        drawn.add_row(*(text.Text(printable(str(cell))) for cell in row))
    console.Console().print(drawn)


@contextlib.contextmanager
def progress(total: int) -> Iterator[Callable[[str, int], None]]:
    """A bar on a terminal's stderr. Call what it yields with a label and the steps done."""
    if not sys.stderr.isatty():
        yield lambda label, done: None
        return
    from rich import console
    from rich.progress import Progress

    with Progress(console=console.Console(stderr=True), transient=True) as bar:
        task = bar.add_task("starting", total=total)
        yield lambda label, done: bar.update(task, description=label, completed=done)


def milliseconds(seconds: float) -> str:
    return f"{1000 * seconds:,.1f} ms"
