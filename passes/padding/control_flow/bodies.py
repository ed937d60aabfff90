"""Follows a caller's bounded tensors into the functions that it runs."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import TYPE_CHECKING

from ....graph import DType, Node, TensorRef
from ....graph.facts import CASE_OPS, WHILE_OPS
from ....ops import Known
from ....ops.bounded import sizes
from ....ops.bounded.buffers import Buffer, Dimension
from ....ops.bounded.context import PadContext
from ....ops.bounded.polynomials import Interval, Size, Source
from ...analysis.calls import callees
from ...analysis.invariance import is_loop_invariant
from ...analysis.shapes.nodes import chosen_branch
from ...analysis.values import Value
from ..taints import RUN_TIME, Taint

if TYPE_CHECKING:
    from ..scope import Scope

_OPAQUE = (DType.VARIANT, DType.RESOURCE)
Place = tuple[int, int]
"""An argument or a result, and one of its axes."""


@dataclass
class Body:
    """One function, followed for one caller."""

    function: str
    scope: Scope
    rewritten: str | None = None
    """The name of its new version."""
    outside: dict[Dimension, Dimension] = field(default_factory=dict)
    """The caller's dimension behind each of the arguments'."""

    def result(self, port: int) -> Buffer | None:
        ref = self.scope.graph.outputs[port]
        buffer = self.scope.buffer(ref)
        return None if buffer is None or buffer.dtype in _OPAQUE else buffer

    def as_outside(self, dim: Dimension) -> Dimension | None:
        """A result's dimension in the caller's terms, if it has any."""
        is_number = isinstance(dim.size, int) and not dim.is_bounded
        return dim if is_number else self.outside.get(dim)


@dataclass
class Call:
    """A node that runs functions, and what was found in them."""

    node: Node
    bodies: list[Body]
    taint: Taint = frozenset()
    bounds: dict[Place, int] = field(default_factory=dict)
    """For a conditional: the axes on which its branches differ, with the largest extent."""

    def results(self, scope: Scope, port: int) -> Sequence[Value]:
        bodies = self.bodies
        if self.node.op in WHILE_OPS:
            is_kept = is_loop_invariant(scope.graph, bodies[1].function, port)
            return [scope.values.of(self.node.inputs[port])] if is_kept else ()
        if len(bodies) > 1:
            selector = scope.values.of(self.node.inputs[0]).constant
            known = Known.of(selector) if selector is not None else None
            if known and (taken := chosen_branch(self.node, known, len(bodies))) is not None:
                bodies = [bodies[taken]]
        return [body.scope.values.of(body.scope.graph.outputs[port]) for body in bodies]


def operands_of(scope: Scope, op: PadContext, refs: Sequence[TensorRef]) -> list[Buffer | None]:
    return [
        scope.compacted(op, ref) if buffer and buffer.dtype not in _OPAQUE else None
        for ref, buffer in zip(refs, map(scope.buffer, refs), strict=True)
    ]


def dims_of(buffers: Sequence[Buffer | None]) -> list[Dimension]:
    return [dim for buffer in buffers if buffer for dim in buffer.dims]


def run_time_dims(buffers: Sequence[Buffer | None]) -> list[Dimension]:
    """Those whose sizes are passed beside the buffers, each once."""
    return list(dict.fromkeys(dim for dim in dims_of(buffers) if dim.is_bounded))


def follow(
    scope: Scope, node: Node, name: str, operands: Sequence[Buffer | None], knowns: Sequence[Known]
) -> Body:
    """Walks a function. Its sizes become arguments after its own."""
    inner = scope.inner(node, name)
    body, arguments = Body(name, inner), inner.graph.arguments
    refs = node.inputs[callees(node)[0].offset :]
    if len(arguments) != len(refs):
        fault = f"it gives {len(refs)} arguments to '{name}', which takes {len(arguments)}"
        raise scope.context(node).error(fault)
    passed = {dim: at for at, dim in enumerate(run_time_dims(operands), len(arguments))}
    inside: dict[Dimension, Dimension] = {}
    for argument, ref, operand, known in zip(arguments, refs, operands, knowns, strict=True):
        what: Buffer | Known = known
        if operand:
            for axis, dim in enumerate(operand.dims):
                if dim not in inside:
                    source = Source("dimension", argument.output(), axis, (operand.rank,))
                    inside[dim] = _argument_dimension(inner, dim, source, passed.get(dim))
            what = operand.held_in(argument.output(), (inside[dim] for dim in operand.dims))
            if operand.is_bounded:
                inner.build.add(argument.with_attrs(without=["_output_shapes"]))
        # Whether values enter a Case or a While is for `constant-arguments` to decide.
        is_open = node.op not in WHILE_OPS | CASE_OPS
        value = scope.values.of(ref).replace(terms=None) if is_open and _is_small(operand) else None
        taint = scope.taint(ref) | (frozenset() if is_open else RUN_TIME)
        inner.enter(argument.output(), what, taint, value)
        if is_open and known.value is not None:
            inner.shapes.assume(argument.output(), known)
    body.outside = {own: outer for outer, own in inside.items()}
    inner.visit_all(inner.graph.order)
    if inner.failures:
        raise inner.failures[0].error
    return body


def _is_small(operand: Buffer | None) -> bool:
    """Only integers can become sizes, so other values are not worth working out."""
    return operand is not None and (operand.dtype.is_integer or operand.dtype is DType.BOOL)


def _argument_dimension(
    inner: Scope, dim: Dimension, source: Source, index: int | None
) -> Dimension:
    extent = dim.extent if isinstance(dim.extent, int) else sizes.fixed(source)
    if index is None:
        return Dimension.static(extent)
    size = inner.build.within("").op("_Arg", name="size", T=DType.INT32, index=index)
    return counted_by(size, extent, f"axis {source.position} of '{source.tensor.short}'")


def counted_by(size: TensorRef, extent: Size, origin: str) -> Dimension:
    return Dimension(
        sizes.varying(Source("element", size, 0, ()), Interval(0, extent), origin), extent
    )
