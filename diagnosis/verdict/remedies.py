"""Picks the advice that fits a finding."""

import functools
from collections.abc import Callable, Sequence
from dataclasses import dataclass

from ...analysis.shapes import Shapes, infer_shapes
from ...graph import Graph, JitscopeError, Node, Program, Shape, TensorRef
from ...graph.facts import V1_CONTROL_FLOW_OPS
from ...graph.wording import listed
from ...graph.workload import Traces
from ...ops import AbstractValue
from ...passes import Plan
from ...passes.tensorflow.prune import without_unneeded
from ...runtime.preflight import has_rule
from ...runtime.results import RunResult
from . import advice
from .axes import InputAxis, VaryingAxes
from .findings import Advice, FindingKind
from .trials import Trials

_SAMPLED_STEPS = 8
_MOST_NODES = 5_000
"""In a larger graph the ops that need a mask are not looked for, so that a verdict stays quick."""
_NAMED_OPS = 4
_SIZED_BY_VALUE = frozenset({"Range", "Fill", "Tile", "TopKV2", "OneHot", "BroadcastTo"})


@dataclass(frozen=True, eq=False)
class Remedies:
    traces: Traces
    plan: Plan
    general: Callable[[], Program]
    """Gives one graph for the whole workload, or raises if there is none."""
    result: RunResult | None = None

    @functools.cached_property
    def axes(self) -> VaryingAxes:
        return VaryingAxes(self.traces)

    def pick(
        self, kind: FindingKind, inputs: Sequence[str], origin: str, consumer: Node | None
    ) -> Advice:
        """The advice for what comes from `inputs` or, without any, from the node `origin`."""
        if kind in ("dtype", "retrace"):
            return advice.ONE_TYPE if kind == "dtype" else advice.PASS_AS_TENSOR
        first = self.traces.programs[0].graph
        if (
            kind == "shape"
            and not inputs
            and origin in first
            and not has_rule(first, first[origin])
        ):
            return advice.resize(listed([origin]))
        groups = self._groups(inputs) if kind == "shape" else []
        words = self._in_words(kind, groups, listed(inputs or [origin]), consumer)
        if self.result is None or self._program is None:
            return words
        trial = self._trials.padding(groups) or self._trials.fix(inputs)
        words = Advice(f"{words.text} {trial.text}", trial.code) if trial else words
        is_cured = kind in ("shape", "value") and bool(inputs) and self._can_be_stabilized
        return advice.after_stabilize(words) if is_cured else words

    @functools.cached_property
    def _can_be_stabilized(self) -> bool:
        """Whether it is a `jit_compile` function whose graph `stabilize` can pad."""
        from ..fix.drop_in import can_be_padded

        assert self._program and self.result
        is_small = sum(map(len, self._program.graph.all_bodies())) <= _MOST_NODES
        # The first call goes to the original, and a bucket takes another compilation.
        may_gain = self.plan.pipeline == "jit-compile" and self.result.compilations > 2
        return may_gain and is_small and can_be_padded(self._program)

    def _in_words(
        self,
        kind: FindingKind,
        groups: Sequence[Sequence[InputAxis]],
        source: str,
        consumer: Node | None,
    ) -> Advice:
        op, extent = consumer.op if consumer else "", f"the size that {source} gives"
        if kind == "data":
            return advice.MASK_ROWS
        if groups:
            axes = [list(map(str, group)) for group in groups]
            return Advice(advice.pad_axes(axes, self._masked(groups)))
        if kind == "shape" or op in _SIZED_BY_VALUE:
            return advice.mask_extent(extent)
        if consumer and op in ("Slice", "StridedSlice"):
            return (
                advice.GATHER_WINDOW if self._keeps_size(consumer) else advice.mask_extent(extent)
            )
        if consumer and op in ("Pad", "PadV2") and self._keeps_size(consumer):
            return advice.ROLL_PADDING
        return advice.keep_out(op or "the op", "cluster" not in self.plan.names)

    @functools.cached_property
    def _program(self) -> Program | None:
        try:
            return self.general()
        except JitscopeError:
            return None

    @functools.cached_property
    def _trials(self) -> Trials:
        assert self._program and self.result
        return Trials(self._program, self.plan, self.result)

    def _groups(self, inputs: Sequence[str]) -> list[Sequence[InputAxis]]:
        """With no workload, each axis that a placeholder leaves open stands alone."""
        if self.traces.order:
            return self.axes.groups(inputs)
        graph = self.traces.programs[0].graph
        shapes = ((name, self._shapes(name)[0] or ()) for name in inputs if name in graph)
        return [
            [InputAxis(name, axis)]
            for name, shape in shapes
            for axis, size in enumerate(shape)
            if size is None
        ]

    def _masked(self, groups: Sequence[Sequence[InputAxis]]) -> list[str] | None:
        """The ops before which `bound-shapes` masks, if it can pad the whole graph."""
        from ...passes.fix.bound_shapes import BoundShapesOptions, bound_shapes
        from ...passes.tensorflow.cluster_all import ClusterAllOptions, cluster_all

        if self.result is None or self._program is None:
            return None
        graph, labels = without_unneeded(self._program.graph), self._program.labels
        if sum(map(len, graph.all_bodies())) > _MOST_NODES or graph.nodes_with_op(
            *V1_CONTROL_FLOW_OPS
        ):
            return None
        wanted = {axis for group in groups for axis in group}
        dims = "; ".join(
            f"{name}:{axis}=pow2"
            for name, value in self._program.workload.steps[0].items()
            for axis in range(value.ndim)
            if name in graph and (labels.get(name, name), axis) in wanted
        )
        try:
            whole = cluster_all(graph, ClusterAllOptions(refuses=False)).graph
            padded = bound_shapes(whole, BoundShapesOptions(dims))
        except JitscopeError:
            return None
        if not all(decision.applied for decision in padded.decisions):
            return None
        bodies = padded.graph.all_bodies()
        masks = {n.name for b in bodies for n in b.nodes_with_op("SelectV2") if "/mask" in n.name}
        nodes = (
            find_node(graph, d.subject) for d in padded.decisions if masks.intersection(d.added)
        )
        names = list(dict.fromkeys(f"{node.op} '{node.name}'" for node in nodes if node))
        more = len(names) - _NAMED_OPS
        return [*names[:_NAMED_OPS], f"{more:,} more ops"] if more > 1 else names

    def _keeps_size(self, node: Node) -> bool:
        """Measured over the workload where that is possible, and else read from the operands."""
        program = self.traces.programs[0]
        seen = set(self._shapes(node.name)) if len(program.workload) > 1 else {None}
        if all(shape is not None and None not in shape for shape in seen):
            return len(seen) == 1
        bodies = program.graph.all_bodies()
        graph = next((body for body in bodies if body.nodes.get(node.name) is node), None)
        moving = [graph.constant(ref) is None for ref in node.inputs[1:3]] if graph else [True] * 2
        return not moving[1] if node.op == "Slice" else all(moving)

    def _shapes(self, name: str) -> list[Shape]:
        """The shape of a node's first output, in each sampled step."""
        if not self.traces.order:  # Only what lies before it matters: often, nothing.
            graph = self.traces.programs[0].graph
            before = without_unneeded(graph.replace(outputs=(), targets=(name,)))
            return [infer_shapes(before)[TensorRef(name)].shape]
        return [shapes[TensorRef(name)].shape for shapes in self._inferred]

    @functools.cached_property
    def _inferred(self) -> list[Shapes]:
        program = self.traces.programs[0]
        steps = program.workload.steps[:_SAMPLED_STEPS]
        feeds = ({name: AbstractValue.of(value) for name, value in step.items()} for step in steps)
        return [infer_shapes(program.graph, known) for known in feeds]

    def original(self, name: str, graph: Graph) -> Node | None:
        """The user's own node behind one of `graph`, which a pass may have made."""
        node = graph.nodes.get(name)
        for source in (program.graph for program in self.traces.programs):
            names = (*node.origin.nodes, name) if node and name not in source else (name,)
            if found := next(filter(None, (find_node(source, item) for item in names)), None):
                return found
        return node


def find_node(graph: Graph, name: str) -> Node | None:
    """A node of the top level or, failing that, of a function, perhaps since inlined."""
    bodies = graph.all_bodies()
    parts = name.split("/")
    tails = ("/".join(parts[start:]) for start in range(len(parts)))
    return next((body[tail] for tail in tails for body in bodies if tail in body), None)


def needs(consumer: Node | None, name: str, operand: str) -> str:
    who = f"{consumer.op} '{consumer.name}'" if consumer else f"'{name}'"
    return f"{who} needs its '{operand}' at compile time"
