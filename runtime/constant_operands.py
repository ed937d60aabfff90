"""Finds, without tracing, an operand that must be constant but is drawn at random."""

from ..graph import Graph, Node
from ..graph.paths import ancestors
from ..graph.ports import input_ports
from ..ops import EVALUATIONS
from ..passes.analysis.origins import Site, ValueOriginError, not_constant_error
from .provenance import SHAPE_ONLY_OPS


def random_operand(body: Graph) -> ValueOriginError | None:
    """The error that lowering would raise. What goes through a function or a list is not seen."""
    drawn: set[str] = set()
    for node in body.order:
        if node.facts is None or node.op not in EVALUATIONS:
            continue
        is_reached = any(ref.node in drawn for ref in node.inputs)
        if is_reached and (error := _refusal(body, node, drawn)):
            return error
        if _draws(node) or (is_reached and _passes_on(node)):
            drawn.add(node.name)
    return None


def _refusal(body: Graph, node: Node, drawn: set[str]) -> ValueOriginError | None:
    assert node.facts
    needed = node.facts.const_inputs - EVALUATIONS[node.op].run_time
    for port, ref in zip(input_ports(node), node.inputs, strict=True):
        if port.arg in needed and ref.node in drawn and node.name in ancestors(body, body.ends):
            site = Site(body, lambda other: other.node not in drawn)
            return not_constant_error([site], node, port.label, ref)
    return None


def _draws(node: Node) -> bool:
    return bool(node.facts and node.facts.is_stateful and "seed" in node.facts.defaults)


def _passes_on(node: Node) -> bool:
    """Whether all that it gives follows from the values of all that it reads."""
    reads_shapes = node.is_metadata or node.op in SHAPE_ONLY_OPS
    return not (reads_shapes or node.op == "IdentityN" or node.op.startswith("TensorList"))
