"""Finds the tensors that a user names, and makes fed ones into placeholders."""

from collections.abc import Mapping, Sequence

from ...graph import Builder, DType, Graph, JitscopeError, Node, ShapeAttr, TensorRef
from ...graph.attributes import ALSO_NAMED, DEFAULT
from ...graph.facts import CALL_OPS, ENTER_OPS, EXIT_OPS, PLACEHOLDER_OPS, SWITCH_OPS
from ...graph.functions import reachable_functions
from ...graph.paths import ancestors, descendants
from ...graph.ports import dtype_of, output_ports
from ...graph.wording import did_you_mean, some
from ..saved_model.input_names import former_names

_NOT_RESULTS = frozenset({"Const", "Placeholder", "PlaceholderV2", "_Arg", *SWITCH_OPS})
_SAVER_OPS = (
    "Save", "SaveSlices", "SaveV2", "MergeV2Checkpoints", "Restore", "RestoreSlice", "RestoreV2",
)  # fmt: skip


def find_tensor(graph: Graph, name: str, role: str, inputs: Sequence[str] = ()) -> TensorRef:
    """The tensor that a user names. `role` ends the sentence "Cannot …", as in "fetch".

    A refusal offers the `inputs`, if there are any.
    """
    ref = TensorRef.parse(name.strip())
    ref = former_names(graph).get(ref, ref)
    node = graph.nodes.get(ref.node)
    if node is None:
        near = did_you_mean(ref.node, inputs) or did_you_mean(ref.node, graph.nodes, most=3)
        offer = f"It takes {some(inputs)}." if inputs else ""
        hint = f"{near} {offer}".strip() or "Check the name."
        raise JitscopeError(f"Cannot {role} '{name}': the graph has no such node. {hint}")
    count = len(output_ports(node, graph.functions))
    if ref.port >= count and (node.facts or node.op in graph.functions):
        message = (
            f"Cannot {role} '{name}': that {node.op} has {count} outputs. Name another tensor."
        )
        raise JitscopeError(message, [node.name])
    return ref


def default_outputs(graph: Graph) -> tuple[TensorRef, ...]:
    """What nothing reads, apart from savers, and leftovers such as a conditional's pivots."""

    def is_leftover(node: Node) -> bool:
        source = graph.nodes.get(node.inputs[0].node) if node.inputs else None
        is_pivot = node.op == "Identity" and source is not None and source.op in SWITCH_OPS
        return is_pivot or node.op in _NOT_RESULTS

    ends = [
        node
        for node in graph
        if not graph.consumers(node.name) and (not node.facts or output_ports(node))
    ]
    depths = _loop_depths(graph)
    ends = [node for node in ends if not depths.get(node.name)] or ends
    saving = _saver_nodes(graph)
    ends = [node for node in ends if node.name not in saving] or ends
    results = [node for node in ends if not is_leftover(node)]
    # A loop has an Exit for each of its variables, whether or not anyone wants it.
    wanted = [node for node in results if node.op not in EXIT_OPS]
    return tuple(node.output() for node in wanted or results or ends)


def _saver_nodes(graph: Graph) -> set[str]:
    """The nodes that write or read a checkpoint, if only in a function, and all after them."""

    def calls_one(node: Node) -> bool:
        bodies = (graph.functions[name].body for name in reachable_functions(graph, [node]))
        return any(body.nodes_with_op(*_SAVER_OPS) for body in bodies)

    callers = filter(calls_one, graph.nodes_with_op(*CALL_OPS))
    return descendants(graph, [node.name for node in (*graph.nodes_with_op(*_SAVER_OPS), *callers)])


def _loop_depths(graph: Graph) -> dict[str, int]:
    """How many v1 loops each node's output is inside. Such a tensor cannot be fetched."""
    depths: dict[str, int] = {}
    for node in graph.order if graph.nodes_with_op(*ENTER_OPS) else ():
        depth = next((depths[name] for name in node.sources if name in depths), 0)
        depths[node.name] = depth + (node.op in ENTER_OPS) - (node.op in EXIT_OPS)
    return depths


def with_placeholders(
    graph: Graph, fed: Mapping[TensorRef, DType]
) -> tuple[Graph, dict[TensorRef, str]]:
    """Cuts each fed tensor from its producer, and names the placeholder that now gives it.

    The type in `fed` is used only where the producer declares none.
    """
    build = Builder(graph)
    names, reroute = {}, {}
    for ref, fed_dtype in fed.items():
        node = graph[ref.node]
        names[ref] = node.name
        if node.op == "Placeholder":
            continue
        shape = (
            node.get("shape", ShapeAttr(None)) if node.op in PLACEHOLDER_OPS else ShapeAttr(None)
        )
        attrs = {"dtype": dtype_of(graph, ref) or fed_dtype, "shape": shape}
        if ALSO_NAMED in node.attrs:
            attrs[ALSO_NAMED] = node.attrs[ALSO_NAMED]
        if node.op == "PlaceholderWithDefault" and node.inputs:
            attrs[DEFAULT] = str(node.inputs[0])
        if ref.port or any(edge.port > 0 for edge in graph.consumers(node.name)):
            names[ref] = build.fresh_name(f"{node.name}/fed_{ref.port}")
            reroute[ref], attrs[ALSO_NAMED] = TensorRef(names[ref]), str(ref)
        build.add(Node(names[ref], "Placeholder", attrs=attrs))
    return (graph.edited(build.nodes.values(), reroute=reroute) if build.nodes else graph), names


def needed_placeholders(graph: Graph) -> list[Node]:
    """The placeholders that the outputs need and that have no default, in file order."""
    needed = ancestors(graph, graph.ends)
    return [n for n in graph.nodes_with_op("Placeholder", "PlaceholderV2") if n.name in needed]
