"""Gives inputs the names that a signature has for them, and remembers their tensors' names."""

import re
from collections.abc import Mapping

from ...graph import Graph, Node, TensorRef
from ...graph.attributes import ALSO_NAMED
from ...graph.facts import PLACEHOLDER_OPS

_NODE_NAME = re.compile(r"[A-Za-z0-9.][A-Za-z0-9_./>-]*")


def with_input_names(graph: Graph, inputs: Mapping[str, TensorRef]) -> Graph:
    """A placeholder keeps its own name if the signature's is taken, or is no name for a node."""
    names = {
        ref.node: name
        for name, ref in inputs.items()
        if ref.node in graph and graph[ref.node].op in PLACEHOLDER_OPS
        if name not in graph and _NODE_NAME.fullmatch(name)
    }
    if not names:
        return graph
    moved = {TensorRef(old): TensorRef(new) for old, new in names.items()}
    graph = graph.edited(reroute=moved, reroute_controls=names)
    nodes = (
        node.with_attrs({ALSO_NAMED: node.name}).replace(name=names[node.name])
        if node.name in names
        else node
        for node in graph
    )
    return graph.replace(nodes={node.name: node for node in nodes})


def former_names(graph: Graph) -> dict[TensorRef, TensorRef]:
    """By the name that it had in its file: each input that now has another."""
    inputs = (node for node in graph if isinstance(node.attrs.get(ALSO_NAMED), str))
    return {TensorRef.parse(node.attr(ALSO_NAMED)): node.output() for node in inputs}


def with_both_names(graph: Graph) -> Graph:
    """The graph for a GraphDef, in which TensorFlow takes a feed under either of the names."""
    nodes: list[Node] = []
    for former, ref in former_names(graph).items():
        node = graph[ref.node]
        if not former.port and former.node not in graph and node.op in PLACEHOLDER_OPS:
            first = node.with_attrs(without=[ALSO_NAMED]).replace(name=former.node)
            nodes += first, node.replace(op="PlaceholderWithDefault", inputs=(former,))
    return graph.edited(nodes) if nodes else graph


def with_one_name(graph: Graph) -> Graph:
    """Undoes `with_both_names`."""
    pairs = [
        (graph[former.node], graph[ref.node])
        for former, ref in former_names(graph).items()
        if graph[ref.node].inputs == (former,) and former.node in graph
        if len(graph.consumers(former.node)) == 1
    ]
    merged = (node.replace(op=first.op, inputs=first.inputs) for first, node in pairs)
    return graph.edited(merged, remove=[first.name for first, _ in pairs]) if pairs else graph
