"""Puts saved values into a graph, since a GraphDef comes with no checkpoint."""

from collections.abc import Mapping

from ..graph import Builder, Graph, NDArray, Node

_REFERENCE_WRITERS = ("Assign", "Scatter", "Apply", "SparseApply", "CountUpTo")


def with_saved_values(graph: Graph, values: Mapping[str, NDArray]) -> Graph:
    """A graph that assigns to variables is left as it is: its state belongs in a checkpoint."""
    variables = [graph[name] for name in values if name in graph]
    if not variables or any(_writes_variable(node) for body in graph.all_bodies() for node in body):
        return graph
    build = Builder(graph)
    for node in variables:
        scope = build.within(node.name)
        value = scope.const(values[node.name], node.attr("dtype"), "saved_value")
        if node.op == "VarHandleOp":
            # A handle may go into loops and functions, so it stays one, and is filled first.
            handle = scope.add(node.replace(name=scope.fresh_name("handle"))).output()
            filled = scope.node("AssignVariableOp", handle, value)
            last = scope.node("Identity", handle, controls=[filled.name])
        else:
            last = build.nodes[value.node]
        build.add(build.nodes.pop(last.name).replace(name=node.name))
    return graph.edited(build.nodes.values())


def _writes_variable(node: Node) -> bool:
    resource = node.facts.resource if node.facts else ()
    if resource:
        return resource[0] == "variable" and resource[1] != "read"
    takes_reference = bool(node.facts and any(arg.is_ref for arg in node.facts.inputs))
    return takes_reference and node.op.startswith(_REFERENCE_WRITERS)
