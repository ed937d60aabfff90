"""A conditional or a call: an axis on which the branches differ becomes a bounded one."""

import functools
from collections.abc import Sequence

from .....graph.errors import BranchRankError
from .....graph.functions import callees
from .....graph.ports import dtype_of
from .....ops.padding import Buffer, Dimension, PadContext
from .....ops.sizes.polynomials import Size
from .....ops.sizes.symbolic import maximum
from ..scope import Padder
from .bodies import (
    PaddedBody,
    PaddedCall,
    SlotAxis,
    counted_by,
    dims_of,
    follow,
    operands_of,
    rulers,
    run_time_dims,
)
from .lists import joined, list_rulers, lists_among, returned_lists
from .replacing import new_node, rewritten_function, settle_outputs


def rewrite_branches(scope: Padder, op: PadContext) -> tuple[Buffer | None, ...]:
    """A conditional, or a call, which has one branch."""
    node, offset = op.node, callees(op.node)[0].offset
    op.require_static(dims_of(operands_of(scope, op, node.inputs[:offset])), "selector")
    operands = operands_of(scope, op, node.inputs[offset:])
    operands += rulers(scope, op, operands)
    lists = lists_among(scope, node.inputs[offset:])
    operands += list_rulers(op, lists, operands)
    knowns = list(map(scope.known, node.inputs[offset:]))
    bodies = [follow(scope, node, name, operands, knowns, lists) for name, _ in callees(node)]
    call = scope.calls[node.name] = PaddedCall(node, bodies)
    call.taint = call.taint.union(*(b.scope.taint(*b.scope.graph.outputs) for b in bodies))
    _require_alike(op, bodies)
    shared: dict[SlotAxis, Dimension] = {}
    returned: dict[SlotAxis, Size] = {}
    inner: list[dict[SlotAxis, Size]] = [{} for _ in bodies]
    for port in range(len(bodies[0].scope.graph.outputs)):
        results = [result for body in bodies if (result := body.result(port))]
        if len(results) < len(bodies):
            op.require_static(dims_of(results), "result whose rank another branch leaves unknown")
            continue
        for axis, dims in enumerate(zip(*(result.dims for result in results), strict=True)):
            outer = {body.as_outside(dim) for body, dim in zip(bodies, dims, strict=True)}
            if len(outer) == 1 and (only := outer.pop()):
                shared[port, axis] = only
            elif (extent := _largest(bodies, dims, operands)) is None:
                op.require_static(dims, "result whose extent is not known beforehand")
            elif isinstance(extent, int) or any(dim.is_bounded for dim in dims):
                returned[port, axis] = extent
                for body, extents in zip(bodies, inner, strict=True):
                    extents[port, axis] = _largest(bodies, dims, body.arguments) or 0
                if isinstance(extent, int) and len({dim.extent for dim in dims}) > 1:
                    call.bounds[port, axis] = extent
    if not (returned or run_time_dims(operands) or any(b.scope.is_changed for b in bodies)):
        return scope.keep(op)
    functions = [
        rewritten_function(scope, body, extents, list(returned))
        for body, extents in zip(bodies, inner, strict=True)
    ]
    new = new_node(scope, op, functions, operands)
    count = len(bodies[0].scope.graph.outputs)
    for at, (place, extent) in enumerate(returned.items(), count):
        shared[place] = counted_by(new[at], extent, f"the branches of '{node.name}'")
    each = (returned_lists(op, body.scope, body.outside) for body in bodies)
    lists = functools.reduce(functools.partial(joined, op), each)
    return settle_outputs(scope, op, new[:count], bodies, shared, lists)


def _largest(
    bodies: Sequence[PaddedBody], dims: Sequence[Dimension], arguments: Sequence[Buffer | None]
) -> Size | None:
    """The extent that holds each branch's result, in terms of the given arguments."""
    extents = [b.translated(dim.extent, arguments) for b, dim in zip(bodies, dims, strict=True)]
    known = [extent for extent in extents if extent is not None]
    return functools.reduce(maximum, known) if known == extents else None


def _require_alike(op: PadContext, bodies: Sequence[PaddedBody]) -> None:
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
