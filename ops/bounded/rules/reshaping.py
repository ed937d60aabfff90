"""Ops that change a tensor's axes."""

from collections.abc import Sequence

from ...dims import normalize_axis
from ..buffers import ONE, Buffer, inserted
from ..cells import fit, stretch
from ..context import PadContext, pads
from ..layout import rearrange
from ..polynomials import Size, product
from ..sizes import at_most, equal, floor_div, less, maximum, select


@pads("Reshape", run_time=["shape"], interleaved=True)
def pad_reshape(op: PadContext, x: Buffer, shape: Buffer) -> Buffer:
    wanted = op.sizes(shape)
    op.require((at_most(-1, size) for size in wanted), "a size below -1 is not allowed")
    given = [select(less(size, 0), 1, size) for size in wanted]
    sizes = [
        select(less(size, 0), _left_over(x, given[:at] + given[at + 1 :]), size)
        for at, size in enumerate(wanted)
    ]
    own = {dim.size: dim for whole in x.dims for dim in whole.parts or (whole,)}
    dims = [own.get(size) or op.dimension(size, "shape") for size in sizes]
    have, need = product(x.sizes), product(sizes)
    op.require([equal(have, need)], "it cannot reshape {} elements into {}", have, need)
    return rearrange(op, x, dims, interleave=True)


def _left_over(x: Buffer, others: Sequence[Size]) -> Size:
    """What -1 stands for. As in TensorFlow, axes of size 0 cancel too."""
    have = [part.size for dim in x.dims for part in dim.parts or (dim,)]
    divisors = []
    for size in others:
        if size in have:
            have.remove(size)
        else:
            divisors.append(size)
    return floor_div(product(have), product(maximum(size, 0) for size in divisors))


@pads("ExpandDims")
def pad_expand_dims(op: PadContext, x: Buffer, axis: Buffer) -> Buffer:
    return op.apply(inserted(x.dims, op.axis(axis, x.rank + 1), ONE), x, axis)


@pads("Squeeze")
def pad_squeeze(op: PadContext, x: Buffer) -> Buffer:
    axes = [normalize_axis(op, axis, x.rank) for axis in op.attr("squeeze_dims")]
    if not axes:
        if any(not isinstance(equal(size, 1), int) for size in x.sizes):
            fault = "its rank would depend on a run-time size. Name the axes to squeeze"
            raise op.unsupported(fault)
        axes = [axis for axis, size in enumerate(x.sizes) if size == 1]
    for axis in axes:
        size = x.dims[axis].size
        op.require([equal(size, 1)], f"it cannot squeeze axis {axis}, whose size is {{}}", size)
    x = fit(op, x, [ONE if axis in axes else dim for axis, dim in enumerate(x.dims)])
    kept = [dim for axis, dim in enumerate(x.dims) if axis not in axes]
    return op.apply(kept, x, squeeze_dims=tuple(axes)) if axes else x


@pads("Transpose", "ConjugateTranspose")
def pad_transpose(op: PadContext, x: Buffer, perm: Buffer) -> Buffer:
    return op.apply([x.dims[axis] for axis in op.axes(perm, x.rank)], x, perm)


@pads("BroadcastTo", run_time=["shape"])
def pad_broadcast_to(op: PadContext, x: Buffer, shape: Buffer) -> Buffer:
    dims = [op.dimension(size, "shape") for size in op.sizes(shape)]
    for axis, (own, dim) in enumerate(zip(x.sizes, dims[len(dims) - x.rank :], strict=True)):
        fits = maximum(equal(own, 1), equal(own, dim.size))
        op.require([fits], "it cannot broadcast a size of {} to {}", own, dim.size)
        x = stretch(op, x, axis, dim)
    return op.apply(dims, x, op.emit.vector([dim.extent for dim in dims]))
