"""Moves must-be-const arithmetic to the host, so that only its result is in a signature."""

from dataclasses import dataclass

from ...analysis.must_be_const import constant_inputs
from ...graph import Graph, Node, TensorRef
from ...graph.facts import WHILE_OPS
from ...graph.ports import input_ports, output_ports
from ..base import Kind, Pass, PassResult
from ..options import option
from ..rewriting.hoisting import Hoister, Hoisting, NeedsSplit

_FORWARDING = frozenset({"Identity", "IdentityN"}) | WHILE_OPS
_REARRANGING = _FORWARDING | {"Pack", "ConcatV2", "Reshape", "ExpandDims", "Squeeze"}
"""The ops whose result changes whenever an input does, so moving them gains nothing."""


@dataclass(frozen=True)
class HoistOptions:
    split_clusters: bool = option(
        True, "Split a cluster where a size comes from heavy work inside it."
    )


def hoist_shape_math(graph: Graph, options: HoistOptions) -> PassResult:
    """Arithmetic on shapes alone stays: it adds nothing to a signature."""
    rewrite = Hoisting(graph, options.split_clusters)
    for host in rewrite.hosts():
        wanted: dict[TensorRef, str] = {}  # Each tensor that must be constant, and what for.
        for node in reversed(host.members.values()):
            ports = range(len(output_ports(node, graph.functions)))
            for ref in (ref for ref in map(node.output, ports) if ref in wanted):
                if host.is_fed(ref) and not _moved(rewrite, host, ref, wanted[ref]):
                    sources = [node.inputs[ref.port]] if node.op in _FORWARDING else node.inputs
                    wanted.update(dict.fromkeys(sources, wanted[ref]))
            for slot in constant_inputs(graph, node):
                wanted[node.inputs[slot]] = _operand(node, slot)
    return rewrite.result()


def _operand(node: Node, slot: int) -> str:
    return f"the '{input_ports(node)[slot].label}' operand of {node.op} '{node.name}'"


def _moved(rewrite: Hoisting, host: Hoister, ref: TensorRef, operand: str) -> bool:
    if host.members[ref.node].op in _REARRANGING:
        return False
    if not host.can_copy(ref.node) and not host.follows_heavy_work(ref.node):
        rewrite.decline(ref.node, "stays: it reads something that only its cluster knows")
        return False
    try:
        value = host.tensor(ref)
    except NeedsSplit:
        rewrite.decline(ref.node, "stays: it follows heavy work, and split_clusters is off")
        return False
    if value == ref:
        value = host.outside(ref.node).build.op("Identity", ref, name="on_host")
    rewrite.reroute[ref] = value
    rewrite.record(ref.node, f"is known on the host, so only its result reaches {operand}")
    return True


PASS = Pass(
    "hoist-shape-math",
    Kind.GRAPH,
    "Moves the arithmetic behind sizes to the host, so that only its result keys the cache.",
    hoist_shape_math,
    HoistOptions,
)
