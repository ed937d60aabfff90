"""Makes the nodes of a rewrite, with the type attributes that TensorFlow requires."""

from __future__ import annotations

import copy
from collections.abc import Sequence
from typing import Any

from .attributes import CLUSTER, AttrValue
from .dtypes import DType
from .facts import ArgFacts, op_facts
from .graph import Graph
from .node import Node, TensorRef
from .ports import dtype_of, output_ports
from .tensors import Constant


def implied_attrs(op: str, dtypes: Sequence[DType | None]) -> dict[str, AttrValue]:
    """The type and length attributes that follow from the types of an op's inputs.

    With several list args the inputs cannot be told apart, so nothing follows.
    """
    facts = op_facts(op)
    if facts is None or sum(arg.is_list for arg in facts.inputs) > 1:
        return {}
    groups, start = [], 0
    for arg in facts.inputs:
        count = max(len(dtypes) - len(facts.inputs) + 1, 0) if arg.is_list else 1
        groups.append(dtypes[start : start + count])
        start += count
    return _attrs_of_groups(facts.inputs, groups)


def _attrs_of_groups(
    args: Sequence[ArgFacts], groups: Sequence[Sequence[DType | None]]
) -> dict[str, AttrValue]:
    attrs: dict[str, AttrValue] = {}
    for arg, group in zip(args, groups, strict=True):
        known = tuple(dtype for dtype in group if dtype)
        if arg.number_attr:
            attrs.setdefault(arg.number_attr, len(group))
        if arg.type_list_attr and len(known) == len(group):
            attrs.setdefault(arg.type_list_attr, known)
        if arg.type_attr and known:
            attrs.setdefault(arg.type_attr, known[0])
    return attrs


class Builder:
    """Collects new nodes in `nodes`, for `Graph.edited`. Names never clash with the graph's.

    build = Builder(graph).within("window", cluster="cluster_0")
    end = build.op("AddV2", begin, 3)
    both = build.op("ConcatV2", [begin, end], 0, name="range")
    """

    def __init__(self, graph: Graph) -> None:
        self.graph = graph
        self.nodes: dict[str, Node] = {}
        self.scope = ""
        self.cluster: str | None = None
        self.anchors: tuple[str, ...] = ()
        self._suffixes: dict[str, int] = {}

    def within(
        self, scope: str, cluster: str | None = None, anchors: Sequence[str] = ()
    ) -> Builder:
        """A builder that adds to the same `nodes`, under a name scope and in a cluster.

        A node without inputs gets `anchors` as control inputs. Inside a v1 loop it needs one, or
        it would belong to the outermost frame.
        """
        inner = copy.copy(self)
        inner.scope, inner.cluster, inner.anchors = scope, cluster, tuple(anchors)
        return inner

    def dtype(self, ref: TensorRef) -> DType | None:
        if ref.node in self.nodes:
            return output_ports(self.nodes[ref.node], self.graph.functions)[ref.port].dtype
        return dtype_of(self.graph, ref)

    def const(self, value: Any, dtype: DType | None = None, name: str = "const") -> TensorRef:
        constant = value if isinstance(value, Constant) else Constant.of(value, dtype)
        return self.op("Const", name=name, value=constant, dtype=constant.dtype)

    def op(self, op: str, /, *operands: Any, **options: Any) -> TensorRef:
        """Output 0 of `node(...)`."""
        return self.node(op, *operands, **options).output()

    def node(
        self, op: str, /, *operands: Any, name: str = "", controls: Sequence[str] = (), **attrs: Any
    ) -> Node:
        """Adds a node. Give one operand for each input arg, and a list for a list arg.

        An operand that is not a `TensorRef` becomes a `Const` of the type that the op asks for.
        """
        facts = op_facts(op)
        if facts is None:
            raise KeyError(f"TensorFlow has no op {op}")
        name = self.fresh_name(name or op)
        pairs = zip(facts.inputs, operands, strict=True)
        groups = [list(operand) if arg.is_list else [operand] for arg, operand in pairs]
        known = _attrs_of_groups(facts.inputs, self._dtypes(groups)) | attrs
        for arg, group in zip(facts.inputs, groups, strict=True):
            dtype: Any = arg.dtype or known.get(arg.type_attr)
            for position, item in enumerate(group):
                if not isinstance(item, TensorRef):
                    group[position] = self.within(name, self.cluster, self.anchors).const(
                        item, dtype, arg.name
                    )
        inputs = tuple(ref for group in groups for ref in group)
        attrs = _attrs_of_groups(facts.inputs, self._dtypes(groups)) | attrs
        if self.cluster:
            attrs[CLUSTER] = self.cluster
        waits = tuple(controls) if inputs else tuple(dict.fromkeys((*controls, *self.anchors)))
        return self.add(Node(name, op, inputs, waits, attrs))

    def add(self, node: Node) -> Node:
        """Adds a node as it is, such as one that keeps the name of the node it replaces."""
        self.nodes[node.name] = node
        return node

    def fresh_name(self, name: str) -> str:
        """The name under this builder's scope, with a number if it is taken."""
        base = unique = f"{self.scope}/{name}" if self.scope else name
        while unique in self.nodes or unique in self.graph:
            self._suffixes[base] = self._suffixes.get(base, 0) + 1
            unique = f"{base}_{self._suffixes[base]}"
        return unique

    def _dtypes(self, groups: Sequence[Sequence[Any]]) -> list[list[DType | None]]:
        return [
            [self.dtype(item) if isinstance(item, TensorRef) else None for item in group]
            for group in groups
        ]
