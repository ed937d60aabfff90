"""Makes the functions and the node that pass sizes beside their buffers."""

import functools
import itertools
from collections.abc import Mapping, Sequence
from typing import Any

from .....analysis.shapes.knowledge import join
from .....graph import DType, FunctionRef, TensorRef
from .....graph.facts import CASE_OPS, IF_OPS, WHILE_OPS
from .....graph.functions import callees
from .....ops import AbstractValue
from .....ops.padding import Buffer, Dimension, PadContext
from .....ops.padding.context import STALE_ATTRS
from .....ops.padding.masks import fit_axis, window
from .....ops.sizes import symbolic
from .....ops.sizes.polynomials import Size, SizeSource
from ..finishing import finished_body
from ..scope import Padder
from .bodies import PaddedBody, SlotAxis, run_time_dims
from .lists import ListDims


def extended(op: PadContext, x: Buffer, at: int, extents: Mapping[SlotAxis, Size]) -> Buffer:
    dims = [Dimension(d.size, extents.get((at, axis), d.extent)) for axis, d in enumerate(x.dims)]
    return x if dims == list(x.dims) else window(op, x, [0] * x.rank, dims)


def _steadied(op: PadContext, body: PaddedBody, port: int) -> Buffer:
    """A result, with the argument's own dimension on each axis that must not change."""
    graph = body.scope.graph
    x = body.scope.compacted(op, graph.outputs[port])
    for axis in (axis for at, axis in sorted(body.steady) if at == port):
        before = body.scope.compacted(op, graph.arguments[port].output()).dims[axis]
        ends = before.size, x.dims[axis].size
        op.require([symbolic.equal(*ends)], "a loop variable's size goes from {} to {}", *ends)
        x = fit_axis(op, x, axis, before)
    return x


def rewritten_function(
    scope: Padder,
    body: PaddedBody,
    extents: Mapping[SlotAxis, Size],
    returned: Sequence[SlotAxis],
    passed_on: Sequence[Buffer | None] = (),
) -> str:
    """Adds the function to the library, with results of the given extents, and then their sizes.

    Between the two, a loop's body returns the rulers that it has `passed_on`.
    """
    inner = body.scope
    results: dict[int, Buffer] = {}
    outputs = []
    for port, ref in enumerate(inner.graph.outputs):
        if body.result(port):
            context = inner.context(inner.graph[ref.node])
            results[port] = extended(context, _steadied(context, body, port), port, extents)
        outputs.append(results[port].ref if port in results else inner.held(ref))
    results |= {port: x for port, x in enumerate(passed_on, len(outputs)) if x}
    outputs += [x.ref for x in passed_on if x]
    outputs += [inner.emit.scalar(results[port].dims[axis].size) for port, axis in returned]
    function = scope.graph.function(body.function)
    added = [f"ruler_{at}" for at in range(len(passed_on))]
    added += (f"size_{at}_{axis}" for at, axis in returned)
    name = scope.library.name_for(body.function)
    scope.functions |= inner.functions
    scope.functions[name] = function.replace(
        name=name,
        body=finished_body(inner, outputs).replace(functions={}),
        output_names=(*function.output_names, *added),
        output_dtypes=(*function.output_dtypes, *(DType.INT32 for _ in added)),
        attrs={key: value for key, value in function.attrs.items() if key != "_input_shapes"},
    )
    body.scope.new_function = name
    return name


def new_node(
    scope: Padder,
    op: PadContext,
    functions: Sequence[str],
    operands: Sequence[Buffer | None],
    first_sizes: Sequence[Size] | None = None,
) -> list[TensorRef]:
    """The node on buffers and sizes. Returns all its outputs."""
    node, offset = op.node, callees(op.node)[0].offset
    if first_sizes is None:
        first_sizes = [dim.size for dim in run_time_dims(operands)]
    own = itertools.zip_longest(operands, node.inputs[offset:])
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


def settle_outputs(
    scope: Padder,
    op: PadContext,
    refs: Sequence[TensorRef],
    bodies: Sequence[PaddedBody],
    dims: Mapping[SlotAxis, Dimension],
    lists: ListDims,
    knowns: Sequence[AbstractValue] | None = None,
) -> tuple[Buffer | None, ...]:
    """Records the node's outputs. An axis that is not in `dims` is read while compiling."""
    for port, ref in enumerate(refs):
        results = [body.result(port) for body in bodies]
        what: Buffer | AbstractValue
        if results[0] and None not in results:
            rank = (results[0].rank,)
            read = (
                symbolic.fixed(SizeSource("dimension", ref, axis, rank)) for axis in range(*rank)
            )
            own = (dims.get((port, a), Dimension.static(size)) for a, size in enumerate(read))
            what = results[0].held_in(ref, own)
        else:
            inner = (body.scope.known(body.scope.graph.outputs[port]) for body in bodies)
            what = knowns[port] if knowns else functools.reduce(join, inner)
        scope.settle(op.node.output(port), ref, what)
        scope.bound_list(op.node.output(port), lists.get(port, ()))
    return tuple(scope.buffer(op.node.output(port)) for port in range(len(refs)))
