"""Follows a caller's bounded tensors into the functions that it runs."""

import math
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field

from .....analysis.invariance import is_loop_invariant
from .....analysis.shapes.nodes import chosen_branch
from .....analysis.values import ValueRange
from .....analysis.values.terms import as_terms
from .....graph import DType, Node, TensorRef
from .....graph.facts import CASE_OPS, WHILE_OPS
from .....graph.functions import callees
from .....ops import AbstractValue
from .....ops.padding import Buffer, Dimension, PadContext
from .....ops.padding.context import origin_of
from .....ops.padding.masks import positions
from .....ops.sizes import symbolic
from .....ops.sizes.emitter import Check
from .....ops.sizes.polynomials import Interval, Size, SizeSource, all_atoms, as_atom
from ..scope import Padder
from ..taints import RUN_TIME, Taint
from .lists import ListDims

_OPAQUE = (DType.VARIANT, DType.RESOURCE)
SlotAxis = tuple[int, int]
"""An argument or a result, and one of its axes."""


@dataclass
class PaddedBody:
    """One function, followed for one caller."""

    function: str
    scope: Padder
    arguments: list[Buffer | None] = field(default_factory=list)
    """The function's own arguments, then its rulers."""
    outside: dict[Dimension, Dimension] = field(default_factory=dict)
    """The caller's dimension behind each of the arguments'."""
    steady: set[SlotAxis] = field(default_factory=set)
    """For a loop: the axes that must end an iteration as they began it, as XLA requires."""

    def result(self, port: int) -> Buffer | None:
        ref = self.scope.graph.outputs[port]
        buffer = self.scope.buffer(ref)
        return None if buffer is None or buffer.dtype in _OPAQUE else buffer

    def checks(self) -> Iterator[Check]:
        """Its own checks, and those of the functions that it runs."""
        return _checks(self.scope)

    def translated(self, extent: Size, arguments: Sequence[Buffer | None]) -> Size | None:
        """An extent as the caller or another branch knows it, given the arguments there."""
        extents = {
            atom.source: theirs.extent
            for pair in zip(self.arguments, arguments, strict=True)
            if pair[0] and pair[1]
            for own, theirs in zip(pair[0].dims, pair[1].dims, strict=True)
            if (atom := as_atom(own.extent))
        }
        sources = {atom.source for atom in all_atoms([extent]) if atom.source}
        return (
            symbolic.substituted(extent, extents.__getitem__) if sources <= extents.keys() else None
        )

    def as_outside(self, dim: Dimension) -> Dimension | None:
        """A result's dimension in the caller's terms, if it has any."""
        is_number = isinstance(dim.size, int) and not dim.is_bounded
        return dim if is_number else self.outside.get(dim)


@dataclass
class PaddedCall:
    """A node that runs functions, and what was found in them."""

    node: Node
    bodies: list[PaddedBody]
    taint: Taint = frozenset()
    bounds: dict[SlotAxis, int] = field(default_factory=dict)
    """For a conditional: the axes on which its branches differ, with the largest extent."""

    @property
    def padders(self) -> list[Padder]:
        return [body.scope for body in self.bodies]

    def results(self, scope: Padder, port: int) -> Sequence[ValueRange]:
        bodies = self.bodies
        if self.node.op in WHILE_OPS:
            is_kept = is_loop_invariant(scope.graph, bodies[1].function, port)
            return [scope.values.of(self.node.inputs[port])] if is_kept else ()
        if len(bodies) > 1:
            selector = scope.values.of(self.node.inputs[0]).constant
            known = AbstractValue.of(selector) if selector is not None else None
            if known and (taken := chosen_branch(self.node, known, len(bodies))) is not None:
                bodies = [bodies[taken]]
        return [body.scope.values.of(body.scope.graph.outputs[port]) for body in bodies]


def _checks(scope: Padder) -> Iterator[Check]:
    yield from scope.emit.checks.values()
    for call in scope.calls.values():
        yield from (check for inner in call.padders for check in _checks(inner))


def operands_of(scope: Padder, op: PadContext, refs: Sequence[TensorRef]) -> list[Buffer | None]:
    return [
        scope.compacted(op, ref) if buffer and buffer.dtype not in _OPAQUE else None
        for ref, buffer in zip(refs, map(scope.buffer, refs), strict=True)
    ]


def dims_of(buffers: Sequence[Buffer | None]) -> list[Dimension]:
    return [dim for buffer in buffers if buffer for dim in buffer.dims]


def run_time_dims(buffers: Sequence[Buffer | None]) -> list[Dimension]:
    """The dimensions whose sizes are passed beside the buffers, each once."""
    return list(dict.fromkeys(dim for dim in dims_of(buffers) if dim.is_bounded))


def rulers(scope: Padder, op: PadContext, operands: Sequence[Buffer | None]) -> list[Buffer]:
    """For each bounded integer among a node's operands, a vector that is as long as its bound.

    Shapes always reach a function while compiling, and values may not.
    """
    refs = op.node.inputs[callees(op.node)[0].offset :]
    passed = {dim.size for dim in dims_of(operands)}
    small = (ref for ref, x in zip(refs, operands, strict=True) if scope.bucketed and _is_small(x))
    arrays = (scope.values.of(ref).terms for ref in small if scope.taint(ref) - RUN_TIME)
    terms = (term for array in arrays if array is not None for term in array.flat)
    bounds = (_bound(term) for term in terms if term not in passed)
    return [
        Buffer(positions(op, bound), DType.INT32, (Dimension.static(bound),))
        for bound in dict.fromkeys(bounds)
        if not (bound is None or isinstance(bound, int))
    ]


def _bound(term: Size) -> Size | None:
    upper = symbolic.upper_bound(term)
    return None if upper is None else symbolic.maximum(upper, 0)


def follow(
    scope: Padder,
    node: Node,
    name: str,
    operands: Sequence[Buffer | None],
    knowns: Sequence[AbstractValue],
    lists: ListDims,
) -> PaddedBody:
    """Walks a function. Further operands, and then its sizes, become arguments after its own."""
    inner = scope.inner(node, name)
    body, arguments = PaddedBody(name, inner), list(inner.graph.arguments)
    refs = node.inputs[callees(node)[0].offset :]
    if len(arguments) != len(refs):
        fault = f"it gives {len(refs)} arguments to '{name}', which takes {len(arguments)}"
        raise scope.context(node).error(fault)
    for index in range(len(refs), len(operands)):
        arguments.append(inner.build.node("_Arg", name="ruler", T=DType.INT32, index=index))
    inside = _enter_dimensions(body, arguments, operands)
    # Whether values enter a Case or a While is for `constant-arguments` to decide.
    is_open = node.op not in WHILE_OPS | CASE_OPS
    for index, (ref, known) in enumerate(zip(refs, knowns, strict=True)):
        argument, buffer = arguments[index], body.arguments[index]
        if buffer and buffer.is_bounded:
            inner.build.add(argument.with_attrs(without=["_output_shapes"]))
        enters = is_open or (scope.bucketed and _lasts(scope, node, index))
        value = _value(scope, ref, argument, inside) if enters and _is_small(buffer) else None
        taint = scope.taint(ref) | (frozenset() if is_open else RUN_TIME)
        taint |= scope.taint(*refs) if index in lists else frozenset()
        inner.enter(argument.output(), buffer or known, taint, value)
        inner.bound_list(argument.output(), [inside.get(d, d) for d in lists.get(index, ())])
        if is_open and known.value is not None:
            inner.shapes.assume(argument.output(), known)
    body.outside = {own: outer for outer, own in inside.items()}
    inner.visit_all(inner.graph.order)
    if inner.failures:
        raise inner.failures[0].error
    return body


def _enter_dimensions(
    body: PaddedBody, arguments: Sequence[Node], operands: Sequence[Buffer | None]
) -> dict[Dimension, Dimension]:
    """Fills `body.arguments`, and gives the function's dimension for each of the caller's."""
    passed = {dim: at for at, dim in enumerate(run_time_dims(operands), len(arguments))}
    inside: dict[Dimension, Dimension] = {}
    for argument, x in zip(arguments, operands, strict=True):
        for axis, dim in enumerate(x.dims if x else ()):
            if x and dim not in inside:
                source = SizeSource("dimension", argument.output(), axis, (x.rank,))
                inside[dim] = _argument_dimension(body.scope, dim, source, passed.get(dim))
        body.arguments.append(x and x.held_in(argument.output(), map(inside.__getitem__, x.dims)))
    return inside


def _lasts(scope: Padder, node: Node, index: int) -> bool:
    """Whether the function gets an argument just as the node did, as a loop's body may not."""
    is_loop = node.op in WHILE_OPS
    return not is_loop or is_loop_invariant(scope.graph, node.attr("body").name, index)


def _value(
    scope: Padder, ref: TensorRef, argument: Node, inside: Mapping[Dimension, Dimension]
) -> ValueRange:
    """An argument's value. It keeps its terms if the function knows their sizes or their bounds."""
    value = scope.values.of(ref)
    if not scope.bucketed or value.terms is None:
        return value.replace(terms=None)
    known = {outer.extent: own.extent for outer, own in inside.items()}
    known |= {outer.size: own.size for outer, own in inside.items()}
    terms = []
    for at, term in enumerate(value.terms.flat):
        if isinstance(term, int) or term in known:
            terms.append(known.get(term, term))
        elif (bound := _bound(term)) is not None and (isinstance(bound, int) or bound in known):
            least = 0 if symbolic.value_range(term)[0] >= 0 else -math.inf
            source = SizeSource("element", argument.output(), at, value.terms.shape)
            terms.append(
                symbolic.varying(source, Interval(least, known.get(bound, bound)), origin_of(term))
            )
        else:
            return value.replace(terms=None)
    return value.replace(terms=as_terms(terms, value.terms.shape))


def _is_small(operand: Buffer | None) -> bool:
    """Whether it is a small integer tensor. No other value can become a size."""
    return operand is not None and (operand.dtype.is_integer or operand.dtype is DType.BOOL)


def _argument_dimension(
    inner: Padder, dim: Dimension, source: SizeSource, index: int | None
) -> Dimension:
    extent = dim.extent if isinstance(dim.extent, int) else symbolic.fixed(source)
    if index is None:
        return Dimension.static(extent)
    size = inner.build.within("").op("_Arg", name="size", T=DType.INT32, index=index)
    return counted_by(size, extent, f"axis {source.position} of '{source.tensor.short}'")


def counted_by(size: TensorRef, extent: Size, origin: str) -> Dimension:
    return Dimension(
        symbolic.varying(SizeSource("element", size, 0, ()), Interval(0, extent), origin), extent
    )
