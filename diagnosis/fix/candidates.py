"""One plan, with what it is predicted to compile and what it leaves uncompiled."""

from __future__ import annotations

import dataclasses
import functools
from collections import defaultdict
from collections.abc import Container, Mapping
from dataclasses import dataclass

from ... import runtime
from ...graph import Graph, JitscopeError, Program, TensorRef
from ...graph.attributes import MUST_COMPILE
from ...ops.rounding import rounds
from ...passes import Plan, Stage, run_graph_passes, run_pass
from ...passes.analysis.calls import FUNCTIONAL_OPS, functions_used, reachable_functions
from ...passes.bound_shapes import BoundShapesOptions
from ...passes.clusters import cut_clusters
from ...passes.hosting.host import is_product
from ...passes.prune import without_unneeded
from ...passes.registry import REWRITES, find_pass
from ...runtime.results import RunResult
from ..export.functions import with_clustered_calls
from ..stages import final_graph
from . import notes
from .buckets import choose_buckets, is_swollen

BOUND = "bound-shapes"


@dataclass(frozen=True, eq=False)
class Candidate:
    plan: Plan
    graph: Graph
    """After its passes."""
    result: RunResult
    notes: tuple[str, ...] = ()
    has_split: bool = False
    rounded: Container[str] = ()
    """The nodes that `bound-shapes` added."""
    hoisted: Container[str] = ()
    """The nodes that work out sizes on the host, which is no loss to compiled code."""

    @functools.cached_property
    def compilations(self) -> int:
        """As in TensorFlow, the calls of one function with `jit_compile=True` share a cache."""
        clusters, signatures = cut_clusters(self.graph), set()
        for name, uses in self.result.signatures.items():
            call = clusters[name].marked_call if name in clusters else None
            for use in uses:
                key = ((e.type, e.value is None or e.value.tobytes()) for e in use.entries)
                signatures.add((call.attr("f").name if call else name, *key))
        return len(signatures)

    @property
    def recompiles_control_flow(self) -> bool:
        """Whether a cluster that still has several signatures holds a function."""
        holders = (node.cluster for node in self.graph.nodes_with_op(*FUNCTIONAL_OPS))
        return any(len(self.result.signatures.get(name or "", ())) > 1 for name in holders)

    @functools.cached_property
    def uncompiled(self) -> int:
        """How many ops of floating-point arithmetic run on the host."""
        graph = with_clustered_calls(without_unneeded(self.graph), self.plan)
        counts: dict[str, int] = {}

        def count(body: Graph) -> int:
            nodes = [n for n in body if not (n.cluster or n.attrs.get(MUST_COMPILE))]
            inner = (counts.get(name, 0) for n in nodes for name in functions_used(graph, [n]))
            return sum(rounds(n) and n.name not in self.hoisted for n in nodes) + sum(inner)

        for name in reachable_functions(graph, graph):
            counts[name] = count(graph.body(name))
        return count(graph)

    def compiles_all_of(self, other: Candidate) -> bool:
        """A candidate may not win by leaving work, or everything, uncompiled."""
        return (
            bool(self.compilations) >= bool(other.compilations)
            and self._products >= other._products
            and self.uncompiled <= other.uncompiled
        )

    @property
    def _products(self) -> int:
        return sum(count for op, count in self.result.compiled_ops.items() if is_product(op))


def as_it_is(program: Program, plan: Plan) -> Candidate:
    stages = list(run_graph_passes(program.graph, plan))
    graph, plan = final_graph(program, stages), dataclasses.replace(plan, ready=stages)
    return Candidate(plan, graph, runtime.predict(program, plan, graph=graph))


def bounded(program: Program, plan: Plan) -> Candidate:
    """The plan with the bounds that pay."""
    stages = list(run_graph_passes(program.graph, plan.first(plan.names.index(BOUND))))
    found = _with_bounds(program, plan, final_graph(program, stages))
    return dataclasses.replace(
        found,
        plan=dataclasses.replace(found.plan, ready=(*stages, *found.plan.ready)),
        has_split=any(map(_splits_a_cluster, stages)),
        hoisted={name for stage in stages if stage.name in REWRITES for name in stage.added},
    )


def _splits_a_cluster(stage: Stage) -> bool:
    return any(d.applied and d.subject in stage.before.clusters for d in stage.decisions)


def _with_bounds(program: Program, plan: Plan, graph: Graph) -> Candidate:
    unbounded = runtime.predict(program, plan, graph=graph)
    choices = {
        name: choice
        for name, cluster in cut_clusters(graph).items()
        if len(uses := unbounded.signatures.get(name, ())) > 1
        and (choice := choose_buckets(cluster, uses))
    }
    bounds = tuple(bound for choice in choices.values() for bound in choice.bounds)
    said = [notes.too_costly(name) for name, choice in choices.items() if not choice.bounds]
    if not bounds:
        return Candidate(plan, graph, unbounded, tuple(said))
    options = BoundShapesOptions(bounds=bounds, ranks=_ranks(unbounded))
    try:
        stage = run_pass(find_pass(BOUND), graph, options)
        result = runtime.predict(program, plan, graph=stage.after)
        gains = set()
        for name, choice in choices.items():
            outcome, uses = stage.result.details.get(name), result.signatures.get(name, ())
            before = len(unbounded.signatures[name])
            if outcome and outcome.kept and uses:
                if is_swollen(choice, cut_clusters(stage.after)[name], uses):
                    said.append(notes.too_costly(name))
                elif len(uses) < before:
                    gains.add(name)
                    said.append(notes.chosen(name, outcome.kept, choice, before, len(uses)))
            said += notes.declined(name, outcome.declined if outcome else {})
        options = dataclasses.replace(
            options, bounds=tuple(b for b in bounds if b.cluster in gains)
        )
        if options.bounds != bounds:
            stage = run_pass(find_pass(BOUND), graph, options)
            result = runtime.predict(program, plan, graph=stage.after) if gains else unbounded
    except JitscopeError as error:
        return Candidate(plan, graph, unbounded, (notes.unbounded(error),))
    plan = dataclasses.replace(plan.with_options(BOUND, options), ready=[stage])
    return Candidate(plan, stage.after, result, tuple(said), rounded=set(stage.added))


def _ranks(result: RunResult) -> Mapping[TensorRef, int]:
    """Of the tensors that enter clusters, where every call agrees."""
    seen = defaultdict(set)
    for use in (use for uses in result.signatures.values() for use in uses):
        for entry in use.entries:
            seen[entry.tensor].add(len(entry.shape))
    return {ref: min(ranks) for ref, ranks in seen.items() if len(ranks) == 1}
