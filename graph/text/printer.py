"""Writes the text form."""

import json
from collections.abc import Iterable, Iterator, Mapping

import numpy as np

from ..attributes import AttrValue, AttrVariable, FunctionRef, ShapeAttr, Verbatim
from ..dtypes import DType
from ..graph import PRODUCER, Function, Graph
from ..node import Node, TensorRef
from ..ports import dtype_of
from ..tensors import Constant, format_shape
from .parser import implied_by_context
from .tokens import WORD


def to_text(graph: Graph, max_values: int | None = None) -> str:
    """The text form. With `max_values`, longer constants are cut, and it no longer parses."""
    lines = [] if graph.producer == PRODUCER else [f"producer {graph.producer}"]
    lines += _statements(graph, graph, max_values)
    for function in graph.functions.values():
        body = graph.body(function.name)
        statements = _statements(body, (node for node in body if node.op != "_Arg"), max_values)
        lines += ["", _header(function), *(f"  {line}" for line in statements), "}"]
    return "\n".join(lines) + "\n"


def format_node(graph: Graph, node: Node, max_values: int | None = None) -> str:
    """One line, without the attributes that the parser would work out."""
    dtypes = [dtype_of(graph, ref) for ref in node.inputs]
    if any(ref.node in graph and graph.is_back_edge(ref.node, node.name) for ref in node.inputs):
        dtypes = [None] * len(dtypes)  # A type cannot be left to follow from itself.
    implied = implied_by_context(node, dtypes, graph.functions)
    declared = node.facts.attrs if node.facts else {}
    items = _operands(node.inputs, node.controls)
    for name, value in sorted(node.attrs.items(), key=lambda item: (item[0][:1] == "_", item[0])):
        if name in implied and implied[name] == value:
            continue
        text = format_attr(value, max_values, bare_shapes="shape" in declared.get(name, ""))
        if (node.op, name) == ("Const", "value"):
            items.insert(0, text)
        else:
            items.append(f"{_name(name)}={text}")
    device = f" on {_quote(node.device)}" if node.device else ""
    return f"{_name(node.name)} = {_name(node.op)}({', '.join(items)}){device}"


def format_attr(value: AttrValue, max_values: int | None = None, bare_shapes: bool = True) -> str:
    match value:
        case bool():
            return str(value).lower()
        case int():
            return str(value)
        case float():
            with np.errstate(over="ignore"):
                return str(np.float32(value))  # Attributes are stored in 32 bits.
        case Verbatim():
            return str(value)
        case str():
            return _quote(value)
        case DType():
            return value.short
        case ShapeAttr():
            return ("" if bare_shapes else "shape") + format_shape(value.shape)
        case Constant():
            return _constant(value, max_values)
        case FunctionRef():
            return f"@{_name(value.name)}" + (f"({_pairs(value.attrs)})" if value.attrs else "")
        case AttrVariable():
            return f"${_name(value.name)}"
    return f"[{','.join(format_attr(item, max_values, bare_shapes) for item in value)}]"


def _statements(graph: Graph, nodes: Iterable[Node], max_values: int | None) -> Iterator[str]:
    for node in nodes:
        yield format_node(graph, node, max_values)
    if graph.outputs or graph.targets:
        yield "return " + ", ".join(_operands(graph.outputs, graph.targets))


def _operands(inputs: Iterable[TensorRef], controls: Iterable[str]) -> list[str]:
    data = [_name(node) + (f":{port}" if port else "") for node, port in inputs]
    return data + [f"^{_name(name)}" for name in controls]


def _header(function: Function) -> str:
    def typed(names: Iterable[str], dtypes: Iterable[DType | None]) -> str:
        pairs = zip(names, dtypes, strict=True)
        return ", ".join(
            f"{_name(n)}: {t.short if isinstance(t, DType) else '?'}" for n, t in pairs
        )

    arguments = typed((node.name for node in function.body.arguments), function.input_dtypes)
    results = typed(function.output_names, function.output_dtypes)
    keyword = "stateful function" if function.is_stateful else "function"
    attrs = f" [{_pairs(function.attrs)}]" if function.attrs else ""
    return f"{keyword} {_name(function.name)}({arguments}) -> ({results}){attrs} {{"


def _pairs(attrs: Mapping[str, AttrValue]) -> str:
    pairs = sorted(attrs.items())
    return ", ".join(f"{_name(name)}={format_attr(v, bare_shapes=False)}" for name, v in pairs)


def _constant(constant: Constant, max_values: int | None) -> str:
    shown = constant.stored[:max_values]
    if shown.dtype.kind == "c":
        shown = np.ascontiguousarray(shown).view(shown.real.dtype)
    if constant.dtype is DType.STRING:
        values = [_quote(item.decode(errors="surrogateescape")) for item in shown]
    else:
        values = [str(item).lower() for item in shown]
    if max_values is not None and len(constant.stored) > max_values:
        values.append("…")
    shape = format_shape(constant.shape) if constant.shape else ""
    return f"{constant.dtype.short}{shape}{{{','.join(values)}}}"


def _name(name: str) -> str:
    return name if WORD.fullmatch(name) else _quote(name)


def _quote(text: str) -> str:
    return json.dumps(text, ensure_ascii=not text.isprintable())
