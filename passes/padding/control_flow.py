"""Bounded tensors enter and leave functions as a buffer and one more scalar for each size."""

from __future__ import annotations

import functools
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from typing import TYPE_CHECKING, Any

from ...graph import DType, FunctionRef, Node, TensorRef
from ...graph.errors import BranchRankError
from ...graph.facts import CASE_OPS, IF_OPS, WHILE_OPS
from ...graph.ports import dtype_of
from ...ops import Known
from ...ops.bounded import sizes
from ...ops.bounded.buffers import Buffer, Dimension
from ...ops.bounded.cells import window
from ...ops.bounded.context import STALE_ATTRS, PadContext
from ...ops.bounded.polynomials import Interval, Size, Source
from ..analysis.calls import callees
from ..analysis.invariance import is_loop_invariant
from ..analysis.shapes.inference import MAX_CALL_DEPTH
from ..analysis.shapes.knowledge import either
from ..analysis.shapes.nodes import chosen_branch
from ..analysis.values import Value
from .finishing import finished_body
from .taints import RUN_TIME, Taint

if TYPE_CHECKING:
    from .scope import Scope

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


def rewrite(scope: Scope, op: PadContext) -> tuple[Buffer | None, ...]:
    names = [callee.function for callee in callees(op.node)]
    is_recursive = any(site.function in names for site in scope.sites)
    if is_recursive or len(scope.sites) > MAX_CALL_DEPTH or not names:
        op.require_static(
            _dims(_operands(scope, op, op.node.inputs)), "argument of a recursive call"
        )
        return scope.keep(op)
    return _loop(scope, op) if op.node.op in WHILE_OPS else _branches(scope, op)


def _operands(scope: Scope, op: PadContext, refs: Sequence[TensorRef]) -> list[Buffer | None]:
    return [
        scope.compacted(op, ref) if buffer and buffer.dtype not in _OPAQUE else None
        for ref, buffer in zip(refs, map(scope.buffer, refs), strict=True)
    ]


def _dims(buffers: Sequence[Buffer | None]) -> list[Dimension]:
    return [dim for buffer in buffers if buffer for dim in buffer.dims]


def _run_time_dims(buffers: Sequence[Buffer | None]) -> list[Dimension]:
    """Those whose sizes are passed beside the buffers, each once."""
    return list(dict.fromkeys(dim for dim in _dims(buffers) if dim.is_bounded))


def _follow(
    scope: Scope, node: Node, name: str, operands: Sequence[Buffer | None], knowns: Sequence[Known]
) -> Body:
    """Walks a function. Its sizes become arguments after its own."""
    inner = scope.inner(node, name)
    body, arguments = Body(name, inner), inner.graph.arguments
    refs = node.inputs[callees(node)[0].offset :]
    if len(arguments) != len(refs):
        fault = f"it gives {len(refs)} arguments to '{name}', which takes {len(arguments)}"
        raise scope.context(node).error(fault)
    passed = {dim: at for at, dim in enumerate(_run_time_dims(operands), len(arguments))}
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
    return _counted(size, extent, f"axis {source.position} of '{source.tensor.short}'")


def _counted(size: TensorRef, extent: Size, origin: str) -> Dimension:
    return Dimension(
        sizes.varying(Source("element", size, 0, ()), Interval(0, extent), origin), extent
    )


def _branches(scope: Scope, op: PadContext) -> tuple[Buffer | None, ...]:
    """A conditional, or a call, which has one branch."""
    node, offset = op.node, callees(op.node)[0].offset
    op.require_static(_dims(_operands(scope, op, node.inputs[:offset])), "selector")
    operands = _operands(scope, op, node.inputs[offset:])
    knowns = list(map(scope.known, node.inputs[offset:]))
    bodies = [_follow(scope, node, name, operands, knowns) for name, _ in callees(node)]
    call = scope.calls[node.name] = Call(node, bodies)
    call.taint = call.taint.union(*(b.scope.taint(*b.scope.graph.outputs) for b in bodies))
    _require_alike(op, bodies)
    shared: dict[Place, Dimension] = {}
    returned: dict[Place, int] = {}
    for port in range(len(bodies[0].scope.graph.outputs)):
        results = [result for body in bodies if (result := body.result(port))]
        if len(results) < len(bodies):
            op.require_static(_dims(results), "result whose rank another branch leaves unknown")
            continue
        for axis, dims in enumerate(zip(*(result.dims for result in results), strict=True)):
            outer = {body.as_outside(dim) for body, dim in zip(bodies, dims, strict=True)}
            extents = {dim.extent for dim in dims}
            numbers = [extent for extent in extents if isinstance(extent, int)]
            if len(outer) == 1 and (only := outer.pop()):
                shared[port, axis] = only
            elif len(numbers) < len(extents):
                op.require_static(dims, "result whose extent is not known beforehand")
            else:
                returned[port, axis] = max(numbers)
                call.bounds |= {(port, axis): max(numbers)} if len(numbers) > 1 else {}
    if not (returned or _run_time_dims(operands) or any(b.scope.is_changed for b in bodies)):
        return scope.keep(op)
    functions = [_rewritten(scope, op, body, returned, list(returned)) for body in bodies]
    new = _new_node(scope, op, functions, operands)
    count = len(bodies[0].scope.graph.outputs)
    for at, (place, extent) in enumerate(returned.items(), count):
        shared[place] = _counted(new[at], extent, f"the branches of '{node.name}'")
    return _settle(scope, op, new[:count], bodies, shared)


def _require_alike(op: PadContext, bodies: Sequence[Body]) -> None:
    first, *others = bodies
    for other in others:
        a, b = first.scope.graph, other.scope.graph
        names = f"'{first.function}' and '{other.function}'"
        if len(a.outputs) != len(b.outputs):
            raise op.error(f"{names} return {len(a.outputs)} and {len(b.outputs)} outputs")
        for port, refs in enumerate(zip(a.outputs, b.outputs, strict=True)):
            x, y = first.result(port), other.result(port)
            dtypes = dtype_of(a, refs[0]), dtype_of(b, refs[1])
            if dtypes[0] != dtypes[1]:
                raise op.error(f"output {port} is {dtypes[0]} and {dtypes[1]} in {names}")
            if x and y and x.rank != y.rank:
                fault = (
                    f"output {port} is {x.type} in '{first.function}' but {y.type} in "
                    f"'{other.function}'. "
                    f"Sizes may differ, but rank {x.rank} against {y.rank} cannot be compiled. "
                    "Reshape one branch's result"
                )
                raise BranchRankError(op.describe(fault), [op.node.name])


def _loop(scope: Scope, op: PadContext) -> tuple[Buffer | None, ...]:
    """A size that the body changes becomes a loop variable. Its bound must hold still."""
    node = op.node
    (cond_name, _), (body_name, _) = callees(node)
    starts = _operands(scope, op, node.inputs)
    scope.shapes.add(node.replace(inputs=tuple(map(scope.held, node.inputs))))
    settled = scope.shapes.call(node.name, body_name)
    knowns = [settled[argument.output()] for argument in scope.graph.body(body_name).arguments]
    carried: dict[Place, int] = {}
    while True:
        operands = [x and _with_own_sizes(x, at, carried) for at, x in enumerate(starts)]
        body = _follow(scope, node, body_name, operands, knowns)
        changing = _changing(op, body, operands, carried)
        if not changing:
            break
        carried |= changing
    bodies = [_follow(scope, node, cond_name, operands, knowns), body]
    scope.calls[node.name] = Call(node, bodies, RUN_TIME)
    passed = _run_time_dims(operands)
    if not (passed or any(item.scope.is_changed for item in bodies)):
        return scope.keep(op)
    places = {
        dim: (at, axis) for at, x in enumerate(operands) if x for axis, dim in enumerate(x.dims)
    }
    order = [places[dim] for dim in passed]
    functions = [
        _rewritten(scope, op, bodies[0], {}, []),
        _rewritten(scope, op, body, carried, order),
    ]
    fitted = [x and _extended(op, x, at, carried) for at, x in enumerate(starts)]
    first_sizes = [x.dims[axis].size for at, axis in order if (x := starts[at])]
    new = _new_node(scope, op, functions, fitted, first_sizes)
    dims = {
        (at, axis): dim for at, x in enumerate(operands) if x for axis, dim in enumerate(x.dims)
    }
    for size, place in zip(new[len(starts) :], order, strict=True):
        if place in carried:
            dims[place] = _counted(size, carried[place], f"a variable of the loop '{node.name}'")
    return _settle(scope, op, new[: len(starts)], [body], dims, knowns)


def _with_own_sizes(x: Buffer, at: int, carried: Mapping[Place, int]) -> Buffer:
    """A loop variable whose changing sizes are unlike any other."""

    def own(axis: int) -> Dimension:
        return _counted(TensorRef(f"variable {at}", axis), carried[at, axis], "")

    return x.held_in(x.ref, (own(a) if (at, a) in carried else d for a, d in enumerate(x.dims)))


def _changing(
    op: PadContext, body: Body, operands: Sequence[Buffer | None], carried: Mapping[Place, int]
) -> dict[Place, int]:
    """The axes, other than those already carried, whose run-time size the body changes."""
    changing = {}
    for at, operand in enumerate(operands):
        result = body.result(at)
        if operand is None or result is None or result.rank != operand.rank:
            op.require_static(_dims([operand, result]), "loop variable whose rank is not fixed")
            continue
        for axis, (before, after) in enumerate(zip(operand.dims, result.dims, strict=True)):
            if body.as_outside(after) == before or not (before.is_bounded or after.is_bounded):
                continue
            if not (isinstance(before.extent, int) and isinstance(after.extent, int)):
                op.require_static([before, after], "loop variable whose size changes")
            elif (at, axis) not in carried:
                changing[at, axis] = max(before.extent, after.extent)
            elif after.extent > before.extent:
                raise op.unsupported(
                    f"the bound of its variable {at} grows from {operand.type} to {result.type} "
                    "in an iteration. Slice it to a fixed bound in the body"
                )
    return changing


def _extended(op: PadContext, x: Buffer, at: int, extents: Mapping[Place, int]) -> Buffer:
    dims = [Dimension(d.size, extents.get((at, axis), d.extent)) for axis, d in enumerate(x.dims)]
    return x if dims == list(x.dims) else window(op, x, [0] * x.rank, dims)


def _rewritten(
    scope: Scope,
    op: PadContext,
    body: Body,
    extents: Mapping[Place, int],
    returned: Sequence[Place],
) -> str:
    """Adds the function to the library, with results of the given extents, and then their sizes."""
    inner = body.scope
    results: dict[int, Buffer] = {}
    outputs = []
    for port, ref in enumerate(inner.graph.outputs):
        if body.result(port):
            context = inner.context(inner.graph[ref.node])
            results[port] = _extended(context, inner.compacted(context, ref), port, extents)
        outputs.append(results[port].ref if port in results else inner.held(ref))
    outputs += [inner.emit.scalar(results[port].dims[axis].size) for port, axis in returned]
    if scope.bucketed and inner.emit.checks:
        check = next(iter(inner.emit.checks.values()))
        raise op.unsupported(f"XLA would drop the check of '{check.node}' inside '{body.function}'")
    function = scope.graph.function(body.function)
    name = scope.library.name_for(body.function)
    scope.functions |= inner.functions
    scope.functions[name] = function.replace(
        name=name,
        body=finished_body(inner, outputs).replace(functions={}),
        output_names=(*function.output_names, *(f"size_{at}_{axis}" for at, axis in returned)),
        output_dtypes=(*function.output_dtypes, *(DType.INT32 for _ in returned)),
        attrs={key: value for key, value in function.attrs.items() if key != "_input_shapes"},
    )
    body.rewritten = name
    return name


def _new_node(
    scope: Scope,
    op: PadContext,
    functions: Sequence[str],
    operands: Sequence[Buffer | None],
    first_sizes: Sequence[Size] | None = None,
) -> list[TensorRef]:
    """The node on buffers and sizes. Returns all its outputs."""
    node, offset = op.node, callees(op.node)[0].offset
    if first_sizes is None:
        first_sizes = [dim.size for dim in _run_time_dims(operands)]
    own = zip(operands, node.inputs[offset:], strict=True)
    arguments = [x.ref if x else scope.held(ref) for x, ref in own]
    arguments += map(op.emit.scalar, first_sizes)
    given = tuple(map(scope.build.dtype, arguments))
    returned = scope.functions[functions[-1]].output_dtypes
    refs = tuple(map(FunctionRef, functions))
    attrs: dict[str, Any] = {"Tin": given, "Tout": returned, "f": refs[0]}
    if node.op in WHILE_OPS:
        attrs = {"T": given, "cond": refs[0], "body": refs[1]}
    elif node.op in IF_OPS:
        attrs = {"Tin": given, "Tout": returned, "then_branch": refs[0], "else_branch": refs[1]}
    elif node.op in CASE_OPS:
        attrs = {"Tin": given, "Tout": returned, "branches": refs}
    stale = ("output_shapes", "_num_original_outputs", *STALE_ATTRS)
    new = node.with_attrs(attrs, stale).with_cluster(scope.build.cluster)
    inputs = (*map(scope.held, node.inputs[:offset]), *arguments)
    op.applied = scope.build.add(
        new.replace(name=op.emit.build.fresh_name("padded"), inputs=inputs)
    )
    op.notes.append("passes each run-time size beside its buffer")
    return scope.name_results(op, [op.applied.output(port) for port in range(len(returned))])


def _settle(
    scope: Scope,
    op: PadContext,
    refs: Sequence[TensorRef],
    bodies: Sequence[Body],
    dims: Mapping[Place, Dimension],
    knowns: Sequence[Known] | None = None,
) -> tuple[Buffer | None, ...]:
    """Records the node's outputs. An axis that is not in `dims` is read while compiling."""
    for port, ref in enumerate(refs):
        results = [body.result(port) for body in bodies]
        what: Buffer | Known
        if results[0] and None not in results:
            rank = (results[0].rank,)
            read = (sizes.fixed(Source("dimension", ref, axis, rank)) for axis in range(*rank))
            own = (dims.get((port, a), Dimension.static(size)) for a, size in enumerate(read))
            what = results[0].held_in(ref, own)
        else:
            inner = (body.scope.known(body.scope.graph.outputs[port]) for body in bodies)
            what = knowns[port] if knowns else functools.reduce(either, inner)
        scope.settle(op.node.output(port), ref, what)
    return tuple(scope.buffer(op.node.output(port)) for port in range(len(refs)))
