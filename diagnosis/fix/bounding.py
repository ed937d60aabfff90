"""Adds to a plan the bounds that pay, as a prediction with and without them shows."""

import dataclasses
from collections import defaultdict
from collections.abc import Mapping

from ... import runtime
from ...graph import Graph, JitscopeError, Program, TensorRef
from ...passes import Plan, Stage, run_graph_passes, run_pass
from ...passes.fix.bound_shapes import BoundShapesOptions
from ...passes.registry import REWRITES, find_pass
from ...passes.tensorflow.encapsulate import cut_clusters
from ...runtime.results import RunResult
from ..stages import final_graph
from . import notes
from .buckets import choose_buckets, is_swollen
from .candidates import Candidate

BOUND = "bound-shapes"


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
    """The rank of each tensor that enters a cluster, where every call agrees on it."""
    seen = defaultdict(set)
    for use in (use for uses in result.signatures.values() for use in uses):
        for entry in use.entries:
            seen[entry.tensor].add(len(entry.shape))
    return {ref: min(ranks) for ref, ranks in seen.items() if len(ranks) == 1}
