"""TensorFlow's graphs: name scopes, frames, clusters and inferred types."""

from __future__ import annotations

import functools
import re
from collections.abc import Callable, Iterator, Mapping, Sequence
from typing import TYPE_CHECKING, ClassVar

import numpy as np

from ...analysis.caching import per_graph
from ...analysis.comparing import VALUES_SHOWN
from ...analysis.frames import infer_frames
from ...analysis.matching import match_renamed
from ...analysis.must_be_const import MustBeConst, must_be_const
from ...graph import Constant, DType, Graph, Node, TensorRef, TensorType
from ...graph.facts import (
    ENTER_OPS,
    EXIT_OPS,
    MERGE_OPS,
    NEXT_ITERATION_OPS,
    SWITCH_OPS,
    VARIABLE_OPS,
)
from ...graph.ports import dtype_of, input_ports, output_ports
from ...graph.text import format_attr, format_node
from ..state import Grouping
from .base import Dialect, Enclosure, Inferred, LoopRole, Plumbing
from .plumbing import find_plumbing
from .unwrapping import UnwrappedGraph

if TYPE_CHECKING:
    from ..diff.union import Union, Wire

_PATTERNS = {
    "input": (
        r"Placeholder|_Arg|_Retval|_(Host)?(Recv|Send)|Iterator|.*(Dataset|Queue|Reader)|Parse"
    ),
    "value": (
        r"(Host)?Const$|.*Var(iable|Handle|Is)|Assign|(Resource)?(Sparse)?Apply|Save|Restore"
        r"|TensorArray|TensorList|EmptyTensorList|Stack|.*Table"
    ),
    "control": (
        r"(Ref)?(Enter|Exit|Merge|Switch|NextIteration)$|_SwitchN|LoopCond|ControlTrigger"
        r"|(Stateless)?(While|If|Case)$|.*PartitionedCall|_?Xla(Compile|Run|Launch|Merge)"
    ),
    "matrix": (r".*MatMul|Einsum|.*Conv[23]?[Dd]|Conv$|.*(LSTM|GRU|RNN)|.*FFT"),
    "activation": (r"(Leaky)?Relu|[ES]e?lu|Tanh|Sigmoid|.*Soft(max|plus|sign)|.*BatchNorm|LRN"),
    "reduce": (
        r"(Sum|Mean|Prod|Max|Min|All|Any|AddN|L2Loss)$|Arg(Max|Min)|Cum|.*Pool|.*Segment|TopK"
    ),
    "shape": (
        r"(ShapeN?|Size|Rank|Range|Fill|Broadcast\w*Args|ConcatOffset|Where|Unique\w*)$|Xla\w*Dyn"
    ),
    "layout": (
        r"Reshape|Transpose|ExpandDims|Squeeze|.*Slice|Concat|Pack|Unpack|Split|Tile|(Mirror)?Pad"
        r"|.*Gather|.*Scatter|Reverse|Roll|BroadcastTo|.*(ToBatch|ToSpace|ToDepth)|OneHot|Resize"
        r"|Dynamic(Stitch|Partition)"
    ),
    "math": (
        r"(Add|BiasAdd|Sub|Mul|\w*Div|\w*Mod|Neg|Abs|Sign|Exp|Log|Pow|Square|R?[Ss]qrt|Reciprocal"
        r"|Erf|A?([Ss]in|[Cc]os|[Tt]an)|Floor|Ceil|Round|Rint|M(ax|in)imum|Clip|Less|Greater"
        r"|(Not)?Equal|Select|Cast|Bit|Is(Nan|Inf|Finite)|(Zeros|Ones)Like|(Deq|Q)uantize)"
    ),
}
_MOST_VALUES, _VALUES_SEARCHED = 6, 16
_SMALL_GRAPH, _FEW_CLUSTERS = 400, 6
"""Past both, cluster boxes would cut the scopes to shreds, so they are drawn only on request."""


class TensorFlowDialect(Dialect):
    title = "a TensorFlow graph"
    noun = "node"
    patterns = _PATTERNS
    groupings: ClassVar[Mapping[Grouping, str]] = {
        "auto": "Scope, frame and cluster",
        "scope": "Name scope",
        "frame": "Frame",
        "cluster": "Cluster",
        "source": "Python function",
        "none": "Nothing",
    }
    constant_ops = ("Const", "Identity")
    is_analysed = True

    def align(self, before: Graph, after: Graph) -> Mapping[str, str]:
        return match_renamed(before, after)

    def line(self, graph: Graph, name: str) -> str:
        return format_node(graph, graph[name], VALUES_SHOWN)

    def fields(self, node: Node, name: str) -> Iterator[str]:
        if name == "device" and node.device:
            yield node.device
        defaults = node.facts.defaults if node.facts else {}
        for key, value in {**defaults, **node.attrs}.items():
            if key.casefold() == name:
                yield format_attr(value, _VALUES_SEARCHED)

    def paths(self, graph: Graph) -> Callable[[str], str]:
        return str

    def enclosures(
        self, union: Union, grouping: Grouping, cards: int
    ) -> dict[str, tuple[Enclosure, ...]]:
        found: dict[str, tuple[Enclosure, ...]] = {}
        if grouping in ("auto", "frame"):
            boxes = functools.cache(lambda stack: tuple(map(_frame, stack)))
            for side in (
                {union.after} if union.graph is union.after else {union.before, union.after}
            ):
                stacks = infer_frames(side).stacks.items()
                found.update((n, boxes(stack)) for n, stack in stacks if union.side_of(n) is side)
        is_tidy = cards <= _SMALL_GRAPH or len(union.graph.clusters) <= _FEW_CLUSTERS
        if grouping == "cluster" or (grouping == "auto" and is_tidy):
            for cluster, members in union.graph.clusters.items():
                box = Enclosure("cluster", f"cluster:{cluster}", cluster, "XLA cluster")
                found.update((name, (*found.get(name, ()), box)) for name in members)
        if isinstance(graph := union.graph, UnwrappedGraph):
            call = graph.call
            box = Enclosure("caller", f"caller:{call.name}", graph.callee, call.op, call.name)
            results = {n for n, _ in graph.results if n in graph and graph[n].op == "Identity"}
            # The call is in its cluster, its loops are in the call, and its results have left it.
            for name in graph.inner.keys() - results:
                around = found.get(name, ())
                clusters = [each for each in around if each.kind == "cluster"]
                found[name] = (*clusters, box, *(each for each in around if each not in clusters))
        return found

    def inlined(self, graph: Graph, only_use: Mapping[str, Wire]) -> dict[str, str]:
        """Constants with one reader, and the `read` that a frozen variable keeps in between."""
        nodes = graph.nodes
        inlined = {
            name: wire.target for name, wire in only_use.items() if nodes[name].op == "Const"
        }
        frozen = [
            name
            for name in inlined.values()
            if name in only_use and name.endswith("/read") and not nodes[name].controls
        ]
        inlined.update(
            (name, only_use[name].target) for name in frozen if nodes[name].op == "Identity"
        )
        # In a broken graph a constant may read another, and then each would vanish into the other.
        return {name: card for name, card in inlined.items() if nodes[card].op != "Const"}

    def operand_row(self, graph: Graph, source: str, readers: Sequence[Node]) -> tuple[str, str]:
        labels = (
            port.label
            for reader in readers
            for port, ref in zip(input_ports(reader, graph.functions), reader.inputs, strict=True)
            if ref.node == source
        )
        node = graph[source]
        constant = node if node.op == "Const" else graph[node.inputs[0].node]
        return next(labels, "input"), _constant_text(constant)

    def short_name(self, node: Node, scope: str) -> str:
        name = node.name.removeprefix(scope)
        outer, _, last = name.rpartition("/")
        stem, serial = re.sub(r"_\d+$", "", last), re.search(r"(_\d+)?$", last)
        spellings = (node.op.lower(), re.sub(r"V\d$", "", node.op).lower())
        if stem.replace("_", "").lower() not in spellings:
            return name
        return outer or (serial[0] if serial else "")

    def type_of(self, graph: Graph, ref: TensorRef, inferred: Inferred) -> str:
        known = inferred(ref)
        if known is None or known.dtype is None:
            known = TensorType(dtype_of(graph, ref))
        if known.dtype is None:
            return ""
        return known.dtype.short if known.shape is None else str(known)

    def caption(self, graph: Graph, node: Node, type_of: Callable[[TensorRef], str]) -> str:
        if node.op == "Const":
            value, kind = _constant_text(node), type_of(node.output())
            return value if value.startswith(kind) else f"{kind} = {value}"
        ports = range(len(output_ports(node, graph.functions)))
        types = [type_of(node.output(port)) for port in ports[:4]]
        return types[0] if node.op in ("Merge", "Switch") and types else "  ".join(types)

    def port_label(self, node: Node, port: int) -> str:
        """A Switch's edge says which way it is."""
        return ("T" if port else "F") if node.op == "Switch" else ""

    def demands(self, graph: Graph) -> MustBeConst:
        return must_be_const(graph)

    def plumbing(self, graph: Graph) -> Plumbing:
        return _plumbing(graph.original)

    def is_weight(self, graph: Graph, name: str) -> bool:
        node = graph[name]
        if node.op in ("Identity", "ReadVariableOp") and node.inputs:
            node = graph.nodes.get(node.inputs[0].node, node)
        return node.op in VARIABLE_OPS

    def loop_role(self, graph: Graph, name: str) -> LoopRole:
        node = graph.nodes[name]
        if node.op in ENTER_OPS:
            return "invariant" if node.get("is_constant") else "enter"
        if node.op in EXIT_OPS:
            return "exit"
        if node.op in MERGE_OPS or node.op in SWITCH_OPS:
            sources = (graph.nodes.get(ref.node) for ref in node.inputs)
            loops = any(s and (s.op == "LoopCond" or s.op in NEXT_ITERATION_OPS) for s in sources)
            return "skeleton" if loops else ""
        if node.op == "LoopCond":
            return "condition"
        return "skeleton" if node.op in NEXT_ITERATION_OPS else ""

    def is_back_edge(self, source: Node, target: Node) -> bool:
        return source.op in NEXT_ITERATION_OPS and target.op in MERGE_OPS


@per_graph
def _plumbing(graph: Graph) -> Plumbing:
    return find_plumbing(
        graph, lambda op: DIALECT.kind_of(op).name in ("matrix", "control", "input")
    )


def _frame(name: str) -> Enclosure:
    title = name.removesuffix("/while_context").rstrip("/")
    return Enclosure("frame", f"frame:{name}", title, "loop frame")


def _constant_text(node: Node) -> str:
    """The values of a small constant, and the type of a large one."""
    value = node.attrs.get("value")
    if not isinstance(value, Constant):
        return "?"
    if value.size > _MOST_VALUES or len(value.shape) > 2:
        return str(value.type)
    if value.dtype is DType.STRING:
        return str(value.type) if value.shape else repr(value.array.item()[:40])[1:]
    formats = {"all": _scalar_text}
    written = np.array2string(value.array, separator=",", formatter=formats)  # type: ignore[arg-type]
    return "".join(written.split())


def _scalar_text(value: np.generic) -> str:
    plain = value.item()
    return f"{plain:.4g}" if isinstance(plain, float | complex) else str(plain).lower()


DIALECT: Dialect = TensorFlowDialect()
