"""Auto-clustering: TensorFlow's `MarkForCompilationPass`, for one CPU device."""

import itertools
from collections.abc import Mapping
from dataclasses import dataclass

from ...graph import Graph, Node
from ...graph.attributes import ALREADY_CLUSTERED, CLUSTER
from ...graph.facts import IF_OPS, WHILE_OPS
from ...graph.wording import counted
from ..analysis.frames import infer_frames
from ..base import Decision, Kind, Pass, PassResult
from ..options import option
from . import reasons
from .candidates import asks_to_compile, why_not_candidate
from .contraction import Group, contract_edges
from .layout import cycle_graph


@dataclass(frozen=True)
class ClusterOptions:
    min_cluster_size: int = option(
        4, "The fewest ops, Const and Identity aside, that are worth a cluster.", minimum=0
    )
    as_session: bool = option(
        False, "Break ties as in a Session.run, which renumbers feeds, not as after a bare import."
    )


_DEFAULTS = ClusterOptions()


def cluster(graph: Graph, options: ClusterOptions = _DEFAULTS) -> PassResult:
    """Labels each node that XLA is to compile with the name of its cluster."""
    if marked := next((node for node in graph if ALREADY_CLUSTERED in node.attrs), None):
        reason = f"has {ALREADY_CLUSTERED}, so the graph keeps the clusters that it came with"
        return PassResult(graph, (Decision(marked.name, reason, read=(marked.name,)),))
    if problems := infer_frames(graph).problems:
        raise problems[0].as_error()
    layout = cycle_graph(graph, options.as_session) if len(graph.order) == len(graph) else None
    if layout is None:
        reason = "has a cycle, if each loop counts as one node, so nothing is clustered"
        return PassResult(graph, (Decision("the graph", reason),))

    refusals = {node.name: why for node in graph.order if (why := why_not_candidate(graph, node))}
    candidates = [node for node in graph.order if node.name not in refusals]
    groups = contract_edges(graph, candidates, *layout)
    members: dict[Group, list[Node]] = {}
    for node in candidates:
        if _is_unused_fill(graph, node, groups):
            refusals[node.name] = "no op of its group reads it, and the host fills it as cheaply"
        else:
            members.setdefault(groups[node.name], []).append(node)

    names, decisions = _choose_clusters(graph, members, options.min_cluster_size)
    decisions += reasons.describe_refusals(graph, refusals)
    decisions += reasons.describe_boundaries(graph, groups, names)
    labelled = [
        node.with_attrs({CLUSTER: name, ALREADY_CLUSTERED: True})
        for group, name in names.items()
        for node in members[group]
    ]
    return PassResult(graph.edited(labelled) if labelled else graph, tuple(decisions))


def _is_unused_fill(graph: Graph, node: Node, groups: Mapping[str, Group]) -> bool:
    return node.op == "Fill" and all(
        groups.get(edge.target) is not groups[node.name] for edge in graph.consumers(node.name)
    )


def _choose_clusters(
    graph: Graph, members: Mapping[Group, list[Node]], minimum: int
) -> tuple[dict[Group, str], list[Decision]]:
    """Names the groups that are worth compiling."""
    numbered = (f"cluster_{number}" for number in itertools.count())
    free_names = (name for name in numbered if name not in graph.clusters)
    names: dict[Group, str] = {}
    kept, dropped = [], []
    for group, nodes in members.items():
        size = sum(node.op not in ("Const", "Identity") for node in group.members)
        if why := _why_kept(graph, group, size, minimum):
            names[group] = next(free_names)
            kept.append(reasons.describe_cluster(names[group], nodes, why))
        elif size:
            dropped.append(reasons.describe_small_group(nodes, size, minimum))
    return names, kept + dropped


def _why_kept(graph: Graph, group: Group, size: int, minimum: int) -> str | None:
    if size >= minimum:
        return f"it has {counted(size, 'op')} besides Const and Identity, and needs {minimum}"
    for node in group.members:
        if node.op in WHILE_OPS or node.op in IF_OPS:
            return f"it is small, but holds the {node.op} '{node.name}'"
        if asks_to_compile(graph, node):
            return f"it is small, but '{node.name}' asks to be compiled"
    return None


PASS = Pass(
    "cluster",
    Kind.GRAPH,
    "Groups the ops that XLA can compile into clusters, as TensorFlow's auto-clustering does.",
    cluster,
    ClusterOptions,
)
