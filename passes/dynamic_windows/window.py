"""What the three rewrites share: the checks on the host and the marked Slice."""

from collections.abc import Sequence
from typing import Any

from ...graph import Node, TensorRef
from ...graph.attributes import CONSTANT_INPUTS
from ..analysis.shapes import Shapes
from ..hosting import Host, Integer
from ..hosting.integers import Truth


class Declined(Exception):
    """Why a node is left as it is."""


class Window:
    """The rewrite of one node. The last node that it makes takes over the node's name."""

    def __init__(self, node: Node, host: Host, shapes: Shapes) -> None:
        self.node, self.host, self.shapes = node, host, shapes
        self.input = node.inputs[0]
        self.outside = host.outside(f"{node.name}/on_host")
        self.inside = host.inside(node.name)
        self._checks: list[str] = []

    def length(self, *slots: int) -> int:
        """How long the index operands are."""
        for slot in slots:
            shape = self.shapes[self.node.inputs[slot]].shape
            if shape and shape[0] is not None:
                return shape[0]
        raise Declined("the length of its indices is not known")

    def entry(self, slot: int, *index: int) -> Integer:
        return self.host.entry(self.node.inputs[slot], *index)

    def whole_extent(self, axis: int) -> Integer:
        """The input's size on an axis, read inside the cluster, where it is a constant anyway."""
        shape = self.shapes[self.input].shape
        size = shape[axis] if shape else None
        return self.inside.extent(self.input, axis) if size is None else size

    def require(self, truths: Sequence[Truth], *message: str | Integer) -> None:
        scope = self.outside.build.scope
        lead = f"in {self.node.op} '{self.node.name}',"
        self._checks += self.host.check(scope, self.outside.all(truths), [lead, *message])

    def marked_slice(
        self, source: TensorRef, firsts: Sequence[Integer], spans: Sequence[Integer]
    ) -> Node:
        begin, size = self.inside.vector(firsts, "begin"), self.inside.vector(spans, "size")
        marks: dict[str, Any] = {CONSTANT_INPUTS: ("size",)}
        waits = list(dict.fromkeys(self._checks))
        return self.inside.build.node("Slice", source, begin, size, controls=waits, **marks)

    def finish(self, last: Node) -> None:
        build = self.inside.build
        del build.nodes[last.name]
        controls = tuple(dict.fromkeys((*last.controls, *self.node.controls)))
        build.add(last.replace(name=self.node.name, controls=controls, device=self.node.device))
