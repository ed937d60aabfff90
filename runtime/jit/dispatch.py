"""Calls clusters: looks each call up in the cache, compiles or falls back, and logs an event."""

import contextlib
import functools
import time
from collections.abc import Hashable, Mapping, Sequence
from dataclasses import dataclass, field

from ...analysis.obstacles import CompileError, Obstacle, border_obstacles, kernel_obstacles
from ...graph import Graph, JitscopeError, Node, TensorRef
from ...graph.attributes import COMPILE
from ...graph.facts import VARIABLE_OPS
from ...passes.base import Stage
from ...passes.plan import Plan, run_graph_passes
from ...passes.rewriting.padding.records import Meter, meters
from ...passes.tensorflow.encapsulate import Cluster
from ..events import CallEvent, Entry
from ..executor.activation import Activation, NodeRunner, Routine, Values
from ..executor.assuming_host import AssumingHost
from ..executor.bodies import plan_for_bodies
from ..executor.interpreter import Fallback
from . import signatures
from .arguments import Binder, Binding
from .backends import CacheEntry
from .cache import CompileCache
from .collapse import collapse
from .machine import Machine
from .marked import function_of


@dataclass(eq=False)
class ClusterState:
    """One cluster, with its cache."""

    cluster: Cluster
    meter: Meter | None
    """What measures its padding, if a graph pass has padded it."""
    binder: Binder
    cache: CompileCache[CacheEntry]
    function: str
    """The marked function whose cache that is, if any."""
    signatures: dict[Hashable, tuple[Entry, ...]] = field(default_factory=dict)
    """By cache key."""


class Dispatcher:
    def __init__(
        self,
        graph: Graph,
        stages: Sequence[Stage],
        plan: Plan,
        machine: Machine,
        trace: int = 0,
    ) -> None:
        """`stages` are the graph passes that made `graph`, as far as they are known."""
        self._plan, self._machine, self._trace = plan, machine, trace
        self._host, self._backend = machine.host, machine.backend
        self._nodes: dict[Graph, Mapping[str, Cluster]] = {}
        self._called: dict[tuple[str, bool], Graph] = {}
        self.step = 0
        self.log: list[CallEvent] = []
        self.states: list[ClusterState] = []
        """The clusters, in the order of their first calls."""
        self.bodies: dict[str, Graph] = {}
        """The body of each function that has been called, after its graph passes."""
        self.clusters: dict[str, Cluster] = {}
        """Each cluster that has been called, as its first call bound its variables."""
        self.warnings = [warning for stage in stages for warning in stage.result.warnings]
        self._meters = {
            cluster: meter
            for stage in stages
            for cluster, meter in meters(stage.result).items()
            if all(ref.node in graph for ref in meter.needs)
        }
        self.graph = self._collapse(graph, {name: m.needs for name, m in self._meters.items()})
        """What the executor runs."""

    def clustered(self, function: str, body: Graph, is_called: bool) -> Graph:
        if (function, is_called) not in self._called:
            plan = plan_for_bodies(self._plan, is_called)
            with self._host.preparing():
                for stage in run_graph_passes(body, plan) if plan else ():
                    body = stage.after
                    self.warnings += stage.result.warnings
                self.bodies[function] = body
                self._called[function, is_called] = self._collapse(body) if plan else body
        return self._called[function, is_called]

    def runner(self, activation: Activation, node: Node, fallback: Fallback) -> NodeRunner:
        """What was marked is compiled strictly, and the callers of one function share a cache."""
        cluster = self._nodes[activation.graph][node.name]
        name = f"{activation.function}/{cluster.name}" if activation.function else cluster.name
        is_marked = "cluster-all" in self._plan.names or any(cluster.marked_calls)
        is_asked = any(cluster.body[member].get(COMPILE) for member in cluster.members)
        cluster = cluster.replace(name=name, is_unchecked=is_marked or is_asked)
        with self._host.preparing():
            meter, binder = self._meters.get(cluster.name), Binder(cluster, self._host)
            obstacles = self._obstacles(cluster, self.bodies.get(activation.function or ""))
        function = function_of(call) if (call := cluster.marked_call) else ""
        cache = self._machine.cache(function or (self._trace, name), is_marked)
        self.states.append(ClusterState(cluster, meter, binder, cache, function))
        if obstacles:
            return functools.partial(self._refuse, self.states[-1], obstacles)
        return functools.partial(self._call, self.states[-1], fallback)

    def _obstacles(self, cluster: Cluster, body: Graph | None) -> list[Obstacle]:
        """Those that hold for every signature."""
        graph = self.graph if body is None else body
        entering = zip(cluster.body.arguments, cluster.inputs, strict=True)
        devices = {
            argument.name: graph[ref.node].device
            for argument, ref in entering
            if ref.node in graph and graph[ref.node].op in VARIABLE_OPS
        }
        border = border_obstacles(cluster.body, devices if cluster.is_unchecked else {})
        return [*border, *kernel_obstacles(cluster.body, list(cluster.body))]

    def _refuse(
        self,
        state: ClusterState,
        obstacles: list[Obstacle],
        _: Activation,
        __: Node,
        inputs: Values,
    ) -> Values:
        """Raises with the obstacles of this signature too, as far as they can be found."""
        with contextlib.suppress(JitscopeError):
            binding = state.binder.bind(inputs[: len(state.cluster.inputs)])
            signature = signatures.entries(binding.cluster, binding.arguments)
            obstacles = obstacles + self._backend.judge(binding.cluster, signature).obstacles
        raise CompileError(obstacles)

    def _call(
        self,
        state: ClusterState,
        fallback: Fallback,
        caller: Activation,
        node: Node,
        inputs: Values,
    ) -> Values | Routine:
        """One call. The tensors that the meter reads come after the cluster's own inputs."""
        count = len(state.cluster.inputs)
        binding = state.binder.bind(inputs[:count])
        cluster, arguments = binding.cluster, binding.arguments
        key = binding.form, signatures.cache_key(cluster, arguments)
        if key not in state.signatures:
            state.signatures[key] = signatures.entries(cluster, arguments)
        signature = state.signatures[key]
        self.clusters.setdefault(cluster.name, cluster)
        action, entry = state.cache.request(key, lambda: self._compile(cluster, signature))
        cost = entry.cost if entry and action == "compile" else None
        elements = state.meter.measure(inputs[count:]) if state.meter else None
        seconds, outputs = 0.0, None
        if entry and entry.run:
            started = time.perf_counter()
            outputs, padded = entry.run(arguments)
            seconds, elements = time.perf_counter() - started, elements or padded
        callers = () if action == "hit" else caller.callers
        self.log.append(
            CallEvent(
                self.step,
                cluster.name,
                signature,
                action,
                seconds,
                cost,
                elements,
                callers,
                state.function,
            )
        )
        if outputs is not None:
            return binding.finish(outputs)
        body = entry.padded if entry else None
        body = state.cluster.body if body is None else body
        routine = fallback(caller, node, body, inputs[:count], cluster.is_unchecked)
        if cluster.is_unchecked and isinstance(self._host, AssumingHost):
            return self._past_failures(routine, self._host, binding, signature)
        return routine

    def _past_failures(
        self, routine: Routine, host: AssumingHost, binding: Binding, signature: Sequence[Entry]
    ) -> Routine:
        try:
            return (yield routine)
        except JitscopeError as failure:
            results = self._backend.judge(binding.cluster, signature).results
            return binding.finish(host.past(failure, results))

    def _compile(self, cluster: Cluster, signature: Sequence[Entry]) -> CacheEntry:
        with self._host.preparing():
            return self._backend.compile(cluster, signature)

    def _collapse(self, graph: Graph, watched: Mapping[str, Sequence[TensorRef]] = {}) -> Graph:
        collapsed = collapse(graph, watched)
        self._nodes[collapsed.graph] = collapsed.clusters
        return collapsed.graph
