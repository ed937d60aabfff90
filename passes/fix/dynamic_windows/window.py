"""What the three rewrites share: the checks on the host and the marked Slice."""

from collections.abc import Sequence
from typing import Any, TypeAlias

from ....analysis.shapes import Shapes
from ....graph import DType, Node, TensorRef
from ....graph.attributes import CONSTANT_INPUTS
from ....ops.sizes.polynomials import Polynomial, Size, SizeSource
from ....ops.sizes.symbolic import fixed
from ...base import Declined
from ...rewriting.hoisting import Hoister

Length: TypeAlias = Size | TensorRef
"""A size that the host works out, or an int64 scalar inside the cluster."""


class WindowRewrite:
    """The rewrite of one node. The last node that it makes takes over the node's name."""

    def __init__(self, node: Node, host: Hoister, shapes: Shapes) -> None:
        self.node, self.host, self.shapes = node, host, shapes
        self.input = node.inputs[0]
        self.outside = host.outside(f"{node.name}/on_host")
        self.inside = host.inside(node.name)
        self._checks: list[str] = []

    def rank(self, *slots: int) -> int:
        """The input's rank, or else the length of the index operands in these slots."""
        shapes = (self.shapes[self.node.inputs[slot]].shape for slot in slots)
        lengths = (self.shapes[self.input].rank, *(shape[0] for shape in shapes if shape))
        for length in (length for length in lengths if length is not None):
            return length
        raise Declined(
            f"the {'length of its indices' if slots else 'rank of its input'} is not known"
        )

    def entry(self, slot: int, index: tuple[int, ...], shape: tuple[int, ...]) -> Size:
        return self.host.entry(self.node.inputs[slot], index, shape)

    def whole_extent(self, axis: int, rank: int) -> int | TensorRef:
        """The input's size on an axis, read inside the cluster, where it is a constant anyway."""
        shape = self.shapes[self.input].shape
        if shape and (size := shape[axis]) is not None:
            return size
        return self.inside.scalar(fixed(SizeSource("dimension", self.input, axis, (rank,))))

    def require(self, conditions: Sequence[Size], *message: str | Size) -> None:
        lead = f"in {self.node.op} '{self.node.name}',"
        self._checks += self.host.check(self.outside.build.scope, conditions, [lead, *message])

    def operand(self, length: Length) -> int | TensorRef:
        return self.outside.scalar(length) if isinstance(length, Polynomial) else length

    def vector(self, lengths: Sequence[Length], name: str) -> TensorRef:
        if all(isinstance(length, int) for length in lengths):
            return self.inside.build.const(list(lengths), DType.INT64, name)
        return self.inside.op("Pack", list(map(self.operand, lengths)), name=name, T=DType.INT64)

    def marked_slice(
        self, source: TensorRef, firsts: Sequence[Length], spans: Sequence[Length]
    ) -> Node:
        begin, size = self.vector(firsts, "begin"), self.vector(spans, "size")
        marks: dict[str, Any] = {CONSTANT_INPUTS: ("size",)}
        waits = list(dict.fromkeys(self._checks))
        return self.inside.node("Slice", source, begin, size, controls=waits, **marks)

    def finish(self, last: Node) -> None:
        build = self.inside.build
        del build.nodes[last.name]
        controls = tuple(dict.fromkeys((*last.controls, *self.node.controls)))
        build.add(last.replace(name=self.node.name, controls=controls, device=self.node.device))
