"""Padding rules for the ops that write a window into a tensor, as a slice's gradient does."""

import functools
from collections.abc import Sequence
from typing import Any, NamedTuple

from ...graph import TensorRef
from ..padding import Buffer, Dimension, PadContext, pads
from ..padding.masks import along, conformed, positions, reinterpret, take, window
from ..sizes.polynomials import Size
from ..sizes.symbolic import at_most, clip
from .strided import SlicedAxis, expand_masks, is_plain_slice, result_dims, sliced_axes


class _Target(NamedTuple):
    dims: Sequence[Dimension]
    background: Any
    """A buffer of those dimensions, or a number."""


@pads("StridedSliceGrad", run_time=["shape", "begin", "end"])
def pad_strided_slice_grad(op: PadContext, shape: Buffer, *operands: Buffer) -> Buffer | None:
    dims = [op.dimension(size, "shape") for size in op.sizes(shape)]
    return _with_slice(op, _Target(dims, 0), *operands)


@pads("TensorStridedSliceUpdate", run_time=["begin", "end"])
def pad_strided_slice_update(op: PadContext, x: Buffer, *operands: Buffer) -> Buffer | None:
    return _with_slice(op, _Target(x.dims, x), *operands)


@pads("ResourceStridedSliceAssign", run_time=["begin", "end"])
def pad_strided_slice_assign(
    op: PadContext, handle: Buffer, *operands: Buffer
) -> list[Buffer] | None:
    dims, dtype = op.variable_dims(handle), op.attr("T")
    old = op.emit.op("ReadVariableOp", handle, dtype=dtype, controls=op.operands.controls(op.node))
    if (new := _with_slice(op, _Target(dims, old), *operands)) is None:
        return None
    op.applied = op.emit.node("AssignVariableOp", handle, new)
    return []


@pads("XlaDynamicUpdateSlice")
def pad_dynamic_update_slice(op: PadContext, x: Buffer, update: Buffer, start: Buffer) -> Buffer:
    firsts = _moved_inside(op, op.sizes(start), update.sizes, x.dims)
    if not update.is_bounded:
        return op.apply(x.dims, x, update, op.emit.vector(firsts))
    taken = [SlicedAxis(first, 1, dim) for first, dim in zip(firsts, update.dims, strict=True)]
    return _placed(op, _Target(x.dims, x), taken, update)


@pads("XlaDynamicSlice", run_time=["size_indices"])
def pad_dynamic_slice(op: PadContext, x: Buffer, start: Buffer, size: Buffer) -> Buffer:
    dims = [op.dimension(length, "size_indices") for length in op.sizes(size)]
    firsts = _moved_inside(op, op.sizes(start), [dim.size for dim in dims], x.dims)
    return window(op, x, firsts, dims)


def _moved_inside(
    op: PadContext, starts: Sequence[Size], sizes: Sequence[Size], dims: Sequence[Dimension]
) -> list[Size]:
    """Where XLA puts a window: among the real cells, if it would stick out."""
    firsts = []
    for start, size, dim in zip(starts, sizes, dims, strict=True):
        op.require([at_most(size, dim.size)], "a window of {} does not fit in {}", size, dim.size)
        firsts.append(clip(clip(start, 0, dim.size - size), 0, dim.extent))
    return firsts


def _with_slice(
    op: PadContext, target: _Target, begin: Buffer, end: Buffer, strides: Buffer, value: Buffer
) -> Buffer | None:
    entries = expand_masks(op.node, len(target.dims), len(op.ints(strides)))
    if is_plain_slice(op, entries, (*target.dims, *value.dims)):
        return None
    taken = sliced_axes(op, entries, target.dims, begin, end, strides)
    value = conformed(op, value, result_dims(entries, taken))
    value = reinterpret(op, value, [part.dim for part in taken])
    return _placed(op, target, taken, value)


def _placed(op: PadContext, target: _Target, taken: Sequence[SlicedAxis], value: Buffer) -> Buffer:
    """The background, with the value's real cells in their places."""
    emit, starts, covered = op.emit, [], list[TensorRef]()
    for axis, ((first, step, own), dim) in enumerate(zip(taken, target.dims, strict=True)):
        starts.append(-clip(first, 0, dim.extent) if step == 1 else 0)
        if (first, step, own) == (0, 1, dim):
            continue
        index = emit.op("Sub", positions(op, dim.extent), emit.scalar(first))
        flags = []
        if step != 1:
            flags.append(emit.op("Equal", emit.op("FloorMod", index, step), 0))
            index = emit.op("FloorDiv", index, step)
            value = take(op, value, axis, index, dim)
        flags += [emit.op("GreaterEqual", index, 0), emit.op("Less", index, emit.scalar(own.size))]
        covered += (along(op, flag, axis, value.rank) for flag in flags)
    moved = window(op, value, starts, target.dims)
    if not covered:
        return moved
    inside = functools.reduce(functools.partial(emit.op, "LogicalAnd"), covered)
    return moved.held_in(emit.op("SelectV2", inside, moved, target.background))
