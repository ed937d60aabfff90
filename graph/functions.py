"""Which functions a node runs, how its inputs become their arguments, and renaming them."""

from collections.abc import Iterable, Mapping
from typing import Any, NamedTuple

from .attributes import FunctionRef
from .facts import CALL_OPS, CASE_OPS, IF_OPS, WHILE_OPS
from .graph import Graph
from .node import Node
from .ordering import post_order
from .tensors import NDArray


class Callee(NamedTuple):
    function: str
    offset: int
    """Argument i is the node's input i + offset."""


_FUNCTION_ATTRS = {
    **dict.fromkeys(WHILE_OPS, (("cond", "body"), 0)),
    **dict.fromkeys(IF_OPS, (("then_branch", "else_branch"), 1)),
    **dict.fromkeys(CASE_OPS, (("branches",), 1)),
    **dict.fromkeys(CALL_OPS, (("f",), 0)),
}
FUNCTIONAL_OPS = frozenset(_FUNCTION_ATTRS)


def as_tuple(value: object) -> tuple[object, ...]:
    """The items of a list attribute, or the one value of any other."""
    return value if isinstance(value, tuple) else (value,)


def callees(node: Node) -> list[Callee]:
    """A While's cond and body, an If's or a Case's branches, or a call's function."""
    attrs, offset = _FUNCTION_ATTRS.get(node.op, ((), 0))
    refs = (ref for attr in attrs for ref in as_tuple(node.attrs.get(attr)))
    return [Callee(ref.name, offset) for ref in refs if isinstance(ref, FunctionRef)]


def taken_branch(node: Node, selector: NDArray, count: int) -> int:
    """Which of its branches or outputs an If, a Case or a Switch takes.

    An index out of range takes the last. An If's predicate that has axes is true unless empty.
    """
    if node.op in IF_OPS:
        return 0 if (selector.size if selector.ndim else selector.item()) else 1
    index = int(selector.item())
    return index if 0 <= index < count else count - 1


def argument_offset(node: Node) -> int:
    """How many of a node's inputs come before its functions' arguments."""
    return _FUNCTION_ATTRS.get(node.op, ((), 0))[1]


def is_direct_call(graph: Graph, node: Node) -> bool:
    """Whether the node's op is itself the name of a library function."""
    return node.op in graph.functions and node.facts is None


def is_call(graph: Graph, node: Node) -> bool:
    """Whether the node always runs exactly one function, once."""
    return node.op in CALL_OPS or is_direct_call(graph, node)


def as_call_op(graph: Graph, node: Node) -> Node:
    """A direct call as a `StatefulPartitionedCall`; any other node as it is."""
    if not is_direct_call(graph, node):
        return node
    function = graph.functions[node.op]
    attrs: Any = {"Tin": function.input_dtypes, "Tout": function.output_dtypes}
    return node.replace(op="StatefulPartitionedCall").with_attrs(
        attrs | {"f": FunctionRef(node.op)}
    )


def runs_functions(graph: Graph, node: Node) -> bool:
    """Whether the node is a call, a loop or a conditional."""
    return node.op in FUNCTIONAL_OPS or is_direct_call(graph, node)


def functions_of(node: Node, graph: Graph) -> list[str]:
    """The library functions that a node names, in an attribute or as its op."""
    names = (node.op, *node.function_names) if graph.functions else ()
    return [name for name in names if name in graph.functions]


def functions_used(graph: Graph, nodes: Iterable[Node]) -> list[str]:
    """The distinct library functions that these nodes name."""
    return list(dict.fromkeys(name for node in nodes for name in functions_of(node, graph)))


def reachable_functions(graph: Graph, nodes: Iterable[Node]) -> list[str]:
    """All functions that these nodes lead to, each after those that it calls, recursion aside."""
    roots = functions_used(graph, nodes)
    return post_order(roots, lambda name: functions_used(graph, graph.functions[name].body))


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
