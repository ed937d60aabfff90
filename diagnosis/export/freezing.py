"""Puts saved values into a graph, since a GraphDef comes with no checkpoint."""

from collections.abc import Mapping

from ...formats.model import SAVED_VALUE
from ...graph import Builder, Constant, Graph, NDArray, Node

_REFERENCE_WRITERS = ("Assign", "Scatter", "Apply", "SparseApply", "CountUpTo")


def with_saved_values(graph: Graph, values: Mapping[str, NDArray]) -> Graph:
    """A graph that assigns to variables is left as it is: its state belongs in a checkpoint."""
    variables = [graph[name] for name in values if name in graph]
    if not variables or writes_variables(graph):
        return graph
    build = Builder(graph)
    for node in variables:
        scope = build.within(node.name)
        array = values[node.name]
        shared = Constant(node.attr("dtype"), array.shape, array.reshape(-1))
        value = scope.const(shared, name="saved_value")
        if node.op == "VarHandleOp":
            # A handle may go into loops and functions, so it stays one, and is filled first.
            empty = node.with_attrs(without=[SAVED_VALUE]).replace(name=scope.fresh_name("handle"))
            handle = scope.add(empty).output()
            filled = scope.node("AssignVariableOp", handle, value)
            last = scope.node("Identity", handle, controls=[filled.name])
        else:
            last = build.nodes[value.node]
        build.add(build.nodes.pop(last.name).replace(name=node.name))
    return graph.edited(build.nodes.values())


def writes_variables(graph: Graph) -> bool:
    return any(is_variable_write(node) for body in graph.all_bodies() for node in body)


def is_variable_write(node: Node) -> bool:
    resource = node.facts.resource if node.facts else ()
    if resource:
        return resource[0] == "variable" and resource[1] != "read"
    takes_reference = bool(node.facts and any(arg.is_ref for arg in node.facts.inputs))
    return takes_reference and node.op.startswith(_REFERENCE_WRITERS)
