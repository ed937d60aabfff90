"""A graph in the middle of being lowered."""

import itertools
from collections.abc import Iterable, Sequence
from typing import NamedTuple

from ....graph import AttrValue, DType, Graph, Node, TensorRef

INLINE = "_lower_as_multi_device_function"


class Ownership(NamedTuple):
    """Where a node came from."""

    owner: str = ""
    """The While, If or Case that it is a part of."""
    inside: tuple[str, ...] = ()
    """The functions that were inlined to reach it."""


class Workspace:
    """Nodes are numbered and named in the order in which TensorFlow makes them."""

    def __init__(self, graph: Graph) -> None:
        self.graph = graph
        self.nodes = {node.name: node for node in graph.order} | dict(graph.nodes)
        self.queue = list(self.nodes)
        """Grows as nodes are added, so that nested control flow gets its turn."""
        self.origins: dict[str, Ownership] = {}
        self.origin = Ownership()
        """The ownership that each added node is given."""
        self._tensors: dict[TensorRef, TensorRef] = {}
        self._controls: dict[str, str] = {}
        self._counter = itertools.count()

    def new_name(self, prefix: str) -> str:
        names = (f"{prefix}/_{number}" for number in self._counter)
        return next(name for name in names if name not in self.nodes)

    def add(
        self,
        name: str,
        op: str,
        inputs: Iterable[TensorRef] = (),
        controls: Iterable[str] = (),
        **attrs: AttrValue,
    ) -> Node:
        return self.put(Node(name, op, tuple(inputs), tuple(controls), attrs))

    def put(self, node: Node) -> Node:
        self.nodes.pop(node.name, None)
        self.nodes[node.name] = node
        self.origins[node.name] = self.origin
        self.queue.append(node.name)
        return node

    def call(self, name: str, function: str, inputs: Iterable[TensorRef], guard: str) -> Node:
        """A call that will be inlined. Its constants wait for `guard`, to be in the right frame."""
        return self.put(Node(name, function, tuple(inputs), (guard,), {INLINE: True}))

    def replace(
        self,
        node: Node,
        results: Sequence[TensorRef],
        dtypes: Sequence[DType],
        done: str,
        waits: bool = True,
    ) -> None:
        """Sends a node's readers to its results, and those that wait for it to `done`.

        The node's name lives on, since it may be fetched or be a target.
        """
        self._tensors.update((node.output(port), ref) for port, ref in enumerate(results))
        self._controls[node.name] = done
        if results and not self.graph.arguments:
            self.add(node.name, "IdentityN", results, [done] if waits else [], T=tuple(dtypes))
        else:
            self.add(node.name, "NoOp", (), [done])

    def rewired(self, node: Node) -> Node:
        """The node, reading whatever has replaced its inputs so far."""
        inputs = tuple(map(self._tensor, node.inputs))
        controls = tuple(dict.fromkeys(self._controls.get(name, name) for name in node.controls))
        if (inputs, controls) == (node.inputs, node.controls):
            return node
        return node.replace(inputs=inputs, controls=controls)

    def finish(self) -> Graph:
        graph = self.graph
        nodes = {name: self.rewired(node) for name, node in self.nodes.items()}
        outputs = tuple(map(self._tensor, graph.outputs)) if graph.arguments else graph.outputs
        return graph.replace(nodes=nodes, outputs=outputs)

    def _tensor(self, ref: TensorRef) -> TensorRef:
        while ref in self._tensors:
            ref = self._tensors[ref]
        return ref
