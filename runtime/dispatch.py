"""Calls clusters: looks each call up in the cache, compiles or falls back, and keeps the record."""

from __future__ import annotations

import functools
import time
from collections import defaultdict
from collections.abc import Callable, Hashable, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Protocol

from ..graph import Graph, NDArray, Node, TensorRef, Workload
from ..passes.base import Stage
from ..passes.clusters import Cluster
from ..passes.padding.records import Meter, meters
from ..passes.plan import Plan, run_graph_passes
from . import signatures
from .activation import Activation, Firing, Routine, Values
from .arguments import Binder
from .bodies import plan_for_bodies
from .cache import CompileCache
from .causes import Call, Explainer, Step
from .collapse import Collapsed, collapse
from .executor import Fallback
from .host import Host
from .provenance import Scope
from .results import (
    Action,
    Cause,
    ClusterStep,
    Compilation,
    Entry,
    Policy,
    SignatureUse,
    StepResult,
)

Cells = tuple[int, int]
"""The real cells that a call computed, and all of them, padding included."""
Runner = Callable[[Values], tuple[Values, Cells | None]]


@dataclass(frozen=True, eq=False)
class Compiled:
    """What the cache keeps for one signature."""

    report: Compilation
    run: Runner | None
    """None in a prediction, which follows the cluster's nodes instead."""
    padded: Graph | None = None
    """What a prediction follows if those nodes read padding, which the host's tensors lack."""


class Backend(Protocol):
    def compile(self, call: Call, report: Compilation) -> Compiled: ...


@dataclass(eq=False)
class Site:
    """One cluster, and all that is remembered of its calls."""

    cluster: Cluster
    meter: Meter | None
    """If a graph pass has padded it."""
    binder: Binder
    cache: CompileCache[Compiled]
    """By the `id` of an item of `signatures`, which is quicker to hash than its key."""
    signatures: dict[Hashable, tuple[Entry, ...]] = field(default_factory=dict)
    first: Call | None = None
    previous: Call | None = None
    key: Hashable = None
    """That of the previous call."""
    last_miss: Cause | None = None

    @property
    def uses(self) -> tuple[SignatureUse, ...]:
        counts = self.cache.requests
        return tuple(SignatureUse(item, counts[id(item)]) for item in self.signatures.values())


@dataclass(eq=False)
class _Tally:
    """One cluster's calls so far in this step."""

    actions: dict[Action, int] = field(default_factory=lambda: defaultdict(int))
    compile_s: float = 0.0
    run_s: float = 0.0


class Dispatcher:
    def __init__(
        self,
        graph: Graph,
        stages: Sequence[Stage],
        plan: Plan,
        policy: Policy,
        workload: Workload,
        host: Host,
        backend: Backend,
    ) -> None:
        """`stages` are the graph passes that made `graph`, as far as they are known."""
        self._policy, self._host, self._backend = policy, host, backend
        self._body_plan = plan_for_bodies(plan)
        self._explainer = Explainer(workload)
        self._root = Scope(graph)
        self._collapsed: dict[Graph, Collapsed] = {}
        self._called: dict[str, Graph] = {}
        self.sites: list[Site] = []
        """In the order of their first calls."""
        self.warnings = [warning for stage in stages for warning in stage.result.warnings]
        self._meters = {
            cluster: meter
            for stage in stages
            for cluster, meter in meters(stage.result).items()
            if all(ref.node in graph for ref in meter.needs)
        }
        self.graph = self._collapse(graph, {name: m.needs for name, m in self._meters.items()})
        """What the executor runs."""
        self.begin({})

    def begin(self, feeds: Mapping[str, NDArray]) -> None:
        """Starts the record of a step."""
        self._step = Step(feeds)
        self._tallies: dict[str, _Tally] = defaultdict(_Tally)
        self._compiled: list[Compilation] = []
        self._missed: list[Cause] = []
        self._cells: list[Cells] = []

    def report(self, seconds: float) -> StepResult:
        """The step so far, which took `seconds` in all."""
        clusters = {
            name: ClusterStep(dict(tally.actions), tally.compile_s, tally.run_s)
            for name, tally in self._tallies.items()
        }
        compile_s = sum(tally.compile_s for tally in self._tallies.values())
        compiled, missed = tuple(self._compiled), tuple(self._missed)
        real, total = (sum(cells[side] for cells in self._cells) for side in (0, 1))
        padding = 1 - real / total if total else None
        return StepResult(clusters, compiled, missed, compile_s, seconds - compile_s, padding)

    def clustered(self, function: str, body: Graph) -> Graph:
        if self._body_plan is None:
            return body
        if function not in self._called:
            for stage in run_graph_passes(body, self._body_plan):
                body = stage.after
                self.warnings += stage.result.warnings
            self._called[function] = self._collapse(body)
        return self._called[function]

    def firing(self, scope: Activation, node: Node, fallback: Fallback) -> Firing:
        cluster = self._collapsed[scope.graph].clusters[node.name]
        if scope.function:
            cluster = cluster.replace(name=f"{scope.function}/{cluster.name}")
        meter, binder = self._meters.get(cluster.name), Binder(cluster, self._host)
        policy = "strict" if cluster.marked_call else self._policy
        self.sites.append(Site(cluster, meter, binder, CompileCache(policy)))
        return functools.partial(self._call, self.sites[-1], fallback)

    def _call(
        self, site: Site, fallback: Fallback, scope: Activation, node: Node, inputs: Values
    ) -> Values | Routine:
        """A loop comes here in every iteration, so a hit takes the shortest way."""
        cluster, arguments, binding = site.cluster, inputs, None
        if meter := site.meter:
            self._cells.append(meter.measure(inputs[len(cluster.inputs) :]))
            arguments = inputs[: len(cluster.inputs)]
        if site.binder.is_needed:
            binding = site.binder.bind(arguments)
            cluster, arguments = binding.cluster, binding.arguments
        tally, call = self._tallies[cluster.name], site.previous
        key = signatures.cache_key(cluster, arguments)
        if call is None or call.step is not self._step or key != site.key:
            if key not in site.signatures:
                site.signatures[key] = signatures.entries(cluster, arguments)
            call = Call(cluster, site.signatures[key], self._step)
        if compiled := site.cache.hit(id(call.signature)):
            tally.actions["hit"] += 1
        else:
            compiled = self._miss(site, scope, call, tally)
        site.previous, site.key = call, key
        if compiled is None or compiled.run is None:
            padded = compiled.padded if compiled else None
            return fallback(scope, node, site.cluster.body if padded is None else padded, inputs)
        started = time.perf_counter()
        outputs, cells = compiled.run(arguments)
        tally.run_s += time.perf_counter() - started
        if cells:
            self._cells.append(cells)
        return binding.finish(outputs) if binding else outputs

    def _miss(self, site: Site, scope: Activation, call: Call, tally: _Tally) -> Compiled | None:
        site.first = site.first or call
        started = time.perf_counter()
        action, compiled = site.cache.request(
            id(call.signature), lambda: self._compile(site, scope, call)
        )
        tally.actions[action] += 1
        if compiled is None:
            self._missed.append(self._cause(site, scope, call))
        else:
            self._compiled.append(compiled.report)
            tally.compile_s += time.perf_counter() - started
        return compiled

    def _compile(self, site: Site, scope: Activation, call: Call) -> Compiled:
        lines = (f"{e.tensor.short}: {signatures.describe_entry(e)}" for e in call.signature)
        report = Compilation(self._cause(site, scope, call), tuple(lines))
        return self._backend.compile(call, report)

    def _cause(self, site: Site, scope: Activation, call: Call) -> Cause:
        """A call that repeats one that missed, as under `lazy`, misses for the same reason."""
        if site.previous is None or site.last_miss is None:
            site.last_miss = Cause(site.cluster.name, "first")
        elif site.previous.signature is not call.signature:
            site.last_miss = self._explainer.cause(self._scope(scope), site.previous, call)
        return site.last_miss

    def _scope(self, activation: Activation) -> Scope:
        chain = []
        while activation.caller:
            chain.append(activation)
            activation = activation.caller
        scope = self._root
        for inner in reversed(chain):
            assert inner.call and inner.function
            collapsed = self._collapsed.get(inner.graph)
            body = collapsed.source if collapsed else inner.graph
            scope = scope.enter(inner.call.name, inner.function, body)
        return scope

    def _collapse(self, graph: Graph, watched: Mapping[str, Sequence[TensorRef]] = {}) -> Graph:
        collapsed = collapse(graph, watched)
        self._collapsed[collapsed.graph] = collapsed
        return collapsed.graph
