"""Auto-clustering: TensorFlow's `MarkForCompilationPass`, for a CPU or for one GPU beside it."""

import itertools
from collections.abc import Iterator, Mapping
from dataclasses import replace

from ....analysis.frames import infer_frames
from ....analysis.placement import ON_GPU, kept_on_cpu
from ....graph import AttrValue, Graph, Node
from ....graph.attributes import ALREADY_CLUSTERED, CLUSTER, MUST_COMPILE
from ....graph.facts import IF_OPS, WHILE_OPS
from ....graph.wording import counted
from ...base import Decision, Kind, Pass, PassResult
from . import reasons
from .candidates import asks_to_compile, compiles_alone, why_not_candidate
from .contraction import PartialCluster, contract_edges
from .layout import cycle_graph
from .options import ClusterOptions

__all__ = ["PASS", "ClusterOptions", "cluster", "label_marked_calls"]

_DEFAULTS = ClusterOptions()


def cluster(graph: Graph, options: ClusterOptions = _DEFAULTS) -> PassResult:
    """Labels each node that XLA is to compile with the name of its cluster."""
    result = _cluster(graph, options)
    return replace(result, graph=_with_devices(result.graph)) if options.target == "gpu" else result


def _with_devices(graph: Graph) -> Graph:
    """Notes the device of the nodes that `decluster` asks about."""
    asked = [name for names in graph.clusters.values() for name in names]
    asked += (name for node in graph.nodes_with_op("Const") for name in node.controls)
    on_cpu = kept_on_cpu(graph.original)
    placed = [graph[n].with_attrs({ON_GPU: True}) for n in asked if n in graph and n not in on_cpu]
    return graph.reclustered(placed) if placed and graph.clusters else graph


def _cluster(graph: Graph, options: ClusterOptions) -> PassResult:
    if marked := next((node for node in graph if ALREADY_CLUSTERED in node.attrs), None):
        reason = f"has {ALREADY_CLUSTERED}, so the graph keeps the clusters that it came with"
        return label_marked_calls(graph, Decision(marked.name, reason, read=(marked.name,)))
    if problems := infer_frames(graph).problems:
        raise problems[0].as_error()
    layout = cycle_graph(graph, options.as_session) if len(graph.order) == len(graph) else None
    if layout is None:
        reason = "has a cycle, if each loop counts as one node, so nothing is clustered"
        return PassResult(graph, (Decision("the graph", reason),))

    refusals = {n.name: why for n in graph.order if (why := why_not_candidate(graph, n, options))}
    candidates = [node for node in graph.order if node.name not in refusals]
    groups = contract_edges(graph, candidates, *layout, options.max_cluster_size)
    del layout  # It is as large as the graph, and the labelled nodes can have its room.
    return _label(graph, groups, refusals, options)


def label_marked_calls(graph: Graph, kept: Decision) -> PassResult:
    """A call with `jit_compile=True` is compiled although clustering leaves the graph alone."""
    calls = (node for node in graph if not node.cluster and compiles_alone(graph, node))
    clusters = [
        reasons.describe_cluster(name, [node], f"it has {MUST_COMPILE}")
        for node, name in zip(calls, _free_names(graph), strict=False)
    ]
    labelled = (node for decision in clusters for node in _labelled(graph, decision))
    return PassResult(graph.reclustered(labelled) if clusters else graph, (*clusters, kept))


def _free_names(graph: Graph) -> Iterator[str]:
    numbered = (f"cluster_{number}" for number in itertools.count())
    return (name for name in numbered if name not in graph.clusters)


def _label(
    graph: Graph,
    groups: Mapping[str, PartialCluster],
    refusals: dict[str, str],
    options: ClusterOptions,
) -> PassResult:
    """Makes a cluster of each group that is worth compiling."""
    members: dict[PartialCluster, list[Node]] = {}
    for name, group in groups.items():
        if _is_unused_fill(graph, graph[name], groups):
            refusals[name] = "no op of its group reads it, and the host fills it as cheaply"
        else:
            members.setdefault(group, []).append(graph[name])

    free_names = _free_names(graph)
    names: dict[PartialCluster, str] = {}
    clusters, small = [], []
    for group, nodes in members.items():
        size = sum(node.op not in ("Const", "Identity") for node in group.members)
        if why := _why_kept(graph, group, size, options.min_cluster_size):
            names[group] = next(free_names)
            clusters.append(reasons.describe_cluster(names[group], nodes, why))
        elif size:
            small.append((size, nodes))
    for name in list(refusals):
        if options.as_session and compiles_alone(graph, graph[name]):
            why = f"it has {MUST_COMPILE}, though it may join no other node: {refusals.pop(name)}"
            clusters.append(reasons.describe_cluster(next(free_names), [graph[name]], why))

    labelled = (node for decision in clusters for node in _labelled(graph, decision))
    declined = (
        *reasons.describe_small_groups(small, options.min_cluster_size),
        *reasons.describe_refusals(graph, refusals),
        *reasons.describe_boundaries(graph, groups, names, options.max_cluster_size),
    )
    return PassResult(graph.reclustered(labelled) if clusters else graph, (*clusters, *declined))


def _labelled(graph: Graph, cluster: Decision) -> Iterator[Node]:
    """Nodes that shared their attributes still do."""
    label: dict[str, AttrValue] = {CLUSTER: cluster.subject, ALREADY_CLUSTERED: True}
    shared: dict[int, Mapping[str, AttrValue]] = {}
    for node in map(graph.__getitem__, cluster.read):
        attrs = shared.setdefault(id(node.attrs), {**node.attrs, **label})
        yield Node(
            node.name, node.op, node.inputs, node.controls, attrs, node.device, origin=node.origin
        )


def _is_unused_fill(graph: Graph, node: Node, groups: Mapping[str, PartialCluster]) -> bool:
    return node.op == "Fill" and all(
        groups.get(edge.target) is not groups[node.name] for edge in graph.consumers(node.name)
    )


def _why_kept(graph: Graph, group: PartialCluster, size: int, minimum: int) -> str | None:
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
