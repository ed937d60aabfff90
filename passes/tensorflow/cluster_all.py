"""The whole graph as one cluster, as under `tf.function(jit_compile=True)`."""

from dataclasses import dataclass

from ...analysis.obstacles import CompileError, kernel_obstacles
from ...graph import Graph, Node
from ...graph.attributes import ALREADY_CLUSTERED, CLUSTER, PROPAGATE_CONSTANTS
from ...graph.facts import PLACEHOLDER_OPS, V2_CONTROL_FLOW_OPS, VARIABLE_OPS
from ...graph.wording import counted
from ..base import Decision, Kind, Pass, PassResult

_CLUSTER = "cluster_0"
_TABLE_OPS = {"HashTableV2", "MutableHashTableV2"}
ARGUMENT_OPS = (PLACEHOLDER_OPS - {"PlaceholderWithDefault"}) | VARIABLE_OPS | _TABLE_OPS | {"_Arg"}
"""A traced function gets these as arguments: its feeds, and the resources that it captures."""


@dataclass(frozen=True)
class ClusterAllOptions:
    refuses: bool = True
    """Whether an op with no kernel is an error. `explain` goes on, to list every obstacle."""


def cluster_all(graph: Graph, options: ClusterAllOptions | None = None) -> PassResult:
    members = [node for node in graph if node.op not in ARGUMENT_OPS]
    if not members:
        return PassResult(graph, (Decision("the graph", "has no op to compile"),))
    if (options or ClusterAllOptions()).refuses and (found := kernel_obstacles(graph, members)):
        raise CompileError(found)
    names = tuple(node.name for node in members)
    reason = f"holds all {counted(len(names), 'op')}, whatever their number or kind"
    decisions = [Decision(_CLUSTER, reason, applied=True, read=names)]
    decisions += _describe_marks(graph, None)
    functions = []
    for name, function in graph.functions.items():
        if marks := _describe_marks(function.body, name):
            decisions += marks
            functions.append(
                function.replace(body=function.body.edited(map(_marked, function.body)))
            )
    labelled = (
        _marked(n).with_attrs({CLUSTER: _CLUSTER, ALREADY_CLUSTERED: True}) for n in members
    )
    graph = graph.edited(labelled)
    return PassResult(graph.with_functions(functions) if functions else graph, tuple(decisions))


def _lacks_mark(node: Node) -> bool:
    return node.op in V2_CONTROL_FLOW_OPS and PROPAGATE_CONSTANTS not in node.attrs


def _marked(node: Node) -> Node:
    return node.with_attrs({PROPAGATE_CONSTANTS: True}) if _lacks_mark(node) else node


def _describe_marks(body: Graph, function: str | None) -> list[Decision]:
    reason = f"gets {PROPAGATE_CONSTANTS}, as from tracing, so constants can enter its functions"
    return [
        Decision(node.name, reason, applied=True, read=(node.name,), function=function)
        for node in body
        if _lacks_mark(node)
    ]


PASS = Pass(
    "cluster-all",
    Kind.GRAPH,
    "Makes the whole graph one cluster, as jit_compile=True does.",
    cluster_all,
    ClusterAllOptions,
)
