"""One function for each thing that the command line does. Bad input raises `JitscopeError`."""

from __future__ import annotations

import contextlib
import dataclasses
import html
import os
import sys
import webbrowser
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING, Unpack

from .. import diagnosis, runtime
from ..analysis import report
from ..diagnosis import Proof, Verdict
from ..diagnosis.dumps import explain_dump
from ..diagnosis.recording import explain_recording
from ..diagnosis.verdict.explaining import explain_traces
from ..formats import Model, require_workload
from ..formats.recording import Recording
from ..formats.saved_model.writing import servable
from ..graph import Graph, JitscopeError
from ..passes import Stage, make_plan
from ..passes.hlo import dumped_stages
from ..runtime.results import Policy, RunOptions, RunResult
from .jax_functions import WATCH_JAX, is_for_jax
from .sources import Feeds, Options, Source, read_any, read_live, read_model, read_setup

if TYPE_CHECKING:
    from ..components.server.site import Server


def load(source: Source) -> Model:
    """Reads a graph once, for use in several calls."""
    return read_model(source)


def analyze(source: Source) -> report.Analysis:
    """The graph's problems, frames and must-be-const nodes."""
    return report.analyze(read_model(source).graph)


def run_passes(
    source: Source,
    workload: Feeds = None,
    *,
    step: int = 0,
    xla: bool = False,
    **options: Unpack[Options],
) -> list[Stage]:
    """Each graph pass, then, with a workload, the compile-time passes of one step.

    With `xla`, XLA's own passes follow. A dump or a JAX function has only those.
    """
    setup = read_setup(source, workload, options)
    if setup.model.is_hlo:
        return list(dumped_stages(setup.model))
    program = setup.program()
    stages = diagnosis.all_stages(program, diagnosis.plan_passes(program, setup.choice), step)
    return diagnosis.with_xla_stages(stages) if xla else stages


def run(
    source: Source,
    workload: Feeds = None,
    *,
    policy: Policy = "strict",
    device: str | None = None,
    **options: Unpack[Options],
) -> RunResult:
    """Runs the workload through JAX, counting and timing its compilations."""
    called = read_live(source, workload, options)
    if called and not called.is_rewritten:
        plan = make_plan(called.choice)
        return runtime.run_traces(called.traces(), plan, RunOptions(policy, device))
    setup = called.general() if called else read_setup(source, workload, options)
    program = setup.program()
    require_workload(program)
    plan = diagnosis.plan_passes(program, setup.choice)
    return runtime.run(program, plan, RunOptions(policy, device))


def explain(
    source: Source, workload: Feeds = None, *, policy: Policy = "strict", **options: Unpack[Options]
) -> Verdict:
    """Whether it compiles, what recompiles and what to change. Also of a recording or a dump."""
    if is_for_jax(source, workload):
        raise JitscopeError(WATCH_JAX)
    called = read_live(source, workload, options)
    if called and not called.is_rewritten:
        plan = make_plan(called.choice)
        return explain_traces(called.traces(), plan, policy, lambda: called.general().program())
    setup = called.general() if called else read_any(source, workload, options)
    if isinstance(setup, Recording):
        return explain_recording(setup)
    if setup.model.dump:
        return explain_dump(setup.model.dump)
    program = setup.program()
    return diagnosis.explain(program, diagnosis.plan_passes(program, setup.choice), policy)


def fix(
    source: Source, workload: Feeds = None, *, device: str | None = None, **options: Unpack[Options]
) -> Proof:
    """Runs the original and the fix. The proof holds the fixed graph if their outputs agree."""
    setup = read_setup(source, workload, options)
    program = setup.program()
    require_workload(program)
    proof = diagnosis.prove(program, setup.choice, RunOptions(device=device))
    graph = proof.graph and servable(proof.graph, setup.model, setup.selection)
    return dataclasses.replace(proof, graph=graph)


def save(graph: Graph | None, path: str | os.PathLike[str]) -> None:
    """Writes a `.pb`, a `.pbtxt` or a `.graph`, whole or not at all.

    The fix of a SavedModel can also be written as a SavedModel: name a folder or a `.zip`.
    """
    if graph is None:
        raise JitscopeError("There is no graph to save: the fix changed the outputs.")
    diagnosis.save(graph, Path(path))


@dataclass(frozen=True)
class Page:
    """The page, served until `close`. A notebook shows it in the cell's output."""

    _server: Server

    @property
    def url(self) -> str:
        return self._server.url

    def close(self) -> None:
        self._server.close()

    def _repr_html_(self) -> str:
        style = "width: 100%; height: 800px; border: 0"
        address = self._server.hub_path or self.url
        return f'<iframe src="{html.escape(address)}" style="{style}"></iframe>'


def show(
    source: Source,
    workload: Feeds = None,
    *,
    port: int = 0,
    wait: bool | None = None,
    allow_hosts: Sequence[str] = (),
    **options: Unpack[Options],
) -> Page:
    """Serves the page. With `wait`, the default outside a notebook, opens it and blocks."""
    from ..components.documents.registry import documents
    from ..components.server.site import Server

    setup = read_any(source, workload, options)
    server = Server(
        port=port, allow_hosts=[allow_hosts] if isinstance(allow_hosts, str) else allow_hosts
    )
    if isinstance(setup, Recording):
        server.show_recording(setup)
    else:
        path = os.fspath(source) if isinstance(source, str | os.PathLike) else None
        server.show(
            documents.open(setup.model, setup.selection, setup.choice, source=path, pinned=True)
        )
    if "ipykernel" not in sys.modules if wait is None else wait:
        print(f"jitscope is at {server.where}. Press Ctrl-C to go on.")
        webbrowser.open(server.url)
        with contextlib.closing(server), contextlib.suppress(KeyboardInterrupt):
            server.wait()
    return Page(server)
