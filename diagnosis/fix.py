"""Plans the `fix` pipeline from a workload, by predicting what each candidate would compile."""

import dataclasses
from collections.abc import Iterator, Sequence
from dataclasses import dataclass

from .. import runtime
from ..graph import Graph, JitscopeError, Program, TensorRef
from ..graph.wording import counted, format_seconds
from ..passes import PassChoice, Plan, Stage, make_plan, run_graph_passes, run_pass
from ..passes.analysis.calls import FUNCTIONAL_OPS
from ..passes.bound_shapes import Bound, BoundShapesOptions
from ..passes.clusters import cut_clusters
from ..passes.hoist_shape_math import HoistOptions
from ..passes.hosting.host import is_product
from ..passes.inlining import plain_calls
from ..passes.lower_control_flow import LowerOptions
from ..passes.registry import find_pass
from ..runtime.results import RunResult
from .buckets import Choice, choose_buckets
from .stages import final_graph

_BOUND = "bound-shapes"


@dataclass(frozen=True)
class _Candidate:
    plan: Plan
    result: RunResult
    notes: tuple[str, ...] = ()
    has_split: bool = False
    has_inner_clusters: bool = False
    """Some lie inside called functions, where nothing can be bounded."""
    recompiles_control_flow: bool = False
    """A cluster that still has several signatures holds a function."""


def best_plan(program: Program, plan: Plan, may_swap: bool) -> tuple[Plan, tuple[str, ...]]:
    """`plan` with bounds, and what was chosen. With `may_swap` its passes may change too."""
    best = _bounded(program, plan)
    if not may_swap:
        return best.plan, best.notes
    if best.result.compilations > 1 and _has_calls(program.graph):
        note = "Calls are inlined, so that the sizes inside them can be bounded."
        inlining = plan.with_options("lower-control-flow", LowerOptions(inline_calls=True))
        best = _better(best, _bounded(program, inlining), note)
    if best.recompiles_control_flow:
        note = "While, If and Case are lowered, so that the sizes inside them can be bounded."
        options = LowerOptions(inline_calls=True, unmarked=True)
        lowering = plan.with_options("lower-control-flow", options)
        best = _better(best, _bounded(program, lowering), note)
    if best.has_split:
        note = "Splitting a cluster at a window would compile more, so each stays whole."
        best = _better(best, _bounded(program, _with_tensorflows_rewrites(best.plan)), note)
    if best.has_inner_clusters or best.result.compilations > len(best.result.signatures):
        best = _no_worse_than_tensorflow(program, best)
    return best.plan, best.notes


def _no_worse_than_tensorflow(program: Program, best: _Candidate) -> _Candidate:
    plan = make_plan(PassChoice())
    note = "TensorFlow's own passes do best here, so they are kept."
    try:
        plain = _Candidate(plan, runtime.predict(program, plan), (note,))
    except JitscopeError:
        return best
    is_fewer = 0 < plain.result.compilations < best.result.compilations
    return plain if is_fewer or _heavy(best) < _heavy(plain) else best


def _better(best: _Candidate, rival: _Candidate, note: str) -> _Candidate:
    """A rival may not win by leaving heavy work, or everything, uncompiled."""
    is_fewer = 0 < rival.result.compilations < best.result.compilations
    if not is_fewer or _heavy(rival) < _heavy(best):
        return best
    return dataclasses.replace(rival, notes=(note, *rival.notes))


def _heavy(candidate: _Candidate) -> int:
    return sum(count for op, count in candidate.result.compiled_ops.items() if is_product(op))


def _has_calls(graph: Graph) -> bool:
    return any(map(plain_calls, graph.all_bodies()))


def _bounded(program: Program, plan: Plan) -> _Candidate:
    stages = list(run_graph_passes(program.graph, plan.first(plan.names.index(_BOUND))))
    graph = final_graph(program, stages)
    found = _with_bounds(program, plan, graph)
    signatures = found.result.signatures
    holders = (node.cluster for node in graph.nodes_with_op(*FUNCTIONAL_OPS) if node.cluster)
    return dataclasses.replace(
        found,
        plan=dataclasses.replace(found.plan, ready=(*stages, *found.plan.ready)),
        has_split=any(map(_splits_a_cluster, stages)),
        has_inner_clusters=bool(signatures.keys() - graph.clusters.keys()),
        recompiles_control_flow=any(len(signatures.get(name, ())) > 1 for name in holders),
    )


def _splits_a_cluster(stage: Stage) -> bool:
    return any(d.applied and d.subject in stage.before.clusters for d in stage.decisions)


def _with_tensorflows_rewrites(plan: Plan) -> Plan:
    """TensorFlow's own Slice rewrite never splits a cluster, as it checks nothing on the host."""
    names = plan.names
    at = names.index("dynamic-windows")
    names[at : at + 1] = "increase-dynamism", "decluster"
    plan = dataclasses.replace(plan, graph_passes=tuple(map(find_pass, names)))
    plan = plan.with_options(_BOUND, BoundShapesOptions())
    return plan.with_options("hoist-shape-math", HoistOptions(split_clusters=False))


def _with_bounds(program: Program, plan: Plan, graph: Graph) -> _Candidate:
    unbounded = runtime.predict(program, plan, graph=graph)
    choices = {
        name: choice
        for name, cluster in cut_clusters(graph).items()
        if len(uses := unbounded.signatures.get(name, ())) > 1
        and (choice := choose_buckets(cluster, uses))
    }
    bounds = tuple(bound for choice in choices.values() for bound in choice.bounds)
    notes = [
        f"{name} is left as it is: padding would take longer than its compilations do."
        for name, choice in choices.items()
        if not choice.bounds
    ]
    if not bounds:
        return _Candidate(plan, unbounded, tuple(notes))
    options = BoundShapesOptions(bounds=bounds, ranks=_ranks(unbounded))
    try:
        stage = run_pass(find_pass(_BOUND), graph, options)
        bounded = runtime.predict(program, plan, graph=stage.after)
    except JitscopeError as error:
        return _Candidate(plan, unbounded, (f"No size is bounded. {error}",))
    gains = set()
    for name, choice in choices.items():
        outcome = stage.result.details.get(name)
        before, after = len(unbounded.signatures[name]), len(bounded.signatures.get(name, ()))
        if outcome and after < before:
            gains.add(name)
            notes.append(_chosen(name, outcome.kept, choice, before, after))
        declined = outcome.declined if outcome else {}
        for reason in dict.fromkeys(declined.values()):
            subjects = _subjects([bound for bound, why in declined.items() if why == reason])
            notes.append(f"{name}: left as it is: {subjects}. {reason.rstrip('.')}.")
    kept = tuple(bound for bound in bounds if bound.cluster in gains)
    plan = plan.with_options(_BOUND, dataclasses.replace(options, bounds=kept))
    plan = dataclasses.replace(plan, ready=[stage] if kept == bounds else ())
    return _Candidate(plan, bounded, tuple(notes))


def _ranks(result: RunResult) -> dict[TensorRef, int]:
    return {e.tensor: len(e.shape) for uses in result.signatures.values() for e in uses[0].entries}


def _subjects(bounds: Sequence[Bound]) -> str:
    parts = {"axis": "axis", "value": "element"}
    shown = [f"{parts[b.kind]} {b.index} of '{b.tensor.short}'" for b in bounds[:2]]
    return ", ".join(shown) + (f" and {len(bounds) - 2} more" if len(bounds) > 2 else "")


def _chosen(name: str, kept: Sequence[Bound], choice: Choice, before: int, after: int) -> str:
    cost = f"about {format_seconds(choice.padding_s)}" if choice.padding_s >= 1e-3 else "under 1 ms"
    return (
        f"{name}: {'; '.join(_roundings(kept))}. That takes {counted(before, 'signature')} to "
        f"{after:,}, for {cost} of padding."
    )


def _roundings(bounds: Sequence[Bound]) -> Iterator[str]:
    for buckets in dict.fromkeys(bound.buckets for bound in bounds):
        yield f"{_subjects([b for b in bounds if b.buckets == buckets])} padded to {buckets}"
