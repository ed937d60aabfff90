"""Serialises a `Graph` as TensorFlow's `GraphDef` message."""

from collections.abc import Callable
from typing import Any

import numpy as np

from ...graph import Constant, DType, Function, Graph, Node, TensorRef
from ...graph.attributes import ORDER_UNKNOWN, OUTPUT_NAMES
from ...graph.ports import Port, output_ports
from .attributes import write_attrs, write_shape
from .debug_info import add_source_lines
from .messages import FunctionDef, GraphDef, NodeDef, TensorProto
from .wire import Chunks, field

_LARGE_BYTES = 1 << 16
"""The size from which a constant is written straight from its array, to spare two copies."""
_GRAPH_NODE, _GRAPH_LIBRARY, _LIBRARY_FUNCTION, _FUNCTION_NODE, _NODE_ATTR = 1, 2, 1, 3, 5
_MAP_KEY, _MAP_VALUE, _ATTR_TENSOR, _TENSOR_CONTENT = 1, 2, 8, 4


def to_graphdef(graph: Graph) -> Any:
    return GraphDef.FromString(b"".join(graph_chunks(graph)))


def graph_chunks(graph: Graph) -> Chunks:
    """The graph as a binary `GraphDef`."""
    nodes = (field(_GRAPH_NODE, _node_chunks(node, lambda ref: ref.short)) for node in graph)
    chunks = [chunk for node in nodes for chunk in node]
    rest = GraphDef.FromString(graph.unread)
    rest.versions.producer = graph.producer
    add_source_lines(rest.debug_info, {"": graph} | {n: f.body for n, f in graph.functions.items()})
    library = [
        chunk
        for function in graph.functions.values()
        for chunk in field(_LIBRARY_FUNCTION, function_chunks(graph, function))
    ]
    for index, entry in reversed(list(enumerate(rest.library.gradient))):
        if not {entry.function_name, entry.gradient_func} <= graph.functions.keys():
            del rest.library.gradient[index]
    chunks += field(_GRAPH_LIBRARY, [*library, _bytes(rest.library)]) if library else ()
    rest.ClearField("library")
    return [*chunks, _bytes(rest)]


def function_chunks(graph: Graph, function: Function) -> Chunks:
    """A binary `FunctionDef`. The functions that it calls are those of `graph`."""
    body = function.body

    def spell(ref: TensorRef) -> str:
        node = body.nodes.get(ref.node)
        if node is None or node.op == "_Arg":
            return ref.node
        if ref.port < len(names := node.get(OUTPUT_NAMES, ())):
            return f"{ref.node}:{names[ref.port]}"
        ports = output_ports(node, graph.functions)
        port = ports[ref.port] if ref.port < len(ports) else Port("output", ref.port, None)
        return f"{ref.node}:{port.arg}:{port.position or 0}"

    message = _declaration(function)
    write_attrs(function.attrs, message.attr)
    for index, node in enumerate(body.arguments):
        if extra := node.with_attrs(without=["T", "index"]).attrs:
            write_attrs(extra, message.arg_attr[index].attr)
    for name, ref in zip(function.output_names, body.outputs, strict=True):
        message.ret[name] = spell(ref)
    message.signature.control_output[:] = body.targets
    message.control_ret.update({name: name for name in body.targets})
    nodes = (_node_chunks(node, spell) for node in body if node.op != "_Arg")
    return [_bytes(message), *(chunk for node in nodes for chunk in field(_FUNCTION_NODE, node))]


def _declaration(function: Function) -> Any:
    """A `FunctionDef` with only a signature: the file's own, unless the arguments have changed."""
    message = FunctionDef.FromString(function.unread)
    signature = message.signature
    arguments = (node.name for node in function.body.arguments)
    sides = (
        (signature.input_arg, zip(arguments, function.input_dtypes, strict=True)),
        (signature.output_arg, zip(function.output_names, function.output_dtypes, strict=True)),
    )
    for args, pairs in sides:
        wanted = [(name, (dtype or DType.INVALID).value) for name, dtype in pairs]
        if [(arg.name, arg.type) for arg in args] != wanted:
            del args[:]
            for name, number in wanted:
                args.add(name=name, type=number)
    signature.name, signature.is_stateful = function.name, function.is_stateful
    return message


def _node_chunks(node: Node, spell: Callable[[TensorRef], str]) -> Chunks:
    message = NodeDef(name=node.name, op=node.op, device=node.device)
    message.input.extend([*map(spell, node.inputs), *(f"^{name}" for name in node.controls)])
    if node.origin.nodes and not node.unread:
        message.experimental_debug_info.original_node_names.extend(node.origin.nodes)
    large = {k: v for k, v in node.attrs.items() if isinstance(v, Constant) and _is_large(v)}
    write_attrs(node.with_attrs(without=[*large, OUTPUT_NAMES, ORDER_UNKNOWN]).attrs, message.attr)
    chunks: list[bytes | memoryview] = [_bytes(message)]
    for name, value in large.items():
        tensor = field(_MAP_VALUE, field(_ATTR_TENSOR, _tensor_chunks(value)))
        chunks += field(_NODE_ATTR, [*field(_MAP_KEY, [name.encode()]), *tensor])
    return [*chunks, node.unread]


def _is_large(constant: Constant) -> bool:
    stored = constant.stored
    is_packed = len(stored) == constant.size and not stored.dtype.hasobject
    return is_packed and stored.nbytes >= _LARGE_BYTES


def _tensor_chunks(constant: Constant) -> Chunks:
    header = TensorProto(dtype=constant.dtype.value)
    write_shape(constant.shape, header.tensor_shape)
    content = np.ascontiguousarray(constant.stored).view(np.uint8).data
    return [_bytes(header), *field(_TENSOR_CONTENT, [content])]


def _bytes(message: Any) -> bytes:
    return bytes(message.SerializeToString(deterministic=True))
