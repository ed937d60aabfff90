"""The flags that the commands share, gathered into one `Request`."""

import functools
import os
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import click

from ..formats import Model, Selection, load, load_any, make_program, read_feeds
from ..formats.hlo import HLO_TAKES_NO_OPTIONS
from ..formats.loading import require_graph
from ..formats.recording import TAKES_NO_OPTIONS, Recording
from ..graph import JitscopeError, Program
from ..passes import PassChoice
from ..passes.registry import PIPELINES, TARGETS

FILE = click.Path(path_type=Path)

as_json = click.option("--json", "as_json", is_flag=True, help="Print one JSON object.")
policy = click.option(
    "--policy",
    type=click.Choice(["strict", "lazy"]),
    default="strict",
    show_default=True,
    help="strict compiles every new signature; lazy waits for its second call.",
)


def _spare_accelerators(_: click.Context, __: click.Parameter, name: str | None) -> str | None:
    """JAX starts every device that it finds, unless told so. The worker inherits this."""
    if name and name.partition(":")[0].strip().lower() == "cpu":
        os.environ["JAX_PLATFORMS"] = "cpu"
    return name


device = click.option(
    "--device",
    callback=_spare_accelerators,
    help="Where to run: cpu, gpu or tpu, or one such as gpu:1.  [default: the best]",
)

_SHARED = (
    click.option("--fetch", multiple=True, metavar="TENSOR", help="An output; repeat for more."),
    click.option("--signature", metavar="NAME", help="A SavedModel's signature."),
    click.option("--module", metavar="NAME", help="An XLA dump's module, or its function."),
    click.option("--feeds", type=FILE, metavar="FILE.npz", help="A workload, keyed STEP/INPUT."),
    click.option(
        "--input",
        "inputs",
        multiple=True,
        metavar="SPEC",
        help="Make up an input, such as 'tokens=int32[4,8..64]:0..31'; repeat for more.",
    ),
    click.option("--steps", type=int, metavar="N", help="The length of a made-up workload."),
    click.option(
        "--seed", type=int, default=0, metavar="N", help="The seed of a made-up workload."
    ),
    click.option("--pipeline", type=click.Choice(list(PIPELINES)), help="[default: tensorflow]"),
    click.option(
        "--target",
        type=click.Choice(TARGETS),
        help="The machine to auto-cluster for, which need not be this one.  [default: cpu]",
    ),
    click.option("--passes", metavar="A,B", help="Run just these passes, in this order."),
    click.option("--also", multiple=True, metavar="PASS", help="Run this pass too."),
    click.option("--set", "settings", multiple=True, metavar="PASS.OPTION=VALUE"),
)


@dataclass(frozen=True)
class Request:
    source: str
    selection: Selection
    choice: PassChoice
    files: tuple[Path, ...]
    """What is read, and so must not be overwritten."""

    def program(self) -> Program:
        return make_program(load(self.source), self.selection)

    def model(self) -> Model:
        return require_graph(self.load(), self.source)

    def load(self) -> Model | Recording:
        found = load_any(self.source)
        is_plain = (self.selection, self.choice) == (Selection(), PassChoice())
        if isinstance(found, Recording) and not is_plain:
            raise JitscopeError(TAKES_NO_OPTIONS)
        if isinstance(found, Model) and found.is_hlo and not is_plain:
            raise JitscopeError(HLO_TAKES_NO_OPTIONS)
        return found


def request(command: Callable[..., None], required: bool = True) -> Callable[..., None]:
    """Adds GRAPH and the shared flags to a command, which gets them as its first argument."""

    @functools.wraps(command)
    def gathered(
        graph: str | None,
        fetch: Sequence[str],
        signature: str | None,
        module: str | None,
        feeds: Path | None,
        inputs: Sequence[str],
        steps: int | None,
        seed: int,
        pipeline: str | None,
        target: str | None,
        passes: str | None,
        also: Sequence[str],
        settings: Sequence[str],
        **others: Any,
    ) -> None:
        arrays = read_feeds(feeds) if feeds else None
        selection = Selection(fetch, signature, arrays, inputs, steps, seed)
        named = None if passes is None else _names(passes)
        base = PassChoice.for_source(graph)
        choice = base.overridden(
            pipeline, named, _names(*also), dict(map(_setting, settings)), target
        )
        files = tuple(Path(name) for name in (graph, feeds) if name)
        source = f"{graph}#{module}" if graph and module else graph
        command(Request(source or "", selection, choice, files), **others)

    decorated: Callable[..., None] = gathered
    for flag in reversed((click.argument("graph", required=required), *_SHARED)):
        decorated = flag(decorated)
    return decorated


def _names(*lists: str) -> list[str]:
    return [name.strip() for names in lists for name in names.split(",") if name.strip()]


def _setting(text: str) -> tuple[str, str]:
    key, equals, value = text.partition("=")
    if not equals:
        raise JitscopeError(f"--set {text} has no value. Write --set pass.option=value.")
    return key.strip(), value
