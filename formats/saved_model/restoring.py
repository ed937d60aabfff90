"""Gives each variable its saved value, by reading the graph's own restore ops as a map.

A checkpoint's keys need not be node names: a v2 key is a path in the object graph, and a v1 saver
may rename. The restore ops say which key goes to which variable, in both.
"""

from collections.abc import Iterable, Iterator, Mapping
from pathlib import Path
from typing import NamedTuple

from ...graph import Constant, DType, Graph, NDArray, Node, ShapeAttr, TensorRef, limits
from ...graph.facts import CALL_OPS, VARIABLE_OPS
from ...graph.paths import ancestors
from ...graph.wording import counted
from ..files import blaming
from .checkpoints import WITHOUT_CHECKPOINT, Checkpoint

_ASSIGN_OPS = ("Assign", "AssignVariableOp")


class _SavedPart(NamedTuple):
    key: bytes
    part: bytes = b""
    """Empty, or the whole shape and a slice of it, as in `10 4 0,5:-`."""


def restore(
    graph: Graph, index: Path | None, restore_op: str = ""
) -> tuple[dict[str, NDArray], list[str]]:
    """The values by node name, and notes on the variables that are left without one."""
    variables = graph.nodes_with_op(*VARIABLE_OPS)
    if not variables:
        return {}, []
    if index is None:
        count = counted(len(variables), "variable")
        return {}, [f"No checkpoint was found for its {count}, so a run uses seeded values."]
    checkpoint = Checkpoint(index)
    restored = dict(_restored(graph, restore_op))
    wanted = restored or {node.name: _SavedPart(node.name.encode()) for node in variables}
    sources = {node.name: wanted[node.name] for node in variables if node.name in wanted}
    keys = dict.fromkeys(source.key for source in sources.values() if source.key in checkpoint)
    with blaming(index):
        size = sum(map(checkpoint.size_in_bytes, keys))
        limits.require_size("its values take", size, limits.MAX_UNPACKED_BYTES, WITHOUT_CHECKPOINT)
    saved = {key: checkpoint.read(key) for key in keys}
    found = {name: _cut(saved[key], part) for name, (key, part) in sources.items() if key in saved}
    values = {name: value for name, value in found.items() if _fits(value, graph[name])}
    if lacking := [name for name in sources if name not in values]:
        note = (
            f"{index.name} has no value of the right name, type and shape for "
            f"{counted(len(lacking), 'variable')}, such as '{lacking[0]}', so a run seeds those."
        )
        return values, [note]
    return values, []


def _restored(graph: Graph, restore_op: str) -> Iterator[tuple[str, _SavedPart]]:
    """Each top-level variable that a restore op assigns to, here or in a function."""
    start = TensorRef.parse(restore_op).node
    names = ancestors(graph, [start]) if start in graph else graph.nodes.keys()
    variables = {node.name: node.name for node in graph.nodes_with_op(*VARIABLE_OPS)}
    todo: list[tuple[Graph, Iterable[Node], Mapping[str, str]]]
    todo, entered = [(graph, [node for node in graph if node.name in names], variables)], set()
    while todo:
        body, nodes, handles = todo.pop()
        for node in nodes:
            passed = [handles.get(ref.node) for ref in node.inputs]
            callee = node.function_names if node.op in CALL_OPS else []
            if node.op in _ASSIGN_OPS and len(passed) == 2 and passed[0]:
                if source := _source(body, node.inputs[1]):
                    yield passed[0], source
            elif callee and callee[0] in graph.functions and callee[0] not in entered:
                entered.add(callee[0])
                inner = graph.body(callee[0])
                pairs = zip(inner.arguments, passed, strict=False)
                todo.append((inner, inner, {arg.name: name for arg, name in pairs if name}))


def _source(graph: Graph, ref: TensorRef) -> _SavedPart | None:
    """What a `RestoreV2` reads to give this tensor."""
    node, seen = graph.nodes.get(ref.node), set()
    while node and node.op == "Identity" and node.inputs and node.name not in seen:
        seen.add(node.name)
        ref = node.inputs[0]
        node = graph.nodes.get(ref.node)
    if node is None or node.op != "RestoreV2" or len(node.inputs) != 3:
        return None
    key, part = (_string_at(graph.constant(operand), ref.port) for operand in node.inputs[1:])
    return _SavedPart(key, part) if key else None


def _string_at(strings: Constant | None, position: int) -> bytes:
    if strings is None or strings.dtype is not DType.STRING or not len(strings.stored):
        return b""
    return bytes(strings.stored[min(position, len(strings.stored) - 1)])


def _cut(value: NDArray, part: bytes) -> NDArray:
    spans = part.rpartition(b" ")[2].split(b":")
    if not part or len(spans) != value.ndim:
        return value
    bounds = (span.partition(b",") for span in spans)
    return value[
        tuple(
            slice(int(start), int(start) + int(size))
            if start.isdigit() and size.isdigit()
            else slice(None)
            for start, _, size in bounds
        )
    ]


def _fits(value: NDArray, variable: Node) -> bool:
    dtype, declared = variable.get("dtype"), variable.get("shape")
    if dtype is not DType.of(value.dtype) or not isinstance(declared, ShapeAttr):
        return False
    # The oldest op cannot tell a scalar from an unknown shape.
    if declared.shape is None or (variable.op == "Variable" and not declared.shape):
        return True
    sizes = zip(declared.shape, value.shape, strict=False)
    return len(declared.shape) == value.ndim and all(want in (None, size) for want, size in sizes)
