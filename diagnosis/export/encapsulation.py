"""Makes each cluster a function that TensorFlow must compile, as `jit_compile=True` does.

Labels alone would not do: Grappler runs first, and puts unlabelled nodes among the members.
"""

import re
from collections.abc import Sequence

from ...graph import Builder, Constant, Function, FunctionRef, Graph, Node, TensorRef
from ...graph.attributes import ALREADY_CLUSTERED, MUST_COMPILE
from ...graph.functions import reachable_functions
from ...graph.ports import dtype_of, output_ports
from ...passes.tensorflow.encapsulate import Cluster, cut_clusters
from ...runtime.jit.collapse import collapse
from .checks import Flag, Lifting
from .freezing import is_variable_write
from .functions import named_by_content
from .interface import aliases, without_lost_colocations

_LABELS = (ALREADY_CLUSTERED, "_class")


def encapsulated(graph: Graph) -> Graph:
    """A fetched member leaves a node of its name behind. The others' names are gone."""
    for name in reachable_functions(graph, graph):
        if graph.body(name).clusters:
            body = _with_calls(graph.body(name))
            function = graph.functions[name].replace(body=body.replace(functions={}))
            graph = graph.with_functions([*body.functions.values(), function])
    if not graph.clusters:
        return graph
    graph = _without_marked_calls(graph)
    ends = graph.ends or [node.name for node in graph if not graph.consumers(node.name)]
    members = [graph[name] for name in dict.fromkeys(ends) if graph[name].cluster]
    ports = (node.output(p) for node in members for p in range(_count_ports(graph, node)))
    wanted = graph.replace(
        outputs=tuple(ports), targets=tuple(n.name for n in members if not _count_ports(graph, n))
    )
    flat = _with_calls(wanted)
    effects = zip(wanted.targets, flat.targets, strict=True)
    names = [
        *aliases(wanted.outputs, flat),
        *(Node(old, "NoOp", (), (new,)) for old, new in effects),
    ]
    flat = flat.edited(node.with_attrs({ALREADY_CLUSTERED: True}) for node in names)
    used = {*reachable_functions(flat, flat), *_unreachable(graph)}
    functions = {name: function for name, function in flat.functions.items() if name in used}
    return flat.replace(outputs=graph.outputs, targets=graph.targets, functions=functions)


def _count_ports(graph: Graph, node: Node) -> int:
    return len(output_ports(node, graph.functions))


def _unreachable(graph: Graph) -> list[str]:
    """The functions that no node runs, such as gradients, and those that they run."""
    spare = graph.functions.keys() - reachable_functions(graph, graph)
    return [*spare, *(n for name in spare for n in reachable_functions(graph, graph.body(name)))]


def _without_marked_calls(graph: Graph) -> Graph:
    """A call with `jit_compile=True` that is alone in its cluster is such a function already."""
    alone = (cluster.members[0] for cluster in cut_clusters(graph).values() if cluster.marked_call)
    return graph.edited(graph[name].with_cluster(None) for name in alone)


def _with_calls(graph: Graph) -> Graph:
    collapsed = collapse(_without_marked_calls(graph))
    lifting, build, functions = Lifting(graph), Builder(collapsed.graph), []
    for name, cluster in collapsed.clusters.items():
        body, flags = lifting.lifted(cluster.body)
        function = _function(lifting.graph, cluster, body, flags)
        functions.append(function)
        _call(build, collapsed.graph[name], cluster, function, flags)
    flat = collapsed.graph.edited(build.nodes.values())
    marked = (node.with_attrs({ALREADY_CLUSTERED: True}) for node in flat if node.op != "_Arg")
    flat = flat.edited(marked).with_functions([*lifting.graph.functions.values(), *functions])
    return flat.edited(without_lost_colocations(flat))


def _results(cluster: Cluster, flags: Sequence[Flag]) -> list[TensorRef]:
    """The cluster's own, then all that the host needs for its checks."""
    parts = (part for flag in flags for part in (flag.holds, *flag.message))
    shown = (part for part in parts if isinstance(part, TensorRef))
    return list(dict.fromkeys((*cluster.outputs, *shown)))


def _function(graph: Graph, cluster: Cluster, body: Graph, flags: Sequence[Flag]) -> Function:
    body = body.replace(outputs=tuple(_results(cluster, flags)), functions=graph.functions)
    build = Builder(body)
    names = {}
    for argument in body.arguments:
        name = build.fresh_name("in_" + re.sub(r"[^a-z0-9]", "_", argument.name.lower()))
        names[argument.name] = build.add(argument.replace(name=name)).name
    moved = {TensorRef(old): TensorRef(new) for old, new in names.items()}
    body = body.edited(build.nodes.values(), remove=names, reroute=moved)
    body = body.edited(node.with_attrs(without=_LABELS) for node in body)
    effects = (node.name for node in body if _has_effect(body, node))
    function = Function(
        re.sub(r"\W", "_", f"jitscope_{cluster.name}", flags=re.ASCII),
        body.replace(targets=tuple(dict.fromkeys((*body.targets, *effects))), functions={}),
        tuple(f"out_{port}" for port in range(len(body.outputs))),
        tuple(dtype_of(body, ref) for ref in body.outputs),
        {MUST_COMPILE: True, "_noinline": True},
        is_stateful=any(
            node.facts and node.facts.is_stateful for node in body if node.op != "_Arg"
        ),
    )
    return named_by_content(graph, function)


def _has_effect(body: Graph, node: Node) -> bool:
    inner = (item for name in reachable_functions(body, [node]) for item in body.body(name))
    return any(map(is_variable_write, (node, *inner)))


def _call(
    build: Builder, node: Node, cluster: Cluster, function: Function, flags: Sequence[Flag]
) -> None:
    """Adds the call under the node's name or, if it has checks, a node that waits for those."""
    attrs = {
        "Tin": function.input_dtypes,
        "Tout": function.output_dtypes,
        "f": FunctionRef(function.name),
        MUST_COMPILE: True,
    }
    device = next((member.device for member in cluster.body if member.device), "")
    name = build.fresh_name(f"{node.name}/call") if flags else node.name
    call = node.replace(name=name, op="StatefulPartitionedCall", attrs=attrs, device=device)
    build.add(call)
    if not flags:
        return
    host = build.within(node.name, anchors=[call.name])
    results = {ref: call.output(port) for port, ref in enumerate(_results(cluster, flags))}

    def shown(part: Constant | TensorRef) -> TensorRef:
        return results[part] if isinstance(part, TensorRef) else host.const(part, name="message")

    checks = [
        host.node("Assert", results[flag.holds], list(map(shown, flag.message)), name="check").name
        for flag in flags
    ]
    outputs = [results[ref] for ref in cluster.outputs]
    gate = host.node("IdentityN", outputs) if outputs else host.node("NoOp")
    build.add(build.nodes.pop(gate.name).replace(name=node.name, controls=tuple(checks)))
