"""Gives one bounded result to a conditional whose branches return different sizes."""

import dataclasses
from collections.abc import Iterator
from dataclasses import dataclass, field

from ...graph import Builder, Function, Graph, Node, TensorRef
from ...graph.errors import BranchRankError
from ...graph.facts import CONDITIONAL_OPS
from ...graph.functions import calling
from ...ops.padding import Buffer
from ..base import Decision, Kind, NoOptions, Pass, PassResult
from ..rewriting.inlining import without_unused_functions
from ..rewriting.padding import pad_cluster
from ..rewriting.padding.control_flow.bodies import PaddedBody, PaddedCall
from ..rewriting.padding.library import Library
from ..rewriting.padding.scope import Padder


def dynamic_conditional(graph: Graph, options: NoOptions | None = None) -> PassResult:
    if not any(body.nodes_with_op(*CONDITIONAL_OPS) for body in graph.all_bodies()):
        return PassResult(graph)
    scope = pad_cluster(graph)
    # Any other failure is for `pad-dynamic` to report.
    if scope.failures and isinstance(scope.failures[0].error, BranchRankError):
        raise scope.failures[0].error
    rewrite = _ConditionalRewrite(Library(graph))
    changed = graph.edited(rewrite.callers(scope, None))
    if rewrite.functions:
        graph = without_unused_functions(changed.with_functions(rewrite.functions))
    results = (x for item in scope.rewrites if item.node.name in scope.calls for x in item.outputs)
    types = {x.ref: x.type for x in results if x and x.is_bounded}
    return PassResult(graph, tuple(rewrite.decisions), types=types)


@dataclass
class _ConditionalRewrite:
    library: Library
    functions: list[Function] = field(default_factory=list)
    decisions: list[Decision] = field(default_factory=list)

    def callers(self, scope: Padder, function: str | None) -> Iterator[Node]:
        """The nodes of one body that now call other functions."""
        for call in scope.calls.values():
            assert isinstance(call, PaddedCall)
            names = {
                body.function: name
                for body in call.bodies
                if (name := self._function(scope.graph, call, body))
            }
            if call.node.op in CONDITIONAL_OPS:
                self.decisions.append(_decision(scope, call, function))
            if names:
                yield calling(call.node, names)

    def _function(self, graph: Graph, call: PaddedCall, body: PaddedBody) -> str | None:
        """Adds the function's new version, if it needs one."""
        first = len(self.decisions)
        original = body.scope.graph
        nested = list(self.callers(body.scope, body.function))
        build = Builder(original)
        outputs = tuple(
            _padded(build.within(ref.node), ref, x, _growth(call, port, x))
            if (x := body.result(port))
            else ref
            for port, ref in enumerate(original.outputs)
        )
        if not (nested or build.nodes):
            return None
        name = self.library.name_for(body.function)
        for at, decision in enumerate(self.decisions[first:], first):
            if decision.function == body.function:
                self.decisions[at] = dataclasses.replace(decision, function=name)
        if build.nodes:
            reason = "pads its result with zeros to the largest branch, and sets its size back"
            self.decisions.append(
                Decision(name, reason, applied=True, added=tuple(build.nodes), function=name)
            )
        edited = original.edited([*nested, *build.nodes.values()])
        edited = edited.replace(outputs=outputs, functions={})
        self.functions.append(graph.function(body.function).replace(name=name, body=edited))
        return name


def _growth(call: PaddedCall, port: int, x: Buffer) -> dict[int, int]:
    """The extent that each axis grows by."""
    return {
        axis: bound - extent
        for (at, axis), bound in call.bounds.items()
        if at == port and isinstance(extent := x.dims[axis].extent, int) and extent < bound
    }


def _padded(build: Builder, ref: TensorRef, x: Buffer, growth: dict[int, int]) -> TensorRef:
    if not growth:
        return ref
    sizes: dict[int, object] = {}
    shape = build.op("Shape", ref) if growth.keys() & x.bounded_axes else None
    for axis in growth:
        sizes[axis] = x.dims[axis].extent
        if x.dims[axis].is_bounded:
            sizes[axis] = build.op("GatherV2", shape, axis, 0, name="size")
            ref = build.op("XlaRemoveDynamicDimensionSize", ref, axis)
    ref = build.op("Pad", ref, [[0, growth.get(axis, 0)] for axis in range(x.rank)])
    for axis, size in sizes.items():
        ref = build.op("XlaSetDynamicDimensionSize", ref, axis, size)
    return ref


def _decision(scope: Padder, call: PaddedCall, function: str | None) -> Decision:
    name = call.node.name
    reasons = []
    for port in dict.fromkeys(port for port, _ in call.bounds):
        shapes = ", ".join(str(x.type) for body in call.bodies if (x := body.result(port)))
        result = scope.buffer(call.node.output(port))
        reasons.append(f"output {port} is one of {shapes}, and becomes {result and result.type}")
    plain = "its branches agree on every extent, so it stays a plain conditional"
    return Decision(name, "; ".join(reasons) or plain, bool(reasons), (name,), function=function)


PASS = Pass(
    "dynamic-conditional",
    Kind.COMPILE_TIME,
    "Branches of different sizes get one bounded result.",
    dynamic_conditional,
)
