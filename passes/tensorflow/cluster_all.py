"""The whole graph as one cluster, as under `tf.function(jit_compile=True)`."""

from ...analysis.compilability import Refusal, xla_refusal
from ...graph import Graph, Node, UnsupportedError
from ...graph.attributes import ALREADY_CLUSTERED, CLUSTER, PROPAGATE_CONSTANTS
from ...graph.facts import PLACEHOLDER_OPS, V1_CONTROL_FLOW_OPS, V2_CONTROL_FLOW_OPS, VARIABLE_OPS
from ...graph.wording import counted
from ..base import Decision, Kind, Pass, PassResult

_CLUSTER = "cluster_0"
_ARGUMENT_OPS = (PLACEHOLDER_OPS - {"PlaceholderWithDefault"}) | VARIABLE_OPS | {"_Arg"}
"""A traced function gets these as arguments: its feeds, and the variables that it captures."""


def cluster_all(graph: Graph) -> PassResult:
    """Raises `UnsupportedError`, naming the node, if XLA would refuse the graph."""
    members = [node for node in graph if node.op not in _ARGUMENT_OPS]
    if not members:
        return PassResult(graph, (Decision("the graph", "has no op to compile"),))
    if refusals := [(node, why) for node in members if (why := xla_refusal(graph, node))]:
        raise _refused(refusals)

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


def _refused(refusals: list[tuple[Node, Refusal]]) -> UnsupportedError:
    node, refusal = refusals[0]
    others = f" It would refuse {counted(len(refusals) - 1, 'more node')}." if refusals[1:] else ""
    remedy = (
        "Export the graph with While and If ops (tf.compat.v1.enable_control_flow_v2())"
        if refusal.op in V1_CONTROL_FLOW_OPS
        else "Move that op out of the compiled function"
    )
    return UnsupportedError(
        f"Under jit_compile=True, XLA would refuse the node '{node.name}' ({node.op}): {refusal}."
        f"{others} {remedy}, or use the pipeline 'tensorflow', which runs such nodes on the host.",
        [node.name for node, _ in refusals],
    )


PASS = Pass(
    "cluster-all",
    Kind.GRAPH,
    "Makes the whole graph one cluster, as jit_compile=True does.",
    lambda graph, _: cluster_all(graph),
)
