"""The immutable graph and its function library."""

from __future__ import annotations

import dataclasses
import functools
from collections import defaultdict
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any, ClassVar, Self

from .attributes import ORDER_UNKNOWN, AttrValue
from .dtypes import DType
from .errors import JitscopeError
from .facts import MERGE_OPS, NEXT_ITERATION_OPS
from .node import CONTROL, Edge, Node, TensorRef
from .ordering import topological_order
from .tensors import Constant

PRODUCER = 2474
"""The GraphDef version that TensorFlow 2.22 writes, given to graphs made here."""


@dataclass(frozen=True, eq=False)
class Graph:
    """A top-level graph, a function's body or a cluster.

    In the last two, each argument is an `_Arg` node with the attributes `T` and `index`. Inputs
    may name absent nodes, since broken graphs are drawn too; `find_problems` lists them.
    """

    dialect: ClassVar[str] = "tensorflow"
    """Whose ops its nodes are. `view/dialects` says how each dialect is drawn."""
    nodes: Mapping[str, Node]
    """By name, in file order."""
    outputs: tuple[TensorRef, ...] = ()
    """The fetches or results. Passes keep their order; empty if nothing was chosen."""
    targets: tuple[str, ...] = ()
    """Nodes that must run although no output needs them."""
    functions: Mapping[str, Function] = field(default_factory=dict)
    producer: int = PRODUCER
    unread: bytes = field(default=b"", repr=False)
    """The other fields of its `GraphDef`, such as the library's gradients, kept for saving."""

    @staticmethod
    def of(nodes: Iterable[Node], **fields: Any) -> Graph:
        by_name: dict[str, Node] = {}
        for node in nodes:
            if by_name.setdefault(node.name, node) is not node:
                message = f"Two nodes are named '{node.name}'. Rename one of them."
                raise JitscopeError(message, [node.name])
        return Graph(by_name, **fields)

    def __iter__(self) -> Iterator[Node]:
        return iter(self.nodes.values())

    def __len__(self) -> int:
        return len(self.nodes)

    def __contains__(self, name: object) -> bool:
        return name in self.nodes

    def __getitem__(self, name: str) -> Node:
        try:
            return self.nodes[name]
        except KeyError:
            raise JitscopeError(f"The graph has no node named '{name}'.") from None

    def __getstate__(self) -> dict[str, Any]:
        """Leave the caches behind when a graph goes to a worker."""
        return {item.name: getattr(self, item.name) for item in dataclasses.fields(self)}

    @property
    def ends(self) -> tuple[str, ...]:
        """The nodes that a run is for: those of the outputs, then the targets."""
        return (*(ref.node for ref in self.outputs), *self.targets)

    @property
    def original(self) -> Graph:
        """The earliest graph from which this one differs only in its clusters and its ends.

        An analysis that looks at neither has one answer for both, and need not run again.
        """
        original: Graph = self.__dict__.get("_original", self)
        return original

    def nodes_with_op(self, *ops: str) -> list[Node]:
        return [node for node in self if node.op in ops]

    def consumers(self, name: str) -> Sequence[Edge]:
        """The data and control edges that leave a node, in the file order of their targets."""
        return self.original._readers.get(name, [])

    def constant(self, ref: TensorRef) -> Constant | None:
        """The tensor's value, if it comes straight from a `Const`."""
        node = self.nodes.get(ref.node)
        value = node.attrs.get("value") if node and node.op == "Const" else None
        return value if isinstance(value, Constant) else None

    def is_back_edge(self, source: str, target: str) -> bool:
        return self.nodes[target].op in MERGE_OPS and self[source].op in NEXT_ITERATION_OPS

    def function(self, name: str) -> Function:
        if name not in self.functions:
            raise JitscopeError(
                f"The function '{name}' is not in the graph's library. "
                "Export the graph again with its functions."
            )
        return self.functions[name]

    def body(self, name: str) -> Graph:
        """A function's body, with this graph's library so that its own calls resolve."""
        if name not in self._bodies:
            body = self.function(name).body.replace(functions=self.functions)
            body.__dict__["_bodies"] = self._bodies
            self._bodies[name] = body
        return self._bodies[name]

    def all_bodies(self) -> list[Graph]:
        """This graph, then the body of each function in its library."""
        return [self, *map(self.body, self.functions)]

    @functools.cached_property
    def arguments(self) -> tuple[Node, ...]:
        """The `_Arg` nodes, by index."""
        return tuple(sorted(self.nodes_with_op("_Arg"), key=lambda node: node.get("index", 0)))

    @functools.cached_property
    def clusters(self) -> Mapping[str, Sequence[str]]:
        """Each cluster's members, in file order."""
        members: dict[str, list[str]] = defaultdict(list)
        for node in self:
            if cluster := node.cluster:
                members[cluster].append(node.name)
        return dict(members)

    @functools.cached_property
    def order(self) -> tuple[Node, ...]:
        """Producers before consumers, back edges aside, as TensorFlow numbers nodes on import.

        Nodes on or after an illegal cycle are left out.
        """
        if self.original is not self:
            return tuple(self.nodes[node.name] for node in self.original.order)
        nodes = self.nodes
        needs = {
            node.name: [
                s for s in node.sources if s in nodes and not self.is_back_edge(s, node.name)
            ]
            for node in self
        }
        return tuple(nodes[name] for name in topological_order(needs))

    def replace(self, **fields: Any) -> Self:
        graph = dataclasses.replace(self, **fields)
        if fields.keys() <= {"outputs", "targets"}:
            graph.__dict__["_original"] = self.original
        return graph

    def emptied(self) -> Graph:
        """A graph of the same dialect with nothing in it."""
        return self.replace(nodes={}, outputs=(), targets=(), functions={})

    def reclustered(self, nodes: Iterable[Node]) -> Graph:
        """The graph with these nodes, which differ from their namesakes only in their cluster."""
        graph = self.edited(nodes)
        graph.__dict__["_original"] = self.original
        return graph

    def edited(
        self,
        put: Iterable[Node] = (),
        remove: Iterable[str] = (),
        reroute: Mapping[TensorRef, TensorRef] = {},
        reroute_controls: Mapping[str, str] = {},
    ) -> Graph:
        """A graph that shares every untouched node with this one.

        A node in `put` takes the place of its namesake, or goes last. Rerouting applies to the
        outputs, the targets and all nodes but those in `put`, which may thus read what they
        stand in for. Each call copies the node table, so gather a pass's edits into one.
        """
        nodes = dict(self.nodes)
        for name in remove:
            del nodes[name]
        touched = {ref.node for ref in reroute} | reroute_controls.keys()
        readers = {edge.target for name in touched for edge in self.consumers(name)}
        for name in readers & nodes.keys():
            node = nodes[name]
            inputs = tuple(reroute.get(ref, ref) for ref in node.inputs)
            controls = tuple(reroute_controls.get(source, source) for source in node.controls)
            if (inputs, controls) != (node.inputs, node.controls):
                nodes[name] = node.replace(inputs=inputs, controls=tuple(dict.fromkeys(controls)))
        nodes.update((node.name, node) for node in put)
        return self.replace(
            nodes=nodes,
            outputs=tuple(reroute.get(ref, ref) for ref in self.outputs),
            targets=tuple(reroute_controls.get(name, name) for name in self.targets),
        )

    def renamed(self, names: Mapping[str, str]) -> Self:
        """The graph with each of these nodes, and every mention of it, under its new name."""
        if not names:
            return self
        moved = (node.renamed(names) for node in self)
        return self.replace(
            nodes={node.name: node for node in moved},
            outputs=tuple(TensorRef(names.get(node, node), port) for node, port in self.outputs),
            targets=tuple(names.get(name, name) for name in self.targets),
        )

    def with_functions(self, functions: Iterable[Function]) -> Graph:
        """Adds functions to the library, each replacing its namesake."""
        return self.replace(functions={**self.functions, **{f.name: f for f in functions}})

    @functools.cached_property
    def _bodies(self) -> dict[str, Graph]:
        return {}

    @functools.cached_property
    def _readers(self) -> dict[str, list[Edge]]:
        edges = defaultdict(list)
        for node in self:
            for slot, (source, port) in enumerate(node.inputs):
                edges[source].append(Edge(source, port, node.name, slot))
            for source in node.controls:
                edges[source].append(Edge(source, CONTROL, node.name, CONTROL))
        return edges


@dataclass(frozen=True, eq=False)
class Function:
    """A function of the library. Read its body through `Graph.body`, which adds the library."""

    name: str
    body: Graph
    output_names: tuple[str, ...]
    output_dtypes: tuple[DType | None, ...]
    attrs: Mapping[str, AttrValue] = field(default_factory=dict)
    is_stateful: bool = False
    unread: bytes = field(default=b"", repr=False)
    """Its `FunctionDef` without the body. Saving uses that signature for as long as it fits."""

    @property
    def input_dtypes(self) -> tuple[DType | None, ...]:
        return tuple(node.get("T") for node in self.body.arguments)

    @property
    def may_be_inlined(self) -> bool:
        """Outside a function ports go by number, and a custom op's numbers may be unknown."""
        return not any(ORDER_UNKNOWN in node.attrs for node in self.body)

    def replace(self, **fields: Any) -> Function:
        return dataclasses.replace(self, **fields)
