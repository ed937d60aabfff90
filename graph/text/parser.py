"""Reads the text form."""

import re
from collections import deque
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field
from typing import TypeAlias

from ..attributes import AttrValue
from ..builder import implied_attrs
from ..dtypes import DType
from ..facts import CONDITIONAL_OPS, op_facts
from ..graph import PRODUCER, Function, Graph
from ..limits import require_nodes
from ..node import Node, TensorRef
from ..ports import output_ports
from ..tensors import Constant
from .tokens import Tokens, fault
from .values import read_attr, read_dtype

RETURN = None
"""Stands for a node's name where the line of a `return` is meant."""
Lines: TypeAlias = Mapping[tuple[str | None, str | None], int]
"""By function, or None for the top level, and node."""


@dataclass
class _Block:
    """The top level or one function, while it is read."""

    line: int = 0
    name: str = ""
    nodes: dict[str, Node] = field(default_factory=dict)
    outputs: list[TensorRef] = field(default_factory=list)
    targets: list[str] = field(default_factory=list)
    results: list[tuple[str, DType | None]] = field(default_factory=list)
    attrs: dict[str, AttrValue] = field(default_factory=dict)
    is_stateful: bool = False
    lines: dict[str | None, int] = field(default_factory=dict)

    def add(self, node: Node, line: int) -> None:
        if self.nodes.setdefault(node.name, node) is not node:
            raise fault(line, f"there is already a node named '{node.name}'.")
        self.lines[node.name] = line

    def graph(self, functions: Mapping[str, Function]) -> Graph:
        nodes = _with_implied_attrs(self.nodes, functions)
        return Graph(nodes, tuple(self.outputs), tuple(self.targets))

    def function(self, functions: Mapping[str, Function]) -> Function:
        names = tuple(name for name, _ in self.results)
        dtypes = tuple(dtype for _, dtype in self.results)
        return Function(
            self.name, self.graph(functions), names, dtypes, self.attrs, self.is_stateful
        )


def parse(text: str) -> Graph:
    """The graph that the text describes. A fault raises `TextError`, which names its line."""
    return parse_with_lines(text)[0]


def parse_with_lines(text: str) -> tuple[Graph, Lines]:
    top, blocks, producer = _Block(), dict[str, _Block](), PRODUCER
    rows = re.split(r"\r\n?|\n", text)
    require_nodes(sum("=" in row for row in rows))
    lines = (Tokens(row, number) for number, row in enumerate(rows, start=1))
    for tokens in lines:
        keyword = tokens.peek() if tokens.peek(1) != "=" else ""
        if keyword in ("function", "stateful"):
            block = _function(tokens, lines)
            if blocks.setdefault(block.name, block) is not block:
                raise fault(block.line, f"there is already a function named '{block.name}'.")
        elif keyword == "producer":
            tokens.take()
            producer = tokens.count("a version number")
            tokens.expect("")
        else:
            _statement(tokens, top)
    # A body's types depend on its callees' signatures alone, so a first reading supplies those.
    signatures = {name: block.function({}) for name, block in blocks.items()}
    functions = {name: block.function(signatures) for name, block in blocks.items()}
    named = ((None, top), *blocks.items())
    places = {(name, node): line for name, block in named for node, line in block.lines.items()}
    return top.graph(functions).replace(functions=functions, producer=producer), places


def _function(tokens: Tokens, lines: Iterator[Tokens]) -> _Block:
    def typed_name() -> tuple[str, DType | None]:
        name = tokens.name()
        tokens.expect(":")
        return name, None if tokens.skip("?") else read_dtype(tokens)

    def attr() -> None:
        name = tokens.name("an attribute's name")
        tokens.expect("=")
        block.attrs[name] = read_attr(tokens, name)

    block = _Block(tokens.line, is_stateful=tokens.skip("stateful"))
    tokens.expect("function")
    block.name = tokens.name("a function's name")
    for index, (name, dtype) in enumerate(tokens.items("()", typed_name)):
        attrs: dict[str, AttrValue] = {"T": dtype, "index": index} if dtype else {"index": index}
        block.add(Node(name, "_Arg", attrs=attrs), tokens.line)
    tokens.expect("->")
    block.results = tokens.items("()", typed_name)
    if tokens.peek() == "[":
        tokens.items("[]", attr)
    tokens.expect("{")
    tokens.expect("")
    for line in lines:
        if line.skip("}"):
            line.expect("")
            break
        _statement(line, block)
    else:
        raise fault(block.line, f"the function '{block.name}' has no closing brace.")
    if len(block.outputs) != len(block.results):
        counts = f"declares {len(block.results)} results but returns {len(block.outputs)}"
        raise fault(block.line, f"the function '{block.name}' {counts}.")
    return block


def _statement(tokens: Tokens, block: _Block) -> None:
    if tokens.peek(1) != "=" and tokens.skip("return"):
        block.lines[RETURN] = tokens.line
        while tokens.peek():
            _operand(tokens, block.outputs, block.targets)
            if tokens.peek():
                tokens.expect(",")
    elif tokens.peek():
        block.add(_node(tokens), tokens.line)


def _operand(tokens: Tokens, inputs: list[TensorRef], controls: list[str]) -> None:
    if tokens.skip("^"):
        controls.append(tokens.name("a node's name"))
    else:
        name = tokens.name("a node's name")
        port = tokens.count("an output's number") if tokens.skip(":") else 0
        inputs.append(TensorRef(name, port))


def _node(tokens: Tokens) -> Node:
    def item() -> None:
        if tokens.peek(1) == "=":
            key = tokens.name("an attribute's name")
            tokens.take()
            if key in attrs:
                raise fault(tokens.line, f"the attribute '{key}' is given twice.")
            attrs[key] = read_attr(tokens, key, facts.attrs.get(key, "") if facts else "")
        elif op == "Const" and "value" not in attrs and tokens.peek() != "^":
            attrs["value"] = read_attr(tokens, "value", "tensor")
        else:
            _operand(tokens, inputs, controls)

    name = tokens.name("a node's name")
    tokens.expect("=")
    op = tokens.name("an op")
    facts = op_facts(op)
    inputs: list[TensorRef] = []
    controls: list[str] = []
    attrs: dict[str, AttrValue] = {}
    tokens.items("()", item)
    device = tokens.string("a device in double quotes") if tokens.skip("on") else ""
    tokens.expect("")
    return Node(name, op, tuple(inputs), tuple(controls), attrs, device)


def implied_by_context(
    node: Node, dtypes: list[DType | None], functions: Mapping[str, Function]
) -> dict[str, AttrValue]:
    """The attributes that the text may leave out, given the types of the node's inputs."""
    attrs = implied_attrs(node.op, dtypes)
    value = node.attrs.get("value")
    if node.op == "Const" and isinstance(value, Constant):
        attrs["dtype"] = value.dtype
    callees = [functions[name] for name in node.function_names if name in functions]
    if callees and (node.op in CONDITIONAL_OPS or node.op.endswith("PartitionedCall")):
        attrs["Tout"] = tuple(dtype for dtype in callees[0].output_dtypes if dtype)
    return attrs


def _with_implied_attrs(
    nodes: Mapping[str, Node], functions: Mapping[str, Function]
) -> dict[str, Node]:
    """Types flow forward until nothing changes, since a loop's `Merge` precedes its back edge."""
    done = dict(nodes)
    graph = Graph(nodes)
    dtypes: dict[str, list[DType | None]] = {}
    todo = deque(node.name for node in graph.order)
    queued = set(todo)
    while todo:
        node = nodes[todo.popleft()]
        queued.remove(node.name)
        known = [next(iter(dtypes.get(n, [])[port:]), None) for n, port in node.inputs]
        attrs = {**implied_by_context(node, known, functions), **done[node.name].attrs}
        done[node.name] = node.replace(attrs=attrs)
        found = [port.dtype for port in output_ports(done[node.name], functions)]
        if dtypes.get(node.name) != found:
            dtypes[node.name] = found
            readers = {edge.target: None for edge in graph.consumers(node.name)}
            todo.extend(name for name in readers if name not in queued)
            queued.update(readers)
    return done
