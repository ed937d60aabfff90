"""Calls clusters: looks each call up in the cache, compiles or falls back, and logs an event."""

import functools
import time
from collections.abc import Hashable, Mapping, Sequence
from dataclasses import dataclass, field

from ...graph import Graph, Node, TensorRef
from ...passes.base import Stage
from ...passes.plan import Plan, run_graph_passes
from ...passes.rewriting.padding.records import Meter, meters
from ...passes.tensorflow.encapsulate import Cluster
from ..events import CallEvent, Entry
from ..executor.activation import Activation, NodeRunner, Routine, Values
from ..executor.bodies import plan_for_bodies
from ..executor.host import Host
from ..executor.interpreter import Fallback
from ..results import Policy
from . import signatures
from .arguments import Binder
from .backends import Backend, CacheEntry
from .cache import CompileCache
from .collapse import collapse


@dataclass(eq=False)
class ClusterState:
    """One cluster, with its cache."""

    cluster: Cluster
    meter: Meter | None
    """What measures its padding, if a graph pass has padded it."""
    binder: Binder
    cache: CompileCache[CacheEntry]
    signatures: dict[Hashable, tuple[Entry, ...]] = field(default_factory=dict)
    """By cache key."""


class Dispatcher:
    def __init__(
        self,
        graph: Graph,
        stages: Sequence[Stage],
        plan: Plan,
        policy: Policy,
        host: Host,
        backend: Backend,
    ) -> None:
        """`stages` are the graph passes that made `graph`, as far as they are known."""
        self._policy, self._host, self._backend = policy, host, backend
        self._body_plan = plan_for_bodies(plan)
        self._nodes: dict[Graph, Mapping[str, Cluster]] = {}
        self._called: dict[str, Graph] = {}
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

    def clustered(self, function: str, body: Graph) -> Graph:
        if self._body_plan is None:
            return body
        if function not in self._called:
            with self._host.preparing():
                for stage in run_graph_passes(body, self._body_plan):
                    body = stage.after
                    self.warnings += stage.result.warnings
                self.bodies[function], self._called[function] = body, self._collapse(body)
        return self._called[function]

    def runner(self, activation: Activation, node: Node, fallback: Fallback) -> NodeRunner:
        cluster = self._nodes[activation.graph][node.name]
        if activation.function:
            cluster = cluster.replace(name=f"{activation.function}/{cluster.name}")
        with self._host.preparing():
            meter, binder = self._meters.get(cluster.name), Binder(cluster, self._host)
        policy = "strict" if cluster.marked_call else self._policy
        self.states.append(ClusterState(cluster, meter, binder, CompileCache(policy)))
        return functools.partial(self._call, self.states[-1], fallback)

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
        key = signatures.cache_key(cluster, arguments)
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
            CallEvent(self.step, cluster.name, signature, action, seconds, cost, elements, callers)
        )
        if outputs is not None:
            return binding.finish(outputs)
        body = entry.padded if entry else None
        return fallback(caller, node, state.cluster.body if body is None else body, inputs)

    def _compile(self, cluster: Cluster, signature: Sequence[Entry]) -> CacheEntry:
        with self._host.preparing():
            return self._backend.compile(cluster, signature)

    def _collapse(self, graph: Graph, watched: Mapping[str, Sequence[TensorRef]] = {}) -> Graph:
        collapsed = collapse(graph, watched)
        self._nodes[collapsed.graph] = collapsed.clusters
        return collapsed.graph
