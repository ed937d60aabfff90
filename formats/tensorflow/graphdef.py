"""Reads a `Graph` from TensorFlow's `GraphDef` message."""

import functools
from collections import defaultdict
from collections.abc import Callable, Iterable, Mapping
from typing import Any

from ...graph import DType, Function, Graph, JitscopeError, Node, ShapeAttr, TensorRef, limits
from ...graph.attributes import ORDER_UNKNOWN, OUTPUT_NAMES
from ...graph.facts import ArgFacts
from ...graph.node import Origin
from ...graph.ports import arg_length, output_ports
from .attributes import AttrReader, read_attrs
from .debug_info import read_source_lines, with_source_lines
from .messages import FunctionDef, GraphDef, NodeDef, PackedNode

_SCALAR_PLACEHOLDERS_SINCE = 22
"""Before this producer, a Placeholder's empty shape meant any shape."""


def count_nodes(message: Any) -> int:
    return len(message.node) + sum(len(f.node_def) for f in message.library.function)


def from_graphdef(
    message: Any, op_defs: Iterable[Any] = (), weights: Mapping[int, bytes] = {}
) -> Graph:
    """The graph in a `GraphDef` or a `PackedGraph`. `op_defs` describe its custom ops."""
    limits.require_nodes(count_nodes(message))
    producer, reader = message.versions.producer, _NodeReader(weights)
    nodes = [reader.read(node, reader.tensor) for node in message.node]
    if producer < _SCALAR_PLACEHOLDERS_SINCE:
        nodes = [_with_legacy_shape(node) for node in nodes]
    signatures = {f.signature.name: _read_signature(f) for f in message.library.function}
    definitions = {op.name: op for op in op_defs}
    functions = {
        f.signature.name: _read_function(f, reader, signatures, definitions)
        for f in message.library.function
    }
    graph = Graph.of(nodes, functions=functions, producer=producer, unread=_unread(message))
    return with_source_lines(graph, read_source_lines(message.debug_info))


def _unread(message: Any) -> bytes:
    rest = GraphDef(versions=message.versions)
    rest.library.gradient.extend(message.library.gradient)
    rest.library.registered_gradients.extend(message.library.registered_gradients)
    if message.HasField("debug_info"):
        rest.debug_info.CopyFrom(message.debug_info)
    return bytes(rest.SerializeToString())


def _with_legacy_shape(node: Node) -> Node:
    if node.op == "Placeholder" and node.attrs.get("shape") == ShapeAttr(()):
        return node.with_attrs({"shape": ShapeAttr(None)})
    return node


class _NodeReader:
    """Keeps one copy of each name and reference, however many nodes use it."""

    def __init__(self, weights: Mapping[int, bytes]) -> None:
        self._attrs = AttrReader(weights)
        self._label = functools.cache(bytes.decode)
        self._names: dict[str, str] = {}
        self._tensors: dict[str, TensorRef] = {}

    def read(self, packed: Any, resolve: Callable[[str], TensorRef]) -> Node:
        """The node in a `NodeDef` or in its bytes."""
        message = PackedNode.FromString(
            packed if type(packed) is bytes else packed.SerializeToString()
        )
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
        node = Node(name, op, tuple(inputs), tuple(controls), attrs, device)
        if not (message.experimental_debug_info or message.experimental_type):
            return node
        for known in ("name", "op", "input", "device", "attr"):
            message.ClearField(known)
        unread = message.SerializeToString()
        parents = NodeDef.FromString(unread).experimental_debug_info.original_node_names
        return node.replace(unread=unread, origin=Origin(None, tuple(parents)))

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
        unread=FunctionDef(
            signature=signature, resource_arg_unique_id=message.resource_arg_unique_id
        ).SerializeToString(),
    )


def _read_function(
    message: Any,
    reader: _NodeReader,
    signatures: Mapping[str, Function],
    definitions: Mapping[str, Any],
) -> Function:
    """A body names a tensor `node:output_arg:position`, which becomes a numbered port."""
    function = signatures[message.signature.name]
    bare = Graph.of(reader.read(node, TensorRef) for node in message.node_def)
    custom = {node.name for node in bare if not node.facts and node.op not in signatures}
    output_names: dict[str, list[str]] = defaultdict(list)
    for node in map(bare.__getitem__, custom):
        if node.op in definitions:
            output_names[node.name] = _defined_outputs(node, definitions[node.op])

    def resolve(text: str) -> TensorRef:
        name, arg, position = [*text.split(":"), "", ""][:3]
        if arg.isdecimal():
            return TensorRef(name, int(arg))
        if name in custom and arg:
            names, output = output_names[name], text.partition(":")[2]
            names += [] if output in names else [output]
            return TensorRef(name, names.index(output))
        ports = output_ports(bare[name], signatures) if name in bare else []
        first = next((index for index, port in enumerate(ports) if port.arg == arg), 0)
        return TensorRef(name, first + (int(position) if position.isdecimal() else 0))

    def wired(node: Node) -> Node:
        attrs = node.attrs
        if node.name in output_names:
            attrs = {**attrs, OUTPUT_NAMES: tuple(output_names[node.name])}
            attrs |= {} if node.op in definitions else {ORDER_UNKNOWN: True}
        return node.replace(inputs=inputs[node.name], attrs=attrs, unread=node.unread)

    inputs = {node.name: tuple(resolve(ref.node) for ref in node.inputs) for node in bare}
    outputs = tuple(resolve(message.ret.get(name, name)) for name in function.output_names)
    targets = tuple(message.control_ret[name] for name in sorted(message.control_ret))
    body = Graph.of([*function.body, *map(wired, bare)], outputs=outputs, targets=targets)
    return function.replace(body=body)


def _defined_outputs(node: Node, definition: Any) -> list[str]:
    args = (
        ArgFacts(arg.name, number_attr=arg.number_attr, type_list_attr=arg.type_list_attr)
        for arg in definition.output_arg
    )
    return [f"{arg.name}:{position}" for arg in args for position in range(arg_length(node, arg))]
