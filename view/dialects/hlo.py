"""XLA's HLO: written shapes, a box for each caller, and scopes from the metadata."""

from __future__ import annotations

import functools
import re
from collections.abc import Callable, Iterator, Mapping, Sequence
from typing import TYPE_CHECKING, ClassVar, cast

from ...analysis.caching import per_graph
from ...analysis.hlo.pairing import pair_instructions
from ...graph import Graph, Node, TensorRef
from ...graph.hlo import CallerBox, HloGraph, HloNode
from ...graph.hlo.vocabulary import ELEMENTWISE
from ...graph.wording import counted
from ..state import Grouping
from .base import Dialect, Enclosure, GroupKind, Inferred

if TYPE_CHECKING:
    from ..diff.union import Union, Wire

_PATTERNS = {
    "input": r"parameter|infeed|outfeed|send|recv",
    "value": r"constant|iota|rng|replica-id|partition-id",
    "control": r"while|conditional|call|custom-call|fusion|async",
    "matrix": r".*dot$|convolution|fft|cholesky|triangular-solve",
    "activation": r"tanh|logistic|batch-norm",
    "reduce": r"reduce($|-window|-scatter)|all-reduce|select-and-scatter|sort|topk|scan",
    "shape": r"[gs]et-dimension-size",
    "layout": r"(dynamic-)?reshape|transpose|broadcast|.*slice|concatenate|pad|gather|scatter"
    r"|reverse|copy|bitcast$|all-gather|.*all-to-all|collective",
    "math": f"({'|'.join(ELEMENTWISE)})$",
}
_BOX_KINDS: Mapping[str, GroupKind] = {"fusion": "fusion", "while": "frame"}
_TRANSFORMED = re.compile(r"/((?:\w++\()*?)(jvp|vmap)\(([^()]*+)\)(\)*+)/")
_LONGEST_LINE = 400
_SHORT_VALUE = 30
_FEW_CARDS = 130
"""A module with no more gets no boxes for scopes."""


class HloDialect(Dialect):
    title = "HLO"
    noun = "instruction"
    patterns = _PATTERNS
    groupings: ClassVar[Mapping[Grouping, str]] = {
        "auto": "Scope and computation",
        "frame": "Computation",
        "source": "Python function",
        "none": "Nothing",
    }
    constant_ops = ("constant",)
    shares_layout = False

    def align(self, before: Graph, after: Graph) -> Mapping[str, str]:
        return pair_instructions(cast("HloGraph", before), cast("HloGraph", after)).alignment

    def line(self, graph: Graph, name: str) -> str:
        text = str(_hlo(graph[name]).instruction)
        return text if len(text) <= _LONGEST_LINE else f"{text[:_LONGEST_LINE]}…"

    def fields(self, node: Node, name: str) -> Iterator[str]:
        item = _hlo(node).instruction
        if value := (item.op_name if name == "op_name" else item.attributes.get(name)):
            yield value
        elif name in node.attrs:
            yield str(node.attrs[name])

    def paths(self, graph: Graph) -> Callable[[str], str]:
        return _paths(graph).__getitem__

    def enclosures(
        self, union: Union, grouping: Grouping, cards: int
    ) -> dict[str, tuple[Enclosure, ...]]:
        if grouping not in ("auto", "frame"):
            return {}
        enclosures = functools.cache(lambda boxes: tuple(map(_enclosure, boxes)))
        return {node.name: enclosures(node.boxes) for node in map(_hlo, union.graph) if node.boxes}

    def inlined(self, graph: Graph, only_use: Mapping[str, Wire]) -> dict[str, str]:
        """A fusion or a call is its box, and is found at the card of its result."""
        callers = (node for node in map(_hlo, graph) if node.is_box)
        boxes = {node.name: node.inputs[0].node for node in callers}
        return boxes | {n: wire.target for n, wire in only_use.items() if wire.target not in boxes}

    def operand_row(self, graph: Graph, source: str, readers: Sequence[Node]) -> tuple[str, str]:
        item = _hlo(graph[source]).instruction
        is_short = len(item.literal) <= _SHORT_VALUE and "..." not in item.literal
        return "constant", item.literal if is_short else item.shape

    def short_name(self, node: Node, scope: str) -> str:
        name = _hlo(node).instruction.name
        return name.removeprefix(node.op) if f"{name}.".startswith(f"{node.op}.") else name

    def type_of(self, graph: Graph, ref: TensorRef, inferred: Inferred) -> str:
        shape = _hlo(graph[ref.node]).instruction.shape
        return "a tuple" if shape.startswith("(") and len(shape) > _SHORT_VALUE else shape

    def caption(self, graph: Graph, node: Node, type_of: Callable[[TensorRef], str]) -> str:
        return self.written_type(node)

    def size_of(self, graph: Graph) -> str:
        """As XLA counts them, and not as they are drawn."""
        computations = cast("HloGraph", graph).module.computations.values()
        return counted(sum(len(c.instructions) for c in computations), self.noun)

    def written_type(self, node: Node) -> str:
        item = _hlo(node).instruction
        is_short = node.op == "constant" and len(item.literal) <= _SHORT_VALUE
        text = f"{item.shape} = {item.literal}" if is_short else item.shape
        if target := item.attributes.get("custom_call_target"):
            text = f"{target}  {text}"
        return text[:_LONGEST_LINE]

    def is_weight(self, graph: Graph, name: str) -> bool:
        return graph[name].op == "parameter" and not graph[name].inputs


def _hlo(node: Node) -> HloNode:
    return node  # type: ignore[return-value]


def _enclosure(box: CallerBox) -> Enclosure:
    if box.role:
        return Enclosure("caller", f"caller:{box.caller}:{box.role}", box.role)
    kind = _BOX_KINDS.get(box.opcode, "caller")
    return Enclosure(
        kind, f"caller:{box.caller}", box.caller.partition("@")[0], box.opcode, box.caller
    )


@per_graph
def _paths(graph: Graph) -> dict[str, str]:
    """An instruction with no scope of its own takes a reader's, or else its operand's.

    All that is in a fusion has the fusion's scope.
    """
    scopes: dict[str, str] = {}
    nodes = list(map(_hlo, graph)) if len(graph) > _FEW_CARDS else []
    for node in reversed(nodes):
        fusions = (box.caller for box in node.boxes if box.opcode == "fusion")
        own = scopes.get(next(fusions, "")) if node.boxes else None
        if scope := own or _scope_of(node.instruction.op_name) or scopes.get(node.name):
            scopes[node.name] = scope
            for source, _ in node.inputs:
                scopes[source] = scope
    for node in nodes:
        if node.name not in scopes and node.inputs and node.inputs[0].node in scopes:
            scopes[node.name] = scopes[node.inputs[0].node]
    return {name: scopes.get(name, "") + name for name in graph.nodes}


@functools.lru_cache(16384)
def _scope_of(op_name: str) -> str:
    """JAX's `transpose(jvp(layer))` becomes `transpose(jvp)/layer`, so that a backward pass is one
    box. An op that stands right in the jitted function goes with the others of its name."""
    path = _TRANSFORMED.sub(r"/\1\2\4/\3/", op_name.partition(";")[0], 1).replace("//", "/")
    return (
        f"{path}/"
        if path.startswith("jit(") and path.count("/") == 1
        else path[: path.rfind("/") + 1]
    )


DIALECT = HloDialect()
