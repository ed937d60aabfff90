"""Leaves a cluster with static shapes only: each bounded tensor becomes a buffer and its sizes."""

from collections.abc import Container

from ...graph import Graph, Node, TensorRef
from ...graph.facts import CONDITIONAL_OPS
from ...graph.ports import input_ports
from ...ops.padding.context import PADDING_RULES
from ..base import Decision, Kind, NoOptions, Pass, PassResult
from ..rewriting.inlining import without_unused_functions
from ..rewriting.padding import ON_HOST, pad_cluster
from ..rewriting.padding.finishing import finished_body
from ..rewriting.padding.reporting import PaddingReport, meter_of, value_bounds
from ..rewriting.padding.scope import Padder


def pad_dynamic(graph: Graph, options: NoOptions | None = None) -> PassResult:
    if not any(map(may_be_dynamic, graph.all_bodies())):
        return PassResult(graph)
    scope = pad_cluster(graph)
    if scope.failures:
        raise scope.failures[0].error
    if not scope.is_changed:
        return PassResult(graph)
    outputs = {ref: _trimmed(scope, ref) for ref in graph.outputs}
    padded = finished_body(scope, [outputs[ref] for ref in graph.outputs])
    report = PaddingReport(
        without_unused_functions(padded.with_functions(scope.functions.values()))
    )
    report.details |= value_bounds(scope)
    report.add(scope)
    for ref, trimmed in outputs.items():
        if scope.is_bounded(ref):
            reason = "leaves as a buffer and its sizes, and is trimmed on the host"
            report.decisions.append(Decision(ref.node, reason, True, added=(trimmed.node,)))
    if report.types:
        report.details[""] = meter_of(scope, graph, lambda ref: ref.node in padded)
    return report.result()


def _trimmed(scope: Padder, ref: TensorRef) -> TensorRef:
    if not scope.is_bounded(ref):
        return scope.held(ref)
    op = scope.context(scope.graph[ref.node])
    x = scope.compacted(op, ref)
    if x.is_list:
        raise op.unsupported("a bounded TensorList cannot leave its cluster")
    sizes = op.emit.vector(x.sizes)
    return op.emit.op("Slice", x, [0] * x.rank, sizes, name="trim", **{ON_HOST: True})


def may_be_dynamic(graph: Graph, constants: Container[int] = ()) -> bool:
    """A quick look, since most clusters have nothing bounded.

    `constants` are the arguments whose values a signature will give.
    """
    run_time: set[str] = set()
    for node in graph.order:
        facts, entry = node.facts, PADDING_RULES.get(node.op)
        if node.op in CONDITIONAL_OPS or (entry and entry.always):
            return True
        if entry and entry.run_time and _reads(node, entry.run_time, run_time):
            return True
        if node.op == "_Arg":
            is_source = node.get("index") not in constants
        else:
            is_source = facts is None or facts.is_stateful or bool(node.function_names)
        is_reached = not run_time.isdisjoint(ref.node for ref in node.inputs)
        if is_source or (is_reached and not (facts and facts.is_metadata)):
            run_time.add(node.name)
    return False


def _reads(node: Node, operands: frozenset[str], sources: set[str]) -> bool:
    ports = zip(input_ports(node), node.inputs, strict=True)
    return any(port.arg in operands and ref.node in sources for port, ref in ports)


PASS = Pass(
    "pad-dynamic",
    Kind.COMPILE_TIME,
    "Turns each bounded tensor into a static buffer, a run-time size and masks.",
    pad_dynamic,
)
