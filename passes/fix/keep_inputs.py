"""Takes optional inputs out of their clusters, where nobody could feed them."""

from ...graph import Graph
from ..base import Decision, Kind, Pass, PassResult
from ..rewriting.hoisting import Hoisting

OPTIONAL_INPUT = "PlaceholderWithDefault"


def keep_inputs(graph: Graph) -> PassResult:
    if not any(node.cluster for node in graph.nodes_with_op(OPTIONAL_INPUT)):
        return PassResult(graph, (Decision("the graph", "has no optional input in a cluster"),))
    rewrite = Hoisting(graph, may_split=True)
    for host in rewrite.hosts():
        for node in (node for node in host.members.values() if node.op == OPTIONAL_INPUT):
            default = host.tensor(node.inputs[0])
            rewrite.build.add(node.with_cluster(None).replace(inputs=(default,)))
            rewrite.record(node.name, "moves to the host with its default, where it can be fed")
    return rewrite.result()


PASS = Pass(
    "keep-inputs",
    Kind.GRAPH,
    "Moves each PlaceholderWithDefault to the host, so that it can still be fed.",
    lambda graph, _: keep_inputs(graph),
)
