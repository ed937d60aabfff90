"""A `Graph` to and from TensorFlow's `GraphDef` message."""

import functools
from collections.abc import Callable, Mapping
from typing import Any

from tensorboard.compat.proto.graph_pb2 import GraphDef

from ..graph import DType, Function, Graph, JitscopeError, Node, ShapeAttr, TensorRef, limits
from ..graph.attributes import AttrValue
from ..graph.ports import Port, output_ports
from .attributes import AttrReader, read_attrs, write_attrs
from .messages import PackedNode

_SCALAR_PLACEHOLDERS_SINCE = 22
"""Before this producer, a Placeholder's empty shape meant any shape."""


def count_nodes(message: Any) -> int:
    return len(message.node) + sum(len(f.node_def) for f in message.library.function)


def from_graphdef(message: Any) -> Graph:
    """From a `GraphDef` or a `PackedGraph`."""
    limits.require_nodes(count_nodes(message))
    producer, reader = message.versions.producer, _NodeReader()
    nodes = [reader.read(node, reader.tensor) for node in message.node]
    if producer < _SCALAR_PLACEHOLDERS_SINCE:
        nodes = [_with_legacy_shape(node) for node in nodes]
    signatures = {f.signature.name: _read_signature(f) for f in message.library.function}
    functions = {
        f.signature.name: _read_function(f, reader, signatures) for f in message.library.function
    }
    return Graph.of(nodes, functions=functions, producer=producer)


def _with_legacy_shape(node: Node) -> Node:
    if node.op == "Placeholder" and node.attrs.get("shape") == ShapeAttr(()):
        return node.with_attrs({"shape": ShapeAttr(None)})
    return node


class _NodeReader:
    """Keeps one copy of each name and reference, however many nodes use it."""

    def __init__(self) -> None:
        self._attrs = AttrReader()
        self._label = functools.cache(bytes.decode)
        self._names: dict[str, str] = {}
        self._tensors: dict[str, TensorRef] = {}

    def read(self, node: Any, resolve: Callable[[str], TensorRef]) -> Node:
        """From a `NodeDef` or its bytes."""
        message = PackedNode.FromString(node if type(node) is bytes else node.SerializeToString())
        name = self._shared(message.name.decode())
        inputs, controls = [], []
        for text in map(bytes.decode, message.input[:]):  # A slice is faster than iteration.
            if text.startswith("^"):
                controls.append(self._shared(text[1:]))
            else:
                inputs.append(resolve(text))
        try:
            attrs = self._attrs.read(tuple(message.attr[:]))
        except JitscopeError as error:
            raise JitscopeError(f"Node '{name}': {error}") from None
        op, device = self._label(message.op), self._label(message.device)
        return Node(name, op, tuple(inputs), tuple(controls), attrs, device)

    def tensor(self, text: str) -> TensorRef:
        ref = self._tensors.get(text)
        if ref is None:
            text = self._shared(text)
            name, port = TensorRef.parse(text) if ":" in text else (text, 0)
            ref = self._tensors[text] = TensorRef(self._shared(name), port)
        return ref

    def _shared(self, name: str) -> str:
        return self._names.setdefault(name, name)


def _arg_dtype(arg: Any) -> DType | None:
    return DType.from_number(arg.type) if arg.type else None


def _read_signature(message: Any) -> Function:
    """The function with a body of only its arguments."""
    signature = message.signature
    arguments = []
    for index, arg in enumerate(signature.input_arg):
        attrs = read_attrs(message.arg_attr[index].attr) if index in message.arg_attr else {}
        attrs["index"] = index
        if dtype := _arg_dtype(arg):
            attrs["T"] = dtype
        arguments.append(Node(arg.name, "_Arg", attrs=attrs))
    return Function(
        signature.name,
        Graph.of(arguments),
        output_names=tuple(arg.name for arg in signature.output_arg),
        output_dtypes=tuple(map(_arg_dtype, signature.output_arg)),
        attrs=read_attrs(message.attr),
        is_stateful=signature.is_stateful,
    )


def _read_function(
    message: Any, reader: _NodeReader, signatures: Mapping[str, Function]
) -> Function:
    """A body names a tensor `node:output_arg:position`, which becomes a numbered port."""
    function = signatures[message.signature.name]
    bare = Graph.of(reader.read(node, TensorRef) for node in message.node_def)

    def resolve(text: str) -> TensorRef:
        name, arg, position = [*text.split(":"), "", ""][:3]
        if arg.isdecimal():
            return TensorRef(name, int(arg))
        ports = output_ports(bare[name], signatures) if name in bare else []
        first = next((index for index, port in enumerate(ports) if port.arg == arg), 0)
        return TensorRef(name, first + (int(position) if position.isdecimal() else 0))

    nodes = [node.replace(inputs=tuple(resolve(ref.node) for ref in node.inputs)) for node in bare]
    body = Graph.of(
        [*function.body, *nodes],
        outputs=tuple(resolve(message.ret.get(name, name)) for name in function.output_names),
        targets=tuple(message.control_ret[name] for name in sorted(message.control_ret)),
    )
    return function.replace(body=body)


def to_graphdef(graph: Graph) -> Any:
    message = GraphDef()
    message.versions.producer = graph.producer
    for node in graph:
        _write_node(node, message.node.add(), lambda ref: ref.short)
    for name, function in graph.functions.items():
        _write_function(function, graph.body(name), message.library.function.add())
    return message


def _write_node(node: Node, message: Any, spell: Callable[[TensorRef], str]) -> None:
    message.name, message.op, message.device = node.name, node.op, node.device
    message.input.extend([*map(spell, node.inputs), *(f"^{name}" for name in node.controls)])
    write_attrs(node.attrs, message.attr)


def _write_function(function: Function, body: Graph, message: Any) -> None:
    def spell(ref: TensorRef) -> str:
        node = body.nodes.get(ref.node)
        if node is None or node.op == "_Arg":
            return ref.node
        ports = output_ports(node, body.functions)
        port = ports[ref.port] if ref.port < len(ports) else Port("output", ref.port, None)
        return f"{ref.node}:{port.arg}:{port.position or 0}"

    signature = message.signature
    signature.name, signature.is_stateful = function.name, function.is_stateful
    write_attrs(function.attrs, message.attr)
    for index, node in enumerate(body.arguments):
        signature.input_arg.add(name=node.name, type=node.get("T", DType.INVALID).value)
        extra: dict[str, AttrValue] = {k: v for k, v in node.attrs.items() if k.startswith("_")}
        if extra:
            write_attrs(extra, message.arg_attr[index].attr)
    results = zip(function.output_names, function.output_dtypes, body.outputs, strict=True)
    for name, dtype, ref in results:
        signature.output_arg.add(name=name, type=(dtype or DType.INVALID).value)
        message.ret[name] = spell(ref)
    for name in body.targets:
        signature.control_output.append(name)
        message.control_ret[name] = name
    for node in body:
        if node.op != "_Arg":
            _write_node(node, message.node_def.add(), spell)
