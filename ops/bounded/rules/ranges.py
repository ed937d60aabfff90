"""Ops that make a tensor of a given shape. It is built at the shape's upper bound."""

from ...dims import normalize_axis
from ..buffers import Buffer, Dimension, inserted
from ..cells import positions, with_all_sizes
from ..context import PadContext, pads
from ..sizes import at_most, ceil_div, maximum


@pads("Fill", run_time=["dims"])
@pads("Empty", "RandomUniform", "RandomUniformInt", "RandomStandardNormal", run_time=["shape"])
@pads("TruncatedNormal", run_time=["shape"])
def pad_fill(op: PadContext, shape: Buffer, *others: Buffer) -> Buffer:
    dims = [op.dimension(size, "shape") for size in op.sizes(shape)]
    extents = [dim.extent for dim in dims]
    whole = op.apply(map(Dimension.static, extents), op.emit.vector(extents), *others)
    return with_all_sizes(whole, [dim.size for dim in dims])


@pads(
    *(f"StatelessRandom{kind}{v}" for kind in ("Uniform", "Normal") for v in ("", "V2")),
    run_time=["shape"],
)
def pad_stateless_random(op: PadContext, shape: Buffer, *others: Buffer) -> Buffer:
    result = pad_fill(op, shape, *others)
    if op.bucketed:
        op.require_static(result.dims, "shape, which decides the numbers that a seed gives")
    return result


@pads("Range", run_time=["start", "limit"])
def pad_range(op: PadContext, start: Buffer, limit: Buffer, delta: Buffer) -> Buffer:
    emit = op.emit
    (first,), (last,), (step,) = op.sizes(start), op.sizes(limit), op.ints(delta)
    if step == 0:
        raise op.error("its delta cannot be 0")
    span = (last - first) * (1 if step > 0 else -1)
    op.require(
        [at_most(0, span)], f"it cannot go from {{}} to {{}} in steps of {step}", first, last
    )
    dim = op.dimension(ceil_div(maximum(span, 0), abs(step)), "limit")
    ref = emit.cast(positions(op, dim.extent), start.dtype)
    ref = ref if step == 1 else emit.op("Mul", ref, delta)
    return start.held_in(ref if first == 0 else emit.op("AddV2", ref, start), [dim])


@pads("OneHot", run_time=["depth"])
def pad_one_hot(op: PadContext, indices: Buffer, depth: Buffer, on: Buffer, off: Buffer) -> Buffer:
    dim = op.dimension(op.sizes(depth)[0], "depth")
    axis = normalize_axis(op, op.attr("axis"), indices.rank + 1)
    return op.apply(inserted(indices.dims, axis, dim), indices, op.emit.scalar(dim.extent), on, off)
