"""TensorFlow with no flags: only a call that was traced with `jit_compile=True` is compiled."""

from ...graph import Graph
from ..base import Decision, Kind, Pass, PassResult
from .cluster import label_marked_calls


def cluster_marked(graph: Graph) -> PassResult:
    reason = "keeps all other nodes on the host, since auto-clustering is off"
    return label_marked_calls(graph, Decision("the graph", reason))


PASS = Pass(
    "cluster-marked",
    Kind.GRAPH,
    "Makes a cluster of each call with jit_compile=True, and of nothing else.",
    lambda graph, _: cluster_marked(graph),
)
