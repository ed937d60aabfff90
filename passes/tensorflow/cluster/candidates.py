"""Which nodes auto-clustering considers at all."""

from ....analysis.compilability import why_not_compilable
from ....analysis.must_be_const import must_be_const
from ....analysis.placement import kept_on_cpu
from ....graph import Graph, Node
from ....graph.attributes import COMPILE, MUST_COMPILE
from ....graph.facts import SWITCH_OPS
from ....graph.functions import is_call, is_direct_call, reachable_functions
from .options import ClusterOptions, listed_ops


def why_not_candidate(graph: Graph, node: Node, options: ClusterOptions) -> str | None:
    is_placed = options.target == "gpu"
    why_on_cpu = kept_on_cpu(graph.original).get(node.name) if is_placed else None
    if False in _marks(graph, node, COMPILE):
        return f"it has {COMPILE}=false"
    if refusal := why_not_compilable(graph, node, is_placed and not why_on_cpu):
        return str(refusal)
    if why_on_cpu and not asks_to_compile(graph, node):
        return f"only the GPU's ops are clustered, and it runs on the CPU, since {why_on_cpu}"
    if options.ops_to_cluster and node.op not in listed_ops(options.ops_to_cluster):
        return "ops_to_cluster does not list its op"
    if options.cluster_exclude_ops and _runs(graph, node, options.cluster_exclude_ops):
        return f"cluster_exclude_ops names {options.cluster_exclude_ops}"
    if _is_stateful(graph, node) and node.name in must_be_const(graph):
        operand = must_be_const(graph).operand(node.name)
        return f"it is stateful, so XLA could not evaluate it for {operand}"
    if node.op == "Identity" and _drives_loop_constants(graph, node):
        return "it starts the constants of a loop's body, which could then not be folded"
    return None


def asks_to_compile(graph: Graph, node: Node) -> bool:
    return True in _marks(graph, node, COMPILE) or True in _marks(graph, node, MUST_COMPILE)


def compiles_alone(graph: Graph, node: Node) -> bool:
    """A call traced with `jit_compile=True` is compiled when it runs, even outside all clusters."""
    return node.attrs.get(MUST_COMPILE) is True and is_call(graph, node)


def _marks(graph: Graph, node: Node, attr: str) -> tuple[object, object]:
    """An attribute's value on the node, and on the function that is its op."""
    function = graph.functions.get(node.op)
    return node.attrs.get(attr), function.attrs.get(attr) if function else None


def _runs(graph: Graph, node: Node, op: str) -> bool:
    bodies = map(graph.body, reachable_functions(graph, [node]))
    return node.op == op or any(body.nodes_with_op(op) for body in bodies)


def _is_stateful(graph: Graph, node: Node) -> bool:
    if is_direct_call(graph, node):
        return graph.functions[node.op].is_stateful
    return bool(node.facts and node.facts.is_stateful)


def _drives_loop_constants(graph: Graph, identity: Node) -> bool:
    switch = graph.nodes.get(identity.inputs[0].node) if identity.inputs else None
    if switch is None or switch.op not in SWITCH_OPS or identity.inputs[0].port != 1:
        return False
    predicates = (graph.nodes.get(ref.node) for ref in switch.inputs[1:])
    return any(node and node.op == "LoopCond" for node in predicates) and any(
        edge.is_control and graph[edge.target].op == "Const"
        for edge in graph.consumers(identity.name)
    )
