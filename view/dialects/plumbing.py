"""Tells a TensorFlow graph's plumbing from the model that it serves, by ops and edges alone."""

import re
from collections.abc import Callable, Collection, Mapping, Sequence

from ...graph import Constant, DType, Graph, Node
from ...graph.facts import VARIABLE_OPS
from ...graph.ordering import post_order
from .base import Plumbing, Role

_LARGEST_SHAPE = 8
"""A constant with more values is a weight."""
_MOST_ARGUMENTS = 16
"""A cluster with more gets its weights as arguments, which are named in their layers' scopes."""
_PATTERNS = {
    "input": r"Placeholder(V2)?$|_Arg$",
    "default": r"PlaceholderWithDefault$",
    "variable": f"({'|'.join(VARIABLE_OPS)})$",
    "assign": r"Assign(VariableOp)?$",
    "chore": r"Assert$|Save|Restore|MergeV2Checkpoints|Sharded|VarIsInit|IsVariableInit",
    "sink": r"NoOp$|.*Summary",
    "copy": r"IdentityN?$|_Retval$",
    "read": r"ReadVariableOp$|Cast$|Dequantize$",
    "size": r"(ShapeN?|Size|Rank|VariableShape)$",
    "random": r".*(Random|TruncatedNormal)",
}


def find_plumbing(graph: Graph, is_essential: Callable[[str], bool]) -> Plumbing:
    """`is_essential` picks the ops that belong to the model whatever they read or feed."""
    sorts = {op: _sort(op, is_essential) for op in {node.op for node in graph}}
    ordered = _in_order(graph)
    roles, fresh = _by_sources(ordered, sorts)
    ends = set(graph.ends)
    served: dict[str, Role | None] = {}  # The role of a node's readers, if they have just one.
    hosts: dict[str, str] = {}
    initial: dict[str, str] = {}  # The variable that a node helps to initialize.
    for node in reversed(ordered):
        name, sort = node.name, sorts[node.op]
        role, serves = roles.get(name), served.get(name, "outputs")
        if (serves == "outputs" and role is None and sort == "copy" and "/" not in name) or (
            (serves == "housekeeping" or (serves == "variables" and name in initial))
            and role in (None, "constants", "shapes")
            and not (sort == "essential" or name in ends)
        ):
            role = roles[name] = serves
        if role == "variables" and sort == "assign":
            initial[name] = node.inputs[0].node
        host = hosts.get(name) if role == "variables" else None if role else name
        passed = None if sort == "sink" else role
        for source, _ in node.inputs:
            served[source] = passed if passed and served.get(source, passed) == passed else None
            if role == "variables" and name in initial and source in fresh:
                initial[source] = initial[name]
            elif host and roles.get(source) == "variables":
                hosts[source] = host
    hosts.update((name, hosts[v]) for name, v in initial.items() if v in hosts and name in roles)
    return Plumbing(roles, hosts)


def _by_sources(
    ordered: Sequence[Node], sorts: Mapping[str, str]
) -> tuple[dict[str, Role], set[str]]:
    """The roles that follow from what nodes read, and the nodes made from constants alone."""
    roles: dict[str, Role] = {}
    fresh: set[str] = set()
    has_many_arguments = sum(node.op == "_Arg" for node in ordered) > _MOST_ARGUMENTS
    for node in ordered:
        name, sort, inputs = node.name, sorts[node.op], node.inputs
        if node.op == "Const":
            value = node.attrs.get("value")
            is_large = isinstance(value, Constant) and value.size > _LARGEST_SHAPE
            roles[name] = "variables" if is_large else "constants"
            fresh.add(name)
            continue
        first = inputs[0].node if inputs else None
        if first in fresh and all(ref.node in fresh for ref in inputs):
            fresh.add(name)
        if sort in ("essential", "default", "random") or (not sort and first not in roles):
            continue
        if sort != "assign":
            if role := _role(node, sort, {roles.get(ref.node) for ref in inputs}):
                is_weight = has_many_arguments and node.op == "_Arg" and "/" in name
                roles[name] = "arguments" if is_weight and role == "inputs" else role
        elif len(inputs) == 2 and inputs[1].node in fresh:
            roles[name] = "variables"
        elif len(inputs) == 2 and roles.get(inputs[1].node) == "housekeeping":
            roles[name] = "housekeeping"
    return roles, fresh


def _sort(op: str, is_essential: Callable[[str], bool]) -> str:
    matching = (sort for sort, pattern in _PATTERNS.items() if re.match(pattern, op))
    return next(matching, "essential" if is_essential(op) else "")


def _in_order(graph: Graph) -> Sequence[Node]:
    """Each after its data inputs, cycles aside. Constants apart, a file is nearly always so."""
    nodes = graph.nodes
    seen = {node.name: node for node in graph if not node.inputs}

    def unseen(name: str) -> list[str]:
        return [s for s, _ in nodes[name].inputs if s not in seen and s in nodes]

    for name, node in nodes.items():
        for source, _ in node.inputs:
            if source not in seen and source in nodes:
                seen.update((earlier, nodes[earlier]) for earlier in post_order([source], unseen))
        seen[name] = node
    return list(seen.values())


def _role(node: Node, sort: str, read: Collection[Role | None]) -> Role | None:
    """What a node's op, and the roles of what it reads, make of it."""
    if sort == "input":
        is_handle = DType.RESOURCE in (node.attrs.get("dtype"), node.attrs.get("T"))
        return "variables" if is_handle else "inputs"
    if sort == "variable":
        return "variables"
    if sort in ("chore", "sink"):
        return "housekeeping"
    if sort == "size":
        return "shapes"
    if None in read or not read:
        return None
    varying = {role for role in read if role != "constants"}
    if varying in ({"variables"}, {"arguments"}):
        return varying.pop() if sort in ("copy", "read") else None
    if varying == {"inputs"} and node.op == "Identity":
        return "inputs"
    if varying in ({"shapes"}, {"housekeeping"}):
        return varying.pop()
    return None if varying else "constants"
