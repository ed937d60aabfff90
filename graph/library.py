"""Renames the functions of a graph's library."""

from collections.abc import Mapping
from typing import Any

from .attributes import FunctionRef
from .graph import Graph
from .node import Node


def renamed_functions(graph: Graph, names: Mapping[str, str]) -> Graph:
    """The graph with each of these functions, and every mention of it, under its new name."""
    functions = {}
    for old, function in graph.functions.items():
        name, body = names.get(old, old), with_callees(function.body, names)
        is_same = name == old and body is function.body
        functions[name] = function if is_same else function.replace(name=name, body=body)
    return with_callees(graph, names).replace(functions=functions)


def with_callees(body: Graph, names: Mapping[str, str]) -> Graph:
    """The body, calling other functions. It is the same object if it calls none of these."""
    callers = [n for n in body if not names.keys().isdisjoint((n.op, *n.function_names))]
    return body.edited(calling(node, names) for node in callers) if callers else body


def calling(node: Node, names: Mapping[str, str]) -> Node:
    """The node, with the new name for each function that it runs."""

    def renamed(value: Any) -> Any:
        if isinstance(value, FunctionRef):
            return FunctionRef(names.get(value.name, value.name), value.attrs)
        return tuple(map(renamed, value)) if isinstance(value, tuple) else value

    attrs = {key: renamed(value) for key, value in node.attrs.items()}
    return node.replace(op=names.get(node.op, node.op), attrs=attrs)
