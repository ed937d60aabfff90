"""A While: the sizes that its body changes become loop variables."""

from collections.abc import Mapping, Sequence

from .....graph import TensorRef
from .....graph.functions import callees
from .....ops.padding import Buffer, Dimension, PadContext
from ..scope import Padder
from ..taints import RUN_TIME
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
from .replacing import extended, new_node, rewritten_function, settle_outputs

_GROWING = "list in a loop whose variables change their sizes"


def rewrite_loop(scope: Padder, op: PadContext) -> tuple[Buffer | None, ...]:
    """A size that the body changes becomes a loop variable. Its bound must hold still."""
    node = op.node
    (cond_name, _), (body_name, _) = callees(node)
    starts = operands_of(scope, op, node.inputs)
    scope.shapes.add(node.replace(inputs=tuple(map(scope.held, node.inputs))))
    settled = scope.shapes.call(node.name, body_name)
    knowns = [settled[argument.output()] for argument in scope.graph.body(body_name).arguments]
    carried: dict[SlotAxis, int] = {}
    lists, integers = lists_among(scope, node.inputs), rulers(scope, op, starts)
    while True:
        operands = [x and _with_own_sizes(x, at, carried) for at, x in enumerate(starts)]
        extra = [*integers, *list_rulers(op, lists, operands)]
        arguments = [*operands, *extra]
        body = follow(scope, node, body_name, arguments, knowns, lists)
        changing = _changing(op, body, operands, carried)
        written = joined(op, lists, returned_lists(op, body.scope, body.outside))
        if not changing and written == lists:
            break
        if changing and written:
            op.require_static([d for dims in written.values() for d in dims], _GROWING)
        carried, lists = carried | changing, written
    bodies = [follow(scope, node, cond_name, arguments, knowns, lists), body]
    scope.calls[node.name] = PaddedCall(node, bodies, RUN_TIME)
    passed = run_time_dims(arguments)
    if not (passed or any(item.scope.is_changed for item in bodies)):
        return scope.keep(op)
    if scope.bucketed and (check := next(bodies[0].checks(), None)):
        raise op.unsupported(f"XLA would drop the check of '{check.node}' in its condition")
    places = {
        dim: (at, axis) for at, x in enumerate(arguments) if x for axis, dim in enumerate(x.dims)
    }
    order = [places[dim] for dim in passed]
    functions = [
        rewritten_function(scope, bodies[0], {}, []),
        rewritten_function(scope, body, carried, order, body.arguments[len(starts) :]),
    ]
    fitted = [x and extended(op, x, at, carried) for at, x in enumerate(starts)]
    first_sizes = [x.dims[axis].size for at, axis in order if (x := [*starts, *extra][at])]
    new = new_node(scope, op, functions, [*fitted, *extra], first_sizes)
    dims = {
        (at, axis): dim for at, x in enumerate(operands) if x for axis, dim in enumerate(x.dims)
    }
    for size, place in zip(new[len(starts) + len(extra) :], order, strict=True):
        if place in carried:
            dims[place] = counted_by(size, carried[place], f"a variable of the loop '{node.name}'")
    return settle_outputs(scope, op, new[: len(starts)], [body], dims, lists, knowns)


def _with_own_sizes(x: Buffer, at: int, carried: Mapping[SlotAxis, int]) -> Buffer:
    """A loop variable whose changing sizes are unlike any other."""

    def own(axis: int) -> Dimension:
        return counted_by(TensorRef(f"variable {at}", axis), carried[at, axis], "")

    return x.held_in(x.ref, (own(a) if (at, a) in carried else d for a, d in enumerate(x.dims)))


def _changing(
    op: PadContext,
    body: PaddedBody,
    operands: Sequence[Buffer | None],
    carried: Mapping[SlotAxis, int],
) -> dict[SlotAxis, int]:
    """The axes, other than those already carried, whose run-time size the body changes."""
    changing = {}
    for at, operand in enumerate(operands):
        result = body.result(at)
        if operand is None or result is None or result.rank != operand.rank:
            op.require_static(dims_of([operand, result]), "loop variable whose rank is not fixed")
            continue
        for axis, (before, after) in enumerate(zip(operand.dims, result.dims, strict=True)):
            if body.as_outside(after) == before or not (before.is_bounded or after.is_bounded):
                continue
            if not (isinstance(before.extent, int) and isinstance(after.extent, int)):
                if op.bucketed and (at, axis) not in carried:
                    body.steady.add((at, axis))
                else:
                    op.require_static([before, after], "loop variable whose size changes")
            elif (at, axis) not in carried:
                changing[at, axis] = max(before.extent, after.extent)
            elif after.extent > before.extent:
                raise op.unsupported(
                    f"the bound of its variable {at} grows from {operand.type} to {result.type} "
                    "in an iteration. Slice it to a fixed bound in the body"
                )
    return changing
