"""Runs or predicts a whole workload, on one graph or on the traces of a live function."""

import dataclasses
import time
from collections import ChainMap
from collections.abc import Callable, Iterator, Mapping, Sequence
from typing import TypeAlias

from ..graph import Graph, JitscopeError, NDArray, Program
from ..graph.workload import Traces
from ..ops.core.state import Variables
from ..passes.base import Stage
from ..passes.plan import Plan
from .executor.assuming_host import AssumingHost
from .executor.host import Host
from .executor.lazy_host import LazyHost
from .failures import reworded
from .jit.backends import DryBackend, JaxBackend
from .jit.machine import Machine
from .preflight import require_feeds
from .results import Cause, Change, Policy, RunOptions, RunResult, StepResult
from .session import Session

OnStep: TypeAlias = Callable[[int, StepResult], None]
NO_PASSES = Plan("uncompiled", (), ())
_LISTED = 3


def run(
    program: Program,
    plan: Plan,
    options: RunOptions | None = None,
    on_step: OnStep | None = None,
    graph: Graph | None = None,
) -> RunResult:
    """Runs the plan's graph passes, unless `graph` is their result, and then every step."""
    return run_traces(Traces.of(program), plan, options or RunOptions(), on_step, [graph])


def run_uncompiled(program: Program) -> RunResult:
    """Runs every node on the host, whatever clusters the graph names. This is the oracle."""
    return run(_unclustered(program), NO_PASSES)


def predict(
    program: Program, plan: Plan, policy: Policy = "strict", graph: Graph | None = None
) -> RunResult:
    """The counts, causes and signatures that `run` would give, with nothing compiled."""
    return run_traces(Traces.of(program), plan, RunOptions(policy), None, [graph], LazyHost)


def run_traces(
    traces: Traces,
    plan: Plan,
    options: RunOptions,
    on_step: OnStep | None = None,
    graphs: Sequence[Graph | None] = (),
    host_class: type[Host] = Host,
) -> RunResult:
    """Takes every call in its turn. With a `LazyHost` it predicts, and gives no outputs."""
    graphs = graphs or [None] * len(traces.programs)
    started = time.perf_counter() - (plan.planning_s if graphs[0] is None else 0)
    saved = ChainMap(*(dict(program.variables) for program in traces.programs))
    machine = _machine(plan, options, host_class(Variables(saved)))
    sessions = [
        Session(program, plan, machine, graph, options.max_iterations, number)
        for program, graph, number in zip(traces.programs, graphs, traces.numbers, strict=True)
    ]
    return _take_steps(traces, sessions, started, on_step, bool(options.device))


def run_session(session: Session, on_step: OnStep | None = None) -> RunResult:
    """Takes every step of its program's workload."""
    return _take_steps(Traces.of(session.program), [session], time.perf_counter(), on_step)


def _take_steps(
    traces: Traces,
    sessions: Sequence[Session],
    started: float,
    on_step: OnStep | None,
    needs_device: bool = False,
) -> RunResult:
    for session in sessions:
        require_feeds(session.graph, session.program.workload.steps)
    machine = sessions[0].machine
    backend = machine.backend
    if isinstance(backend, JaxBackend) and (needs_device or any(s.may_compile for s in sessions)):
        loading = time.perf_counter()
        backend.start()  # Now, so that warming up is no part of any time.
        started += time.perf_counter() - loading
    outputs, steps, retraces = {}, [], []
    for index, (number, feeds) in enumerate(traces.steps):
        try:
            values, result = sessions[number].step(feeds, index)
        except JitscopeError as error:
            raise reworded(error, sessions[number], index, feeds) from error.__cause__
        for name, value in zip(sessions[number].program.output_names, values, strict=False):
            outputs[f"{index}/{name}"] = value
        if shifts := traces.shifts.get(index):
            changes = tuple(Change(s.label, s.kind, s.before, s.after, (s.label,)) for s in shifts)
            retraces.append(Cause.of("", changes))
            result = _after_retrace(result, changes)
        steps.append(result)
        if on_step:
            on_step(index, result)
    compiler, host = backend.compiler, machine.host
    warnings = (*(w for session in sessions for w in session.warnings), *_warnings(machine))
    return RunResult(
        compiler.device_name if compiler else "cpu",
        tuple(steps),
        outputs,
        compiler.other_compilations if compiler else 0,
        time.perf_counter() - started,
        backend.compiled_ops,
        tuple(dict.fromkeys(warnings)),
        tuple(sorted((event for s in sessions for event in s.log), key=lambda event: event.step)),
        tuple(dict.fromkeys(backend.doubts)),
        tuple(host.assumptions.values()) if isinstance(host, AssumingHost) else (),
        tuple(retraces),
    )


def _machine(plan: Plan, options: RunOptions, host: Host) -> Machine:
    backend = DryBackend(plan) if isinstance(host, LazyHost) else JaxBackend(plan, options, host)
    return Machine(host, backend, options.policy)


def _after_retrace(result: StepResult, changes: tuple[Change, ...]) -> StepResult:
    """A new trace's clusters are new, so what made the trace makes them compile."""
    compiled = (
        dataclasses.replace(item, cause=Cause.of(item.cause.cluster, changes))
        if item.cause.kind == "first"
        else item
        for item in result.compiled
    )
    return dataclasses.replace(result, compiled=tuple(compiled))


def _warnings(machine: Machine) -> Iterator[str]:
    host = machine.host
    yield from (*machine.backend.warnings, *machine.backend.doubts, *host.warnings.values())
    yield from host.assumptions.values() if isinstance(host, AssumingHost) else ()
    if seeded := host.variables.seeded:
        names = ", ".join(map(repr, seeded[:_LISTED]))
        more = f" and {len(seeded) - _LISTED} more" if len(seeded) > _LISTED else ""
        yield (
            f"No value is saved for the variable {names}{more}, so TensorFlow would fail. "
            "Seeded values stand in, so the outputs mean nothing."
        )


def session_for(
    program: Program, plan: Plan, options: RunOptions | None = None, graph: Graph | None = None
) -> Session:
    """A session on a machine of its own, for a caller that takes the steps itself."""
    host = Host(Variables(program.variables))
    return Session(program, plan, _machine(plan, options or RunOptions(), host), graph)


def uncompiled_session(program: Program, host: Host) -> Session:
    return Session(_unclustered(program), NO_PASSES, _machine(NO_PASSES, RunOptions(), host))


def _unclustered(program: Program) -> Program:
    graph = program.graph
    members = (graph[name] for names in graph.clusters.values() for name in names)
    return program.replace(graph=graph.edited(node.with_cluster(None) for node in members))


def compile_time_stages(
    program: Program, plan: Plan, graph: Graph, step: int = 0
) -> Iterator[Stage]:
    """The compile-time passes on each cluster that a step calls, for its first signature there.

    If the step fails, the stages up to the failure come before its error.
    """
    feeds = feeds_of(program, step)
    machine = _machine(plan, RunOptions(), AssumingHost(Variables(program.variables)))
    session = Session(program, plan, machine, graph)
    failure = None
    try:
        session.step(feeds)
    except JitscopeError as error:
        failure = reworded(error, session, step, feeds)
    yield from session.compile_time_stages()
    if failure:
        raise failure


def feeds_of(program: Program, step: int) -> Mapping[str, NDArray]:
    count = len(program.workload)
    if not 0 <= step < count:
        offer = f"Choose from 0 to {count - 1}." if count else "Give it a workload first."
        raise JitscopeError(f"The workload has no step {step}. {offer}")
    return program.workload.steps[step]
