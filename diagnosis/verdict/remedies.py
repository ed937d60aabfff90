"""Picks the advice that fits a finding."""

import functools
from dataclasses import dataclass

from ...analysis.shapes import Shapes, infer_shapes
from ...graph import Graph, Node, Program, Shape, TensorRef
from ...ops import AbstractValue
from ...passes.tensorflow.prune import without_unneeded
from . import advice
from .findings import Advice, FindingKind

_SAMPLED_STEPS = 8
_SIZED_BY_VALUE = frozenset({"Range", "Fill", "Tile", "TopKV2", "OneHot", "BroadcastTo"})


@dataclass(frozen=True, eq=False)
class Remedies:
    program: Program
    whole_graph: bool
    """The graph is compiled as under `jit_compile=True`."""

    def pick(self, kind: FindingKind, source: str, consumer: Node | None) -> Advice:
        """The advice for a value or a shape that comes from `source`."""
        if kind == "data":
            return advice.mask_rows()
        if kind == "shape":
            return self._bucket(source)
        op = consumer.op if consumer else ""
        if consumer and op in ("Slice", "StridedSlice"):
            moves = self._keeps_size(consumer)
            return advice.gather_window(source) if moves else advice.mask_extent(source)
        if consumer and op in ("Pad", "PadV2") and self._keeps_size(consumer):
            return advice.roll_padding(source)
        if op in _SIZED_BY_VALUE:
            return advice.mask_extent(source)
        return advice.keep_out(op or "the op", self.whole_graph)

    def _bucket(self, source: str) -> Advice:
        shapes = [step[source].shape for step in self.program.workload.steps if source in step]
        spreads = [len(set(sizes)) for sizes in zip(*shapes, strict=False)]
        if not shapes and source in self.program.graph:
            declared = self._shapes(source)[0]
            spreads = [axis + 1 if size is None else 0 for axis, size in enumerate(declared or ())]
        if max(spreads, default=0) <= bool(shapes):  # Its own shape is fixed, so its value acts.
            return advice.mask_extent(source)
        axis = spreads.index(max(spreads))
        return advice.pad_to_bucket(source, axis, len(spreads), self.whole_graph)

    def _keeps_size(self, node: Node) -> bool:
        """Measured over the workload where that is possible, and else read from the operands."""
        seen = set(self._shapes(node.name)) if len(self.program.workload) > 1 else {None}
        if all(shape is not None and None not in shape for shape in seen):
            return len(seen) == 1
        graph = self._home(node)
        moving = [graph.constant(ref) is None for ref in node.inputs[1:3]] if graph else [True] * 2
        if node.op == "Slice":
            return not moving[1]
        return all(moving)

    def _home(self, node: Node) -> Graph | None:
        bodies = self.program.graph.all_bodies()
        return next((body for body in bodies if body.nodes.get(node.name) is node), None)

    def _shapes(self, name: str) -> list[Shape]:
        """The shape of a node's first output, in each sampled step."""
        graph = self.program.graph
        if not self.program.workload.steps:  # Only what lies before it matters: often, nothing.
            before = without_unneeded(graph.replace(outputs=(), targets=(name,)))
            return [infer_shapes(before)[TensorRef(name)].shape]
        return [shapes[TensorRef(name)].shape for shapes in self._inferred]

    @functools.cached_property
    def _inferred(self) -> list[Shapes]:
        steps = self.program.workload.steps[:_SAMPLED_STEPS] or ({},)
        feeds = ({name: AbstractValue.of(value) for name, value in step.items()} for step in steps)
        return [infer_shapes(self.program.graph, known) for known in feeds]
