"""Which named, typed operand each of a node's numbered inputs and outputs is."""

import functools
from collections.abc import Mapping, Sequence
from typing import Literal, NamedTuple, TypeVar

from .attributes import AttrValue
from .dtypes import DType
from .errors import JitscopeError
from .facts import ArgFacts, op_facts
from .graph import Function, Graph
from .limits import MAX_LIST_LENGTH
from .node import Node, TensorRef

T = TypeVar("T")
_Which = Literal["inputs", "outputs"]


class Port(NamedTuple):
    arg: str
    position: int | None
    """Its place in a list arg, else None."""
    dtype: DType | None
    is_ref: bool = False

    @property
    def label(self) -> str:
        return self.arg if self.position is None else f"{self.arg}[{self.position}]"


def input_ports(node: Node, functions: Mapping[str, Function] = {}) -> Sequence[Port]:
    """One port for each data input; those that the op does not declare go by their number."""
    ports: Sequence[Port] = ()
    if op_facts(node.op):
        ports = _declared(node, "inputs")
    elif node.op in functions:
        ports = [Port(arg.name, None, arg.get("T")) for arg in functions[node.op].body.arguments]
    count = len(node.inputs)
    if len(ports) < count:
        return [*ports, *(Port("input", slot, None) for slot in range(len(ports), count))]
    return ports[:count]


def output_ports(node: Node, functions: Mapping[str, Function] = {}) -> Sequence[Port]:
    """One port for each output; none for an unknown op."""
    if op_facts(node.op):
        return _declared(node, "outputs")
    if function := functions.get(node.op):
        pairs = zip(function.output_names, function.output_dtypes, strict=True)
        return [Port(name, None, dtype) for name, dtype in pairs]
    return ()


def dtype_of(graph: Graph, ref: TensorRef) -> DType | None:
    """A tensor's element type, as its producer's attributes declare it."""
    node = graph.nodes.get(ref.node)
    ports = output_ports(node, graph.functions) if node else ()
    return ports[ref.port].dtype if ref.port < len(ports) else None


def arg_length(node: Node, arg: ArgFacts) -> int:
    """How many tensors an arg stands for."""
    if arg.type_list_attr:
        dtypes = node.get(arg.type_list_attr)
        return len(dtypes) if isinstance(dtypes, tuple) else 0
    if not arg.number_attr:
        return 1
    count = node.get(arg.number_attr)
    if not isinstance(count, int):
        return 0
    if count > MAX_LIST_LENGTH:
        raise JitscopeError(
            f"Node '{node.name}' ({node.op}) has {arg.number_attr}={count:,}, over the limit of "
            f"{MAX_LIST_LENGTH:,} tensors. Split it into smaller ones.",
            [node.name],
        )
    return count


def group_inputs(node: Node, values: Sequence[T]) -> list[T | list[T]]:
    """One item for each input arg of the op, a list arg's values gathered into a list."""
    args, _, has_lists = _side(node.op, "inputs")
    if not has_lists and len(values) == len(args):
        return list(values)
    grouped: list[T | list[T]] = []
    start = 0
    for arg in args:
        stop = start + arg_length(node, arg)
        grouped.append(list(values[start:stop]) if arg.is_list else values[start])
        start = stop
    return grouped


class _Side(NamedTuple):
    """An op's input args, or its output args."""

    args: tuple[ArgFacts, ...]
    attrs: tuple[str, ...]
    """The attributes that decide how many ports there are, and their types."""
    has_lists: bool


@functools.cache
def _side(op: str, which: _Which) -> _Side:
    args: tuple[ArgFacts, ...] = getattr(op_facts(op), which, ())
    names = (name for arg in args for name in (arg.type_attr, arg.number_attr, arg.type_list_attr))
    return _Side(args, tuple(filter(None, dict.fromkeys(names))), any(arg.is_list for arg in args))


def _declared(node: Node, which: _Which) -> tuple[Port, ...]:
    """Nodes of one op that agree on the deciding attributes share their ports."""
    side = _side(node.op, which)
    if side.has_lists:
        for arg in side.args:
            arg_length(node, arg)  # Refuses an absurd length while the node can still be named.
    return _expand(node.op, which, *map(node.attrs.get, side.attrs))


@functools.lru_cache(4096, typed=True)
def _expand(op: str, which: _Which, *values: AttrValue | None) -> tuple[Port, ...]:
    side = _side(op, which)
    node = Node(
        "", op, attrs={k: v for k, v in zip(side.attrs, values, strict=True) if v is not None}
    )
    ports = []
    for arg in side.args:
        for position in range(arg_length(node, arg)):
            if arg.type_list_attr:
                declared = node.get(arg.type_list_attr)[position]
            else:
                declared = arg.dtype or node.get(arg.type_attr)
            dtype = declared if isinstance(declared, DType) else None
            ports.append(Port(arg.name, position if arg.is_list else None, dtype, arg.is_ref))
    return tuple(ports)


def is_reference(graph: Graph, ref: TensorRef) -> bool:
    """Whether a tensor is a reference to a v1 variable, and not a value."""
    node = graph.nodes.get(ref.node)
    if not (node and node.facts and any(arg.is_ref for arg in node.facts.outputs)):
        return False
    return any(port.is_ref for port in output_ports(node)[ref.port : ref.port + 1])
