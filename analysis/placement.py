"""Where TensorFlow's placer puts each node on a machine with one GPU, under soft placement."""

from collections.abc import Iterator, Mapping

from ..graph import DType, Graph, Node
from ..graph.facts import CALL_OPS, Kernel
from ..graph.functions import as_tuple
from ..graph.ports import input_ports, output_ports
from .caching import per_graph

SHAPE_OPS = frozenset({"Shape", "Rank", "Size"})
ON_GPU = "_jitscope_on_gpu"
"""On a node that TensorFlow would have placed on the GPU, if a later pass needs to know."""
_COLOCATION = "_class"


def gpu_kernel(node: Node) -> Kernel | None:
    """The ordinary kernel that a GPU has for the node's types."""
    for kernel in node.facts.gpu_kernels if node.facts else ():
        if all(set(as_tuple(node.get(attr))) <= types for attr, types in kernel.types.items()):
            return kernel
    return None


@per_graph
def kept_on_cpu(graph: Graph) -> Mapping[str, str]:
    """The nodes that do not go to the GPU, each with the reason."""
    groups = _colocated(graph)
    bound: dict[str, str | None] = {}
    """By a group's leader: why it is on the CPU, or None once it is on the GPU."""
    for node in graph:
        if why := _why_not_gpu(node):
            bound.setdefault(groups[node.name], why)
    placed: dict[str, str | None] = {}
    for node in sorted(graph.order, key=lambda node: _is_generator(graph, node)):
        group = groups[node.name]
        if group not in bound:
            followed = [] if node.device else _followed(graph, node)
            follows = followed and all(map(placed.get, followed))
            bound[group] = f"'{followed[0]}' runs there" if follows else None
        placed[node.name] = bound[group]
    return {name: why for name, why in placed.items() if why}


def _why_not_gpu(node: Node) -> str | None:
    """An op that TensorFlow lacks, or has only under XLA, is taken to run on the GPU."""
    if "cpu:" in node.device.lower() or node.device.lower().endswith("cpu"):
        return f"'{node.name}' asks for the CPU"
    facts = node.facts
    if facts and facts.cpu_kernel and not gpu_kernel(node):
        return f"a GPU has no kernel for {node.op}{' of these types' * bool(facts.gpu_kernels)}"
    return None


def _is_generator(graph: Graph, node: Node) -> bool:
    """Such a node, a Const above all, is placed after its readers."""
    ports = () if node.inputs else output_ports(node, graph.functions)
    return len(ports) == 1 and not ports[0].is_ref


def _followed(graph: Graph, node: Node) -> list[str]:
    """The nodes that a node goes with, if they agree."""
    readers = [edge.target for edge in graph.consumers(node.name)]
    if _is_generator(graph, node):
        return readers
    sources = [name for name in node.sources if name in graph]
    if node.op == "Identity" and len(sources) == 1 and len(readers) <= 1:
        asked = graph[readers[0]].device if readers else ""
        return sources if graph[sources[0]].device == asked else []
    return sources[:1] if node.op in SHAPE_OPS else []


def _colocated(graph: Graph) -> dict[str, str]:
    """Each node's leader. The nodes of one leader must share a device."""
    leaders = {name: name for name in graph.nodes}

    def leader(name: str) -> str:
        while leaders[name] != name:
            leaders[name] = leaders[leaders[name]]
            name = leaders[name]
        return name

    for node in graph:
        for other in _ties(graph, node):
            leaders[leader(node.name)] = leader(leaders.setdefault(other, other))
    return {name: leader(name) for name in graph.nodes}


def _ties(graph: Graph, node: Node) -> Iterator[str]:
    """What it names as its company, and the resources and references that it takes."""
    yield from (str(name).removeprefix("loc:@") for name in as_tuple(node.get(_COLOCATION, ())))
    if node.op not in CALL_OPS:
        for ref, port in zip(node.inputs, input_ports(node, graph.functions), strict=True):
            if port.is_ref or port.dtype is DType.RESOURCE:
                yield ref.node
