"""Which named, typed operand each of a node's numbered inputs and outputs is."""

from collections.abc import Mapping, Sequence
from typing import NamedTuple, TypeVar

from .dtypes import DType
from .facts import ArgFacts
from .graph import Function, Graph
from .node import Node, TensorRef

T = TypeVar("T")


class Port(NamedTuple):
    arg: str
    position: int | None
    """Its place in a list arg, else None."""
    dtype: DType | None
    is_ref: bool = False

    @property
    def label(self) -> str:
        return self.arg if self.position is None else f"{self.arg}[{self.position}]"


def input_ports(node: Node, functions: Mapping[str, Function] = {}) -> list[Port]:
    """One port for each data input; those that the op does not declare go by their number."""
    ports: list[Port] = []
    if facts := node.facts:
        ports = _expand(node, facts.inputs)
    elif node.op in functions:
        ports = [Port(arg.name, None, arg.get("T")) for arg in functions[node.op].body.arguments]
    ports += [Port("input", slot, None) for slot in range(len(ports), len(node.inputs))]
    return ports[: len(node.inputs)]


def output_ports(node: Node, functions: Mapping[str, Function] = {}) -> list[Port]:
    """Empty for an unknown op."""
    if facts := node.facts:
        return _expand(node, facts.outputs)
    if function := functions.get(node.op):
        pairs = zip(function.output_names, function.output_dtypes, strict=True)
        return [Port(name, None, dtype) for name, dtype in pairs]
    return []


def dtype_of(graph: Graph, ref: TensorRef) -> DType | None:
    """A tensor's element type, as its producer's attributes declare it."""
    node = graph.nodes.get(ref.node)
    ports = output_ports(node, graph.functions) if node else []
    return ports[ref.port].dtype if ref.port < len(ports) else None


def arg_length(node: Node, arg: ArgFacts) -> int:
    """How many tensors an arg stands for."""
    if arg.type_list_attr:
        dtypes = node.get(arg.type_list_attr)
        return len(dtypes) if isinstance(dtypes, tuple) else 0
    count = node.get(arg.number_attr) if arg.number_attr else 1
    return count if isinstance(count, int) else 0


def group_inputs(node: Node, values: Sequence[T]) -> list[T | list[T]]:
    """One item for each input arg of the op, a list arg's values gathered into a list."""
    grouped: list[T | list[T]] = []
    start = 0
    for arg in node.facts.inputs if node.facts else ():
        stop = start + arg_length(node, arg)
        grouped.append(list(values[start:stop]) if arg.is_list else values[start])
        start = stop
    return grouped


def _expand(node: Node, args: Sequence[ArgFacts]) -> list[Port]:
    ports = []
    for arg in args:
        for position in range(arg_length(node, arg)):
            if arg.type_list_attr:
                declared = node.get(arg.type_list_attr)[position]
            else:
                declared = arg.dtype or node.get(arg.type_attr)
            dtype = declared if isinstance(declared, DType) else None
            ports.append(Port(arg.name, position if arg.is_list else None, dtype, arg.is_ref))
    return ports
