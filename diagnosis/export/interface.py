"""Gives a rewritten graph the original's inputs, outputs and variables again."""

from collections.abc import Iterator, Sequence

from ...graph import Builder, Graph, JitscopeError, Node, Program, TensorRef
from ...graph.attributes import ALREADY_CLUSTERED, DEFAULT
from ...graph.facts import PLACEHOLDER_OPS, V1_CONTROL_FLOW_OPS, VARIABLE_OPS
from ...graph.functions import runs_functions
from ...graph.paths import ancestors
from ...passes import Plan
from ...passes.fix.keep_inputs import OPTIONAL_INPUT, keep_inputs
from .freezing import with_saved_values
from .functions import with_changed_functions_renamed, with_clustered_calls

_COLOCATION = "_class"


def exported(program: Program, graph: Graph, plan: Plan | None = None) -> Graph:
    """`graph`, which the passes of `plan` made of `program.graph`, ready to be saved.

    Its clusters are still labels. Every top-level node says that it is clustered, so that
    auto-clustering leaves the work on the host alone.
    """
    graph = keep_inputs(with_clustered_calls(graph, plan) if plan else graph).graph
    inputs = [node for node in program.graph.nodes_with_op(*PLACEHOLDER_OPS) if not node.sources]
    restored = [node for node in inputs if node.name not in graph]
    graph = graph.edited([*restored, *aliases(program.graph.outputs, graph)])
    graph = graph.edited(_defaults(program.graph, graph))
    graph = with_saved_values(graph, program.variables)
    graph = graph.edited(without_lost_colocations(graph))
    if graph.clusters:
        graph = graph.edited(node.with_attrs({ALREADY_CLUSTERED: True}) for node in graph)
    graph = with_changed_functions_renamed(graph, program.graph.functions)
    return graph.replace(outputs=program.graph.outputs)


def aliases(wanted: Sequence[TensorRef], graph: Graph) -> list[Node]:
    """An `Identity` under the name of each wanted output that the graph has under another."""
    moved: dict[str, dict[int, TensorRef]] = {}
    for old, new in zip(wanted, graph.outputs, strict=True):
        if old != new:
            moved.setdefault(old.node, {})[old.port] = new
    build = Builder(graph)
    for name, ports in moved.items():
        if name in graph:
            message = f"Cannot keep the name of the output '{name}'. Fetch an Identity of it."
            raise JitscopeError(message, [name])
        if ports.keys() == {0}:
            build.node("Identity", ports[0], name=name)
        else:
            filler = next(iter(ports.values()))
            refs = [ports.get(port, filler) for port in range(max(ports) + 1)]
            build.node("IdentityN", refs, name=name)
    return list(build.nodes.values())


def _defaults(original: Graph, graph: Graph) -> list[Node]:
    """Makes each optional input that the workload fed optional again.

    It gets a copy of the nodes behind its default, since a pass may have changed those.
    """
    build = Builder(graph)
    for node in [node for node in graph.nodes_with_op("Placeholder") if DEFAULT in node.attrs]:
        default = TensorRef.parse(node.attr(DEFAULT))
        needed = ancestors(original, [default.node])
        behind = [item for item in original.order if item.name in needed]
        if any(n.op in V1_CONTROL_FLOW_OPS or runs_functions(original, n) for n in behind):
            continue
        names = {}
        for item in behind:
            if item.op in PLACEHOLDER_OPS | VARIABLE_OPS and item.name in graph:
                names[item.name] = item.name
                continue
            name = (
                item.name if item.op in VARIABLE_OPS else build.fresh_name(f"default/{item.name}")
            )
            inputs = tuple(TensorRef(names[source], port) for source, port in item.inputs)
            controls = tuple(names[source] for source in item.controls)
            build.add(item.with_cluster(None).replace(name=name, inputs=inputs, controls=controls))
            names[item.name] = name
        inputs = (TensorRef(names[default.node], default.port),)
        build.add(node.with_attrs(without=[DEFAULT]).replace(op=OPTIONAL_INPUT, inputs=inputs))
    return list(build.nodes.values())


def without_lost_colocations(graph: Graph) -> Iterator[Node]:
    """TensorFlow refuses a node that is colocated with one that a pass has removed."""
    for node in (node for node in graph if _COLOCATION in node.attrs):
        groups = node.attr(_COLOCATION)
        kept = tuple(group for group in groups if group.removeprefix("loc:@") in graph)
        if kept != groups:
            yield node.with_attrs({_COLOCATION: kept})
