"""TensorFlow's `PartiallyDeclusterPass`: moves nodes that are better off on the host."""

from collections import defaultdict
from collections.abc import Container, Mapping

from ...analysis.must_be_const import inside_clusters, must_be_const
from ...analysis.orders import post_order
from ...analysis.placement import ON_GPU, SHAPE_OPS, gpu_kernel
from ...graph import Builder, DType, Graph, Node, TensorRef
from ...graph.attributes import MUST_COMPILE
from ...graph.facts import CALL_OPS, WHILE_OPS
from ...graph.ports import Port, input_ports, output_ports
from ...graph.wording import counted
from ..base import Decision, Kind, Pass, PassResult


def decluster(graph: Graph) -> PassResult:
    """Cluster sizes are not checked again, so a cluster may end up below the minimum."""
    if not graph.clusters:
        return PassResult(graph, (Decision("the graph", "has no cluster"),))
    graph, decisions = _copy_to_host(graph, _host_memory_producers(graph))
    released: set[str] = set()
    decisions += _release_constant_inputs(graph, released)
    decisions += _release_root_shape_ops(graph, released)
    if released:
        graph = graph.reclustered(graph[name].with_cluster(None) for name in released)
    decisions = decisions or [Decision("the graph", "has no node that is better off on the host")]
    return PassResult(graph, tuple(decisions))


def _host_memory_producers(graph: Graph) -> dict[str, str]:
    """Clustered nodes whose result is made in host memory and read there, each with its reader.

    Consumers come first.
    """
    picked: dict[str, str] = {}
    for node in post_order(graph):
        if node.cluster and node.op not in SHAPE_OPS:
            reader = _host_memory_reader(graph, node, picked)
            if reader and not _touches_resource(graph, node):
                picked[node.name] = reader
    return picked


def _host_memory_reader(graph: Graph, node: Node, picked: Container[str]) -> str | None:
    """TensorFlow looks the reader's kernel up for the producer's device, wherever it runs."""
    cluster, on_gpu = node.cluster, ON_GPU in node.attrs
    for edge in graph.consumers(node.name):
        reader = graph[edge.target]
        if edge.is_control or (reader.cluster == cluster and reader.name not in picked):
            continue
        made = output_ports(node, graph.functions)[edge.port : edge.port + 1]
        if any(_is_in_host_memory(node, port, on_gpu) for port in made) and _is_in_host_memory(
            reader, input_ports(reader, graph.functions)[edge.slot], on_gpu
        ):
            return reader.name
    return None


def _host_memory_args(node: Node, on_gpu: bool) -> frozenset[str] | None:
    """Those of the node's ordinary kernel on a device; None if it has none there."""
    if on_gpu:
        kernel = gpu_kernel(node)
        return kernel.host_memory if kernel else None
    return node.facts.cpu_host_memory if node.facts and node.facts.cpu_kernel else None


def _is_in_host_memory(node: Node, port: Port, on_gpu: bool) -> bool:
    if port.dtype in (DType.STRING, DType.RESOURCE):
        return True
    args = _host_memory_args(node, on_gpu)
    if args is not None and node.op not in WHILE_OPS | CALL_OPS:
        return port.arg in args
    return port.dtype is DType.INT32 and node.attrs.get(MUST_COMPILE) is not True


def _touches_resource(graph: Graph, node: Node) -> bool:
    ports = (*input_ports(node, graph.functions), *output_ports(node, graph.functions))
    return any(port.dtype is DType.RESOURCE for port in ports)


def _copy_to_host(graph: Graph, picked: Mapping[str, str]) -> tuple[Graph, list[Decision]]:
    """Readers outside a picked node's cluster get a copy of it. An unused original goes."""
    if not picked:
        return graph, []
    build = Builder(graph)
    copies: dict[str, str] = {}
    removed: set[str] = set()
    decisions = []
    for name, reader in picked.items():
        copies[name] = build.fresh_name(f"{name}/declustered")
        build.add(graph[name].with_cluster(None).replace(name=copies[name]))
        stays = name in graph.targets or any(
            edge.is_control
            or (graph[edge.target].cluster == graph[name].cluster and edge.target not in removed)
            for edge in graph.consumers(name)
        )
        if not stays:
            removed.add(name)
        verb = "is copied" if stays else "moves"
        reason = f"{verb} to the host, where '{reader}' reads its result from host memory"
        kept, gone = ((name,), ()) if stays else ((), (name,))
        decisions.append(Decision(name, reason, True, kept, gone, (copies[name],)))

    def seen_from(cluster: str | None, ref: TensorRef) -> TensorRef:
        is_moved = ref.node in copies and graph[ref.node].cluster != cluster
        return TensorRef(copies[ref.node], ref.port) if is_moved else ref

    readers = {edge.target for name in picked for edge in graph.consumers(name)} - removed
    rewired = (
        node.replace(inputs=tuple(seen_from(node.cluster, ref) for ref in node.inputs))
        for node in (*map(graph.__getitem__, readers), *build.nodes.values())
    )
    outputs = tuple(seen_from(None, ref) for ref in graph.outputs)
    return graph.edited(rewired, removed).replace(outputs=outputs), decisions


def _release_constant_inputs(graph: Graph, released: set[str]) -> list[Decision]:
    """Moves must-be-const nodes to the host, so that only their results are in a signature."""
    marked = must_be_const(graph, inside_clusters)
    decisions = []
    pinned: dict[str, list[str]] = defaultdict(list)
    for node in reversed(post_order(graph)):
        if node.name not in marked or (node.op == "Const" and not _waits_across(graph, node)):
            continue
        if _input_in_cluster(graph, node, released):
            pinned[str(node.cluster)].append(node.name)
        elif _host_memory_args(node, ON_GPU in node.attrs) is not None:
            released.add(node.name)
            reason = (
                f"leaves {node.cluster}: it is a constant for {marked.operand(node.name)}, so the "
                "cluster now recompiles when its result changes, not when its inputs do"
            )
            decisions.append(Decision(node.name, reason, applied=True, read=(node.name,)))
        else:
            reason = f"stays in {node.cluster}: the host has no kernel for {node.op}"
            decisions.append(Decision(node.name, reason, read=(node.name,)))
    for cluster, names in pinned.items():
        reason = (
            f"keeps {counted(len(names), 'must-be-const node')}, such as '{names[0]}': each has an "
            "input inside the cluster, and even a Const there holds it back"
        )
        decisions.append(Decision(cluster, reason, read=tuple(names)))
    return decisions


def _waits_across(graph: Graph, node: Node) -> bool:
    """A Const that waits for the other device may be what keeps a loop in step on both."""
    on_gpu = ON_GPU in node.attrs
    return any((ON_GPU in graph[name].attrs) != on_gpu for name in node.controls if name in graph)


def _release_root_shape_ops(graph: Graph, released: set[str]) -> list[Decision]:
    decisions = []
    for node in reversed(post_order(graph)):
        is_clustered_shape_op = node.op in SHAPE_OPS and node.cluster and node.name not in released
        if is_clustered_shape_op and not _input_in_cluster(graph, node, released):
            released.add(node.name)
            reason = f"leaves {node.cluster}: a whole tensor would enter just to be measured"
            decisions.append(Decision(node.name, reason, applied=True, read=(node.name,)))
    return decisions


def _input_in_cluster(graph: Graph, node: Node, released: Container[str]) -> bool:
    return any(
        name in graph and name not in released and graph[name].cluster == node.cluster
        for name in node.sources
    )


PASS = Pass(
    "decluster",
    Kind.GRAPH,
    "Moves nodes out of their cluster where that saves a copy or a recompilation.",
    lambda graph, _: decluster(graph),
)
