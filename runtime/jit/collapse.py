"""Turns each cluster into one node, which the executor runs like any other."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass

from ...graph import Builder, Graph, JitscopeError, Node, TensorRef
from ...graph.paths import illegal_cycle
from ...passes.tensorflow.encapsulate import Cluster, cut_clusters
from ..executor.interpreter import CLUSTER_OP
from .marked import as_whole_call


@dataclass(frozen=True, eq=False)
class Collapsed:
    graph: Graph
    clusters: Mapping[str, Cluster]
    """By the name of the node that stands for it."""


def collapse(graph: Graph, watched: Mapping[str, Sequence[TensorRef]] = {}) -> Collapsed:
    """By cluster, `watched` names tensors that its node reads after the cluster's own inputs."""
    build = Builder(graph)
    cut = cut_clusters(graph).items()
    clusters = {build.fresh_name(name): as_whole_call(cluster) for name, cluster in cut}
    if not clusters:
        return Collapsed(graph, {})
    owners = {member: name for name, cluster in clusters.items() for member in cluster.members}
    moved = {
        ref: TensorRef(name, port)
        for name, cluster in clusters.items()
        for port, ref in enumerate(cluster.outputs)
    }
    nodes = [
        Node(
            name,
            CLUSTER_OP,
            tuple(moved.get(ref, ref) for ref in (*cluster.inputs, *watched.get(cluster.name, ()))),
            tuple(dict.fromkeys(owners.get(source, source) for source in cluster.controls)),
        )
        for name, cluster in clusters.items()
    ]
    collapsed = graph.edited(nodes, remove=owners, reroute=moved, reroute_controls=owners)
    if cycle := illegal_cycle(collapsed):
        raise JitscopeError(
            f"A cluster waits for its own result: {' → '.join(cycle[:8])}. "
            "Split that cluster, or put the nodes on the way into it.",
            [name for name in cycle if name in graph],
        )
    return Collapsed(collapsed, clusters)
