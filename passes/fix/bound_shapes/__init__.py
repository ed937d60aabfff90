"""Rounds varying sizes up to buckets, so that a cluster compiles once for each bucket.

The result holds only standard ops. It pads on the host, masks inside the cluster and trims on the
host again, and every tensor that leaves a cluster keeps its name and its true shape.
"""

import dataclasses
from collections import defaultdict
from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass
from typing import NamedTuple

from ....analysis.shapes import infer_shapes
from ....graph import Graph
from ....graph.paths import ancestors
from ....ops.padding.context import Purpose
from ...base import Decision, Fold, Kind, Pass, PassResult
from ...rewriting.inlining import without_unused_functions
from ...rewriting.padding.finishing import without_leftovers
from ...rewriting.padding.library import Library
from ...rewriting.padding.records import Meter
from ...rewriting.padding.reporting import PaddingReport, meter_of
from ...tensorflow.encapsulate import Cluster, cut_clusters
from ..inline_calls import inline_calls
from .cluster import Attempt, Bounding
from .entering import Root
from .following import bounds_for
from .gradients import with_summed_axes
from .options import Bound, BoundShapesOptions, Buckets, parse_dims

__all__ = ["PASS", "Bound", "BoundShapesOptions", "Buckets", "ClusterBounds", "bound_shapes"]


class _Bounded(NamedTuple):
    attempt: Attempt | None
    """The rewrite, if any bound worked."""
    declined: dict[Bound, str]
    culprits: list[str]


@dataclass(frozen=True)
class ClusterBounds:
    """What became of one cluster's bounds."""

    declined: Mapping[Bound, str]
    meter: Meter | None = None
    roots: Sequence[Root] = ()
    """The kept bounds, with the tensors that hold their sizes."""
    culprits: Sequence[str] = ()
    """The nodes that could not take a bound."""

    @property
    def kept(self) -> tuple[Bound, ...]:
        return tuple(root.bound for root in self.roots)


def bound_shapes(graph: Graph, options: BoundShapesOptions) -> PassResult:
    wanted = _by_cluster(graph, options)
    if not wanted:
        reason = "has nothing to do: no size that varies enters a cluster, or none was named"
        return PassResult(graph, (Decision("bound-shapes", reason),))
    flat, decisions = _prepared(graph, wanted)
    outcomes = _outcomes(flat, wanted, options)
    bounded = {name: wanted[name] for name, outcome in outcomes.items() if outcome.attempt}
    if decisions and len(bounded) < len(wanted):
        # A cluster that is left alone keeps its calls and its sums.
        flat, decisions = _prepared(graph, bounded)
        outcomes |= _outcomes(flat, bounded, options)
    report = PaddingReport(_edited(flat, [o.attempt for o in outcomes.values() if o.attempt]))
    report.decisions += (_within(decision, report.graph) for decision in decisions)
    for name, (attempt, declined, culprits) in outcomes.items():
        report.decisions += (
            Decision(name, f"leaves {bound} as it is: {reason}", read=(bound.tensor.node,))
            for bound, reason in declined.items()
        )
        meter = _describe(report, cut_clusters(flat)[name], attempt) if attempt else None
        roots = attempt.roots if attempt else []
        report.details[name] = ClusterBounds(declined, meter, roots, culprits)
    return report.result()


def _by_cluster(graph: Graph, options: BoundShapesOptions) -> dict[str, list[Bound]]:
    named = bounds_for(graph, sizes) if (sizes := parse_dims(options.dims)) else []
    unique = {(b.cluster, b.tensor, b.kind, b.index): b for b in (*options.bounds, *named[::-1])}
    wanted = defaultdict(list)
    for bound in unique.values():
        if bound.cluster in graph.clusters:
            wanted[bound.cluster].append(bound)
    return wanted


def _prepared(graph: Graph, clusters: Collection[str]) -> tuple[Graph, list[Decision]]:
    graph, inlined = inline_calls(graph, clusters)
    graph, summed = with_summed_axes(graph, clusters)
    return graph, inlined + summed


def _outcomes(
    graph: Graph, wanted: Mapping[str, Sequence[Bound]], options: BoundShapesOptions
) -> dict[str, _Bounded]:
    purpose = Purpose.DROP_IN if options.drop_in else Purpose.EXPORT
    bounding = Bounding(graph, infer_shapes(graph), options.ranks, Library(graph), purpose)
    clusters = cut_clusters(graph)
    return {name: _bound(bounding, clusters[name], bounds) for name, bounds in wanted.items()}


def _bound(bounding: Bounding, cluster: Cluster, bounds: Sequence[Bound]) -> _Bounded:
    """Drops the bounds that a node cannot take, until the rest work."""
    declined = {bound: why for bound in bounds if (why := bounding.refusal(cluster, bound))}
    culprits: list[str] = []
    while kept := [bound for bound in bounds if bound not in declined]:
        attempt = bounding.attempt(cluster, kept)
        if not attempt.scope.failures:
            return _Bounded(attempt, declined, culprits)
        failure = attempt.scope.failures[0]
        declined |= dict.fromkeys(attempt.blamed(failure), str(failure.error))
        culprits += failure.error.nodes[-1:]
    return _Bounded(None, declined, culprits)


def _edited(graph: Graph, attempts: Sequence[Attempt]) -> Graph:
    if not attempts:
        return graph
    nodes = [node for attempt in attempts for node in attempt.scope.build.nodes.values()]
    functions = [item for attempt in attempts for item in attempt.scope.functions.values()]
    edited = without_unused_functions(graph.edited(nodes).with_functions(functions))
    touched = {name for a in attempts for name in graph.clusters[a.cluster]}
    edited = without_leftovers(graph, edited, touched | {node.name for node in nodes})
    for attempt in attempts:
        edited = _waiting_for_checks(edited, attempt)
    return edited


def _waiting_for_checks(graph: Graph, attempt: Attempt) -> Graph:
    """The cluster waits for its assumptions, and whoever awaits its effects for its checks."""
    members = graph.clusters.get(attempt.cluster, ())
    edges = (edge for name in members for edge in graph.consumers(name) if edge.is_control)
    followers = {edge.target for edge in edges if graph[edge.target].cluster != attempt.cluster}
    followers -= ancestors(graph, attempt.checks) if followers else set()
    waits = dict.fromkeys(followers, attempt.checks) | dict.fromkeys(
        members[:1], attempt.assumptions
    )
    edited = graph.edited(
        graph[name].replace(controls=tuple(dict.fromkeys((*graph[name].controls, *checks))))
        for name, checks in waits.items()
        if checks
    )
    is_target = not set(members).isdisjoint(graph.targets)
    return edited.replace(targets=(*graph.targets, *attempt.checks)) if is_target else edited


def _within(decision: Decision, graph: Graph) -> Decision:
    """The decision, less the nodes that a later step dropped."""
    read, added = (
        tuple(n for n in names if n in graph) for names in (decision.read, decision.added)
    )
    return dataclasses.replace(decision, read=read, added=added)


def _describe(report: PaddingReport, cluster: Cluster, attempt: Attempt) -> Meter:
    """Adds the attempt to the report, and gives the meter of its work."""
    graph, scope = report.graph, attempt.scope
    for ref, names in attempt.entering.items():
        added = tuple(name for name in names if name in graph)
        reason = " and ".join(
            _rounding(root.bound) for root in attempt.roots if root.bound.tensor == ref
        )
        report.decisions.append(Decision(cluster.name, reason, True, (ref.node,), added=added))
        report.folds += [Fold("round up to a bucket", added)] if added else []
    report.add(scope, attempt.typical)
    for name, names in attempt.leaving.items():
        added = tuple(item for item in names if item in graph)
        reason = "moves to the host, where it has its true shape again"
        report.decisions.append(Decision(name, reason, True, (name,), added=added))
    members = set(graph.clusters.get(cluster.name, ()))
    at_hand = {ref for name in members for ref in graph[name].inputs if ref.node not in members}
    at_hand.update(graph[name].output() for name in attempt.entered if name in graph)
    return meter_of(scope, (scope.graph[name] for name in cluster.members), at_hand.__contains__)


def _rounding(bound: Bound) -> str:
    buckets = bound.buckets
    if buckets.multiple:
        return f"rounds {bound} up to a multiple of {buckets.multiple}"
    if buckets.sizes:
        return f"rounds {bound} up to {' or '.join(map(str, buckets.sizes))}, then to its doubles"
    return f"rounds {bound} up to a power of two"


PASS = Pass(
    "bound-shapes",
    Kind.GRAPH,
    "Pads varying sizes up to buckets on the host, masks inside the cluster, and trims after it.",
    bound_shapes,
    BoundShapesOptions,
)
