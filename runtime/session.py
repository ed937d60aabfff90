"""Runs or predicts a workload, step by step."""

import time
from collections.abc import Callable, Iterator, Mapping

import numpy as np

from ..graph import Graph, JitscopeError, NDArray, Program, TensorRef
from ..graph.facts import CALL_OPS
from ..graph.functions import reachable_functions
from ..ops import Trait, has_trait
from ..ops.core.context import Value
from ..ops.core.state import Variable, Variables
from ..passes.base import Stage
from ..passes.compile_time import run_compile_time_passes
from ..passes.plan import Plan, run_graph_passes
from ..passes.tensorflow.prune import prune
from .attribution import Attributor
from .causes import LogReader
from .executor.bodies import plan_for_bodies
from .executor.host import Host
from .executor.interpreter import Executor
from .executor.lazy_host import LazyHost
from .jit.backends import DryBackend, JaxBackend
from .jit.dispatch import Dispatcher
from .jit.signatures import as_known
from .preflight import require_feeds, require_runnable
from .results import Policy, RunOptions, RunResult, StepResult

OnStep = Callable[[int, StepResult], None]

_NO_PASSES = Plan("uncompiled", (), ())
_LISTED = 3


class Session:
    """A program that is ready to take steps. It keeps its compile caches and its variables.

    `graph` is the program's graph after the plan's graph passes, if they have run already.
    A `dry` session predicts: it compiles nothing, and its steps give no outputs.
    """

    def __init__(
        self,
        program: Program,
        plan: Plan,
        options: RunOptions | None = None,
        graph: Graph | None = None,
        dry: bool = False,
        host: Host | None = None,
    ) -> None:
        self._started = time.perf_counter() - (plan.planning_s if graph is None else 0)
        options = options or RunOptions()
        self._program, self._dry = program, dry
        self._graph, stages = _prepared(program, plan, graph)
        self._plan = plan
        self._host = host or (LazyHost if dry else Host)(Variables(program.variables))
        self._backend = DryBackend(plan) if dry else JaxBackend(plan, options, self._host)
        if isinstance(self._backend, JaxBackend) and (options.device or self._may_compile):
            loading = time.perf_counter()
            self._backend.start()  # Now, so that warming up is no part of any time.
            self._started += time.perf_counter() - loading
        self._dispatcher = calls = Dispatcher(
            self._graph, stages, plan, options.policy, self._host, self._backend
        )
        self._executor = Executor(self._host, calls, None, options.max_iterations)
        self._feeds: dict[int, Mapping[str, NDArray]] = {}
        self._reader = LogReader(
            Attributor(self._graph, calls.bodies, calls.clusters, self._feeds, program.workload)
        )

    def step(self, feeds: Mapping[str, NDArray]) -> tuple[list[NDArray], StepResult]:
        """The program's outputs for one set of feeds, and what its clusters did."""
        calls, host = self._dispatcher, self._host
        calls.step, logged = len(self._feeds), len(calls.log)
        self._feeds[calls.step] = feeds
        started = time.perf_counter() - host.preparing_s
        values = self._executor.run(calls.graph, feeds)
        fetches = zip(self._program.graph.outputs, values, strict=True)
        outputs = [] if self._dry else [self._fetched(ref, value) for ref, value in fetches]
        seconds, events = time.perf_counter() - host.preparing_s - started, calls.log[logged:]
        return outputs, self._reader.step(events, seconds - sum(event.seconds for event in events))

    def run(self, on_step: OnStep | None = None) -> RunResult:
        """Takes every step of the program's workload."""
        workload = self._program.workload
        require_feeds(self._graph, workload.steps)
        outputs, steps = {}, []
        for index, feeds in enumerate(workload.steps):
            values, result = self.step(feeds)
            for name, value in zip(self._program.output_names, values, strict=False):
                outputs[f"{index}/{name}"] = value
            steps.append(result)
            if on_step:
                on_step(index, result)
        compiler = self._backend.compiler
        return RunResult(
            compiler.device_name if compiler else "cpu",
            tuple(steps),
            outputs,
            compiler.other_compilations if compiler else 0,
            time.perf_counter() - self._started,
            self._backend.compiled_ops,
            tuple(dict.fromkeys(self._all_warnings())),
            tuple(self._dispatcher.log),
        )

    def compile_time_stages(self) -> Iterator[Stage]:
        """The compile-time passes on each cluster that has been called, for its first signature."""
        for state in (state for state in self._dispatcher.states if state.signatures):
            cluster = self._dispatcher.clusters[state.cluster.name]
            signature = as_known(next(iter(state.signatures.values())))
            yield from run_compile_time_passes(cluster, signature, self._plan)

    @property
    def _may_compile(self) -> bool:
        calls = self._graph.nodes_with_op(*CALL_OPS)
        return bool(self._graph.clusters or (calls and plan_for_bodies(self._plan)))

    def _fetched(self, ref: TensorRef, value: Value | None) -> NDArray:
        node = self._program.graph[ref.node]
        if isinstance(value, Variable):
            value = self._host.read(node, value)
        if value is None:
            raise JitscopeError(
                f"'{ref}' has no value, since it lies on a branch that was not taken. "
                "Fetch the Merge that joins the branches.",
                [ref.node],
            )
        value = self._host.fetch(value)
        if not isinstance(value, np.ndarray):
            raise JitscopeError(
                f"'{ref}' is a handle or a list, not an array. Fetch what is read from it.",
                [ref.node],
            )
        return value

    def _all_warnings(self) -> Iterator[str]:
        if all(step.name != "cluster-all" for step in self._plan.graph_passes):
            yield from _xla_only_warnings(self._graph)
        yield from (*self._dispatcher.warnings, *self._backend.warnings)
        for state in self._dispatcher.states:
            if refusal := state.cache.refusal:
                yield f"{state.cluster.name} cannot be compiled, so it runs without XLA. {refusal}"
        if seeded := self._host.variables.seeded:
            names = ", ".join(map(repr, seeded[:_LISTED]))
            more = f" and {len(seeded) - _LISTED} more" if len(seeded) > _LISTED else ""
            yield (
                f"No value is saved for the variable {names}{more}, so TensorFlow would fail. "
                "Seeded values stand in, so the outputs mean nothing."
            )


def run(
    program: Program,
    plan: Plan,
    options: RunOptions | None = None,
    on_step: OnStep | None = None,
    graph: Graph | None = None,
) -> RunResult:
    """Runs the plan's graph passes, unless `graph` is their result, and then every step."""
    return Session(program, plan, options, graph).run(on_step)


def run_uncompiled(program: Program) -> RunResult:
    """Runs every node on the host, whatever clusters the graph names. This is the oracle."""
    return uncompiled_session(program).run()


def uncompiled_session(program: Program, host: Host | None = None) -> Session:
    graph = program.graph
    unmarked = [
        graph[name].with_cluster(None) for names in graph.clusters.values() for name in names
    ]
    return Session(program.replace(graph=graph.edited(unmarked)), _NO_PASSES, host=host)


def predict(
    program: Program, plan: Plan, policy: Policy = "strict", graph: Graph | None = None
) -> RunResult:
    """The counts, causes and signatures that `run` would give, with nothing compiled."""
    return Session(program, plan, RunOptions(policy), graph, dry=True).run()


def compile_time_stages(
    program: Program, plan: Plan, graph: Graph, step: int = 0
) -> Iterator[Stage]:
    """The compile-time passes on each cluster that a step calls, for its first signature there.

    If the step fails, the stages up to the failure come before its error.
    """
    feeds = feeds_of(program, step)
    session = Session(program, plan, graph=graph, dry=True)
    failure = None
    try:
        session.step(feeds)
    except JitscopeError as error:
        failure = error
    yield from session.compile_time_stages()
    if failure:
        raise failure


def feeds_of(program: Program, step: int) -> Mapping[str, NDArray]:
    count = len(program.workload)
    if not 0 <= step < count:
        offer = f"Choose from 0 to {count - 1}." if count else "Give it a workload first."
        raise JitscopeError(f"The workload has no step {step}. {offer}")
    return program.workload.steps[step]


def _prepared(program: Program, plan: Plan, passed: Graph | None) -> tuple[Graph, list[Stage]]:
    """What the fetches need of the graph after its passes, and the passes that ran here."""
    needed = prune(program.graph if passed is None else passed).graph
    require_runnable(needed)
    stages = list(run_graph_passes(program.graph, plan)) if passed is None else []
    return prune(stages[-1].after).graph if stages else needed, stages


def _xla_only_warnings(graph: Graph) -> Iterator[str]:
    """TensorFlow looks for an ordinary kernel before it clusters, so a cluster does not help."""
    called = [node for name in reachable_functions(graph, graph) for node in graph.body(name)]
    for node in (*graph, *called):
        if has_trait(node.op, Trait.XLA_ONLY):
            yield (
                f"Node '{node.name}' ({node.op}) has no kernel outside XLA, so TensorFlow would "
                "fail here. Use jit_compile=True."
            )
