"""One program, ready to take steps."""

import dataclasses
import time
from collections.abc import Iterator, Mapping

import numpy as np

from ..graph import Graph, JitscopeError, NDArray, Program, TensorRef
from ..graph.attributes import MUST_COMPILE
from ..graph.facts import CALL_OPS
from ..graph.functions import reachable_functions
from ..ops import Trait, has_trait
from ..ops.core.context import Value
from ..ops.core.state import Variable
from ..passes.base import Stage
from ..passes.compile_time import run_compile_time_passes
from ..passes.plan import Plan, run_graph_passes
from ..passes.tensorflow.prune import prune
from .attribution import Attributor
from .causes import LogReader
from .events import CallEvent
from .executor.assuming_host import AssumingHost
from .executor.bodies import plan_for_bodies
from .executor.interpreter import Executor
from .executor.lazy_host import LazyHost
from .jit.dispatch import Dispatcher
from .jit.machine import Machine
from .jit.marked import with_unused_arguments
from .jit.signatures import as_known
from .preflight import require_runnable
from .results import MAX_ITERATIONS, Change, StepResult


class Session:
    """A program on a machine, which keeps its compile caches and its variables.

    `graph` is the program's graph after the plan's graph passes, if they have run already. On a
    host that only predicts, steps give no outputs.
    """

    def __init__(
        self,
        program: Program,
        plan: Plan,
        machine: Machine,
        graph: Graph | None = None,
        max_iterations: int = MAX_ITERATIONS,
        trace: int = 0,
    ) -> None:
        self.program, self.machine, self._plan, self._host = program, machine, plan, machine.host
        self.graph, stages = _prepared(program, plan, graph, machine)
        self._dispatcher = calls = Dispatcher(self.graph, stages, plan, machine, trace)
        self._executor = Executor(self._host, calls, None, max_iterations)
        self._feeds: dict[int, Mapping[str, NDArray]] = {}
        self._attributor = Attributor(
            self.graph, calls.bodies, calls.clusters, self._feeds, program.workload
        )
        self._reader = LogReader(self._attribute)
        self._initialize()

    @property
    def log(self) -> list[CallEvent]:
        return self._dispatcher.log

    def step(
        self, feeds: Mapping[str, NDArray], number: int | None = None
    ) -> tuple[list[NDArray], StepResult]:
        """The program's outputs for one set of feeds, and what its clusters did."""
        calls, host = self._dispatcher, self._host
        calls.step, logged = len(self._feeds) if number is None else number, len(calls.log)
        self._feeds[calls.step] = feeds
        started = time.perf_counter() - host.preparing_s
        values = self._executor.run(calls.graph, feeds)
        fetches = zip(self.program.graph.outputs, values, strict=True)
        outputs = [] if isinstance(host, LazyHost) else [self._fetched(*pair) for pair in fetches]
        seconds, events = time.perf_counter() - host.preparing_s - started, calls.log[logged:]
        return outputs, self._reader.step(events, seconds - sum(event.seconds for event in events))

    def compile_time_stages(self) -> Iterator[Stage]:
        """The compile-time passes on each cluster that has been called, for its first signature."""
        for state in (state for state in self._dispatcher.states if state.signatures):
            cluster = self._dispatcher.clusters[state.cluster.name]
            signature = as_known(next(iter(state.signatures.values())))
            yield from run_compile_time_passes(cluster, signature, self._plan)

    @property
    def may_compile(self) -> bool:
        has_calls = any(body.nodes_with_op(*CALL_OPS) for body in self.graph.all_bodies())
        return bool(self.graph.clusters or (has_calls and plan_for_bodies(self._plan)))

    @property
    def warnings(self) -> Iterator[str]:
        if "cluster-all" not in self._plan.names:
            yield from _xla_only_warnings(self.graph)
        yield from self._dispatcher.warnings

    def _initialize(self) -> None:
        if (initializer := self.program.initializer) is None:
            return
        self._host.variables.assets = initializer.assets
        try:
            require_runnable(initializer.graph)
            Executor(self._host).run(initializer.graph, initializer.feeds)
        except JitscopeError as error:
            self._dispatcher.warnings.append(f"The model's init op could not be run. {error}")

    def _attribute(self, change: Change, index: int, before: CallEvent, after: CallEvent) -> Change:
        change, labels = self._attributor(change, index, before, after), self.program.labels
        inputs = tuple(dict.fromkeys(labels.get(name, name) for name in change.inputs))
        return dataclasses.replace(change, inputs=inputs)

    def _fetched(self, ref: TensorRef, value: Value | None) -> NDArray:
        node = self.program.graph[ref.node]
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


def _prepared(
    program: Program, plan: Plan, passed: Graph | None, machine: Machine
) -> tuple[Graph, list[Stage]]:
    """What the fetches need of the graph after its passes, and the passes that ran here."""
    needed = prune(program.graph if passed is None else passed).graph
    require_runnable(needed, needs_rules=not isinstance(machine.host, AssumingHost))
    stages = list(run_graph_passes(program.graph, plan)) if passed is None else []
    graph = prune(stages[-1].after).graph if stages else needed
    is_as_traced = "cluster-all" in plan.names and "bound-shapes" not in plan.names
    return (with_unused_arguments(graph, program) if is_as_traced else graph), stages


def _xla_only_warnings(graph: Graph) -> Iterator[str]:
    """TensorFlow looks for an ordinary kernel before it clusters, so a cluster does not help."""
    plain = [node for node in graph if not node.get(MUST_COMPILE)]
    called = [node for name in reachable_functions(graph, plain) for node in graph.body(name)]
    for node in (*graph, *called):
        if has_trait(node.op, Trait.XLA_ONLY):
            yield (
                f"Node '{node.name}' ({node.op}) has no kernel outside XLA, so TensorFlow would "
                "fail here. Use jit_compile=True."
            )
