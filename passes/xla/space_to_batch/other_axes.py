"""Ops that run on pieces as long as they act on other axes, and reductions over all pieces."""

import math
from collections.abc import Iterable, Mapping, Sequence
from typing import Any

from ....graph import DType, Node, TensorRef
from ....graph.facts import BATCH_MATMUL_OPS
from ....ops import NodeContext
from ....ops.array.strided import Index, expand_masks
from ....ops.math.linalg import einsum_labels
from ....ops.math.reductions import identity
from ...base import Declined
from .cutter import Cutter
from .split import FEATURE, Split, SplitResult

REDUCTION_OPS = frozenset({"Sum", "Prod", "Max", "Min", "All", "Any", "Mean"})
PRODUCT_OPS = BATCH_MATMUL_OPS | {"Einsum"}


def reduction(cutter: Cutter) -> SplitResult:
    x = cutter.require(0)
    reduced = _axes(cutter, 1, x)
    if x.busy_axes <= reduced:
        return _reduce_all_pieces(cutter, math.prod(x.shape[axis] for axis in reduced))
    if x.busy_axes & reduced:
        gone, left = (x.axis_name(min(s)) for s in (x.busy_axes & reduced, x.busy_axes - reduced))
        raise Declined(f"it reduces the {gone} but not the {left}, and the pieces mix the two")
    keep = cutter.node.attr("keep_dims")
    return _as_it_is(cutter, [axis for axis in range(len(x.shape)) if keep or axis not in reduced])


def _reduce_all_pieces(cutter: Cutter, cells: int) -> SplitResult:
    op, x = cutter.node.op, cutter.take(0)
    fill = identity(op, cutter.dtype(x.ref).numpy).item()
    masked = cutter.mask(x, fill).ref
    result = _mean(cutter, masked, cells) if op == "Mean" else cutter.again({0: masked})
    reason = f"it reduces over all pieces, with {fill} for the junk, so it needs no join"
    return SplitResult(result, reason)


def _mean(cutter: Cutter, masked: TensorRef, cells: int) -> TensorRef:
    """Divides by the original count. The sum has a wider type, as inside `Mean` itself."""
    dtype = cutter.dtype(masked)
    wide = {"i": DType.INT64, "u": DType.UINT64}.get(dtype.numpy.kind, dtype)
    wide = DType.FLOAT if wide.numpy.itemsize < 4 else wide

    def cast(ref: TensorRef, target: DType) -> TensorRef:
        return ref if wide is dtype else cutter.op("Cast", ref, DstT=target)

    total = cutter.again({0: cast(masked, wide)}, op="Sum", T=wide)
    return cast(cutter.op("Div", total, cells), dtype)


def concatenation(cutter: Cutter) -> SplitResult:
    slots = range(len(cutter.node.inputs) - 1)
    x, *others = map(cutter.require, slots)
    _require_untouched(x, _axes(cutter, -1, x), "joins along")
    for other in others:
        if (other.batch, list(other.pieces.items())) != (x.batch, list(x.pieces.items())):
            shapes = f"{list(x.stacked_shape)} and {list(other.stacked_shape)}"
            raise Declined(f"its operands come in different pieces: {shapes}")
    return _as_it_is(cutter, inputs={slot: cutter.take(slot).ref for slot in slots[1:]})


def pad(cutter: Cutter) -> SplitResult:
    padded = (axis for axis, pair in enumerate(cutter.value(1).tolist()) if any(pair))
    _require_untouched(cutter.require(0), padded, "pads")
    return _as_it_is(cutter)


def reverse(cutter: Cutter) -> SplitResult:
    x = cutter.require(0)
    _require_untouched(x, _axes(cutter, 1, x), "reverses")
    return _as_it_is(cutter)


def slice_(cutter: Cutter) -> SplitResult:
    x, begin, shape = cutter.require(0), cutter.value(1), cutter.shape(cutter.node.output())
    _require_untouched(x, (a for a, n in enumerate(shape) if begin[a] or n != x.shape[a]), "slices")
    sizes = [-1 if axis in x.busy_axes else size for axis, size in enumerate(shape)]
    return _as_it_is(cutter, inputs={2: cutter.const(sizes, like=cutter.node.inputs[2])})


def strided_slice(cutter: Cutter) -> SplitResult:
    node, x = cutter.node, cutter.require(0)
    begin, end, strides = (cutter.value(slot).tolist() for slot in (1, 2, 3))
    entries = expand_masks(node, len(x.shape), len(begin))
    by_axis = [entry for entry in entries if entry.kind != "new"]

    def is_whole(entry: Index, size: int) -> bool:
        if (at := entry.position) is None:
            return True
        first, last = begin[at] if entry.has_begin else None, end[at] if entry.has_end else None
        is_range = entry.kind == "range" and strides[at] == 1
        return is_range and range(size)[first:last] == range(size)

    cut = (axis for axis, entry in enumerate(by_axis) if not is_whole(entry, x.shape[axis]))
    _require_untouched(x, cut, "slices")
    axes = iter(range(len(x.shape)))
    sources = [(entry, None if entry.kind == "new" else next(axes)) for entry in entries]
    # Its bounds count cells of the whole tensor, so the busy axes lose theirs.
    places = (by_axis[axis].position for axis in x.busy_axes)
    unbounded = sum(1 << place for place in places if place is not None)
    masks = {name: node.attr(name) | unbounded for name in ("begin_mask", "end_mask")}
    return _as_it_is(cutter, [axis for entry, axis in sources if entry.kind != "shrink"], **masks)


def transpose(cutter: Cutter) -> SplitResult:
    order = cutter.value(1).tolist()
    cutter.require(0)
    x = cutter.work.splits[cutter.node.inputs[0]]
    earlier = x.permutation or range(len(x.shape))
    x = x.replace(permutation=tuple(earlier[axis] for axis in order))
    if cutter.node.controls:
        x = x.replace(ref=cutter.op("Identity", x.ref, controls=cutter.node.controls))
    return SplitResult(x, f"its permutation {order} is left to the join, or to the next op")


def product(cutter: Cutter) -> SplitResult:
    node, x = cutter.node, cutter.require(0)
    if len(node.inputs) != 2:
        raise Declined("it is not a product of two operands")
    other = cutter.shape(node.inputs[1])
    (left, right), result = einsum_labels(_as_einsum(node), [len(x.shape), len(other)])
    broadcasts = node.op in ("BatchMatMulV2", "BatchMatMulV3")
    shared = {label for label, size in zip(right, other, strict=True) if size > 1 or not broadcasts}
    for axis in sorted(x.busy_axes):
        if left[axis] in shared or left[axis] not in result or left.count(left[axis]) > 1:
            raise Declined(f"the {x.axis_name(axis)} axis is not a free axis of the product")
    feature = left[x.labels.index(FEATURE)] if FEATURE in x.labels else None
    if feature is None or feature not in right or feature not in result:
        raise Declined("the features are not a batch axis of the product, as in any dense layer")
    if not set(right).intersection(result).difference(left):
        raise Declined("its right operand has no free axis")
    return _as_it_is(cutter, [left.index(label) if label in left else None for label in result])


def _as_einsum(node: Node) -> NodeContext:
    if node.op == "Einsum":
        return NodeContext(node)
    left, right = "ki" if node.attr("adj_x") else "ik", "jk" if node.attr("adj_y") else "kj"
    return NodeContext(node.with_attrs({"equation": f"...{left},...{right}->...ij"}))


def _axes(cutter: Cutter, slot: int, x: Split) -> frozenset[int]:
    return frozenset(axis % len(x.shape) for axis in cutter.value(slot).ravel().tolist())


def _require_untouched(x: Split, axes: Iterable[int], verb: str) -> None:
    if touched := x.busy_axes.intersection(axes):
        raise Declined(f"it {verb} the {x.axis_name(min(touched))} axis")


def _as_it_is(
    cutter: Cutter,
    sources: Sequence[int | None] = (),
    inputs: Mapping[int, TensorRef] = {},
    **attrs: Any,
) -> SplitResult:
    """Runs the node on its first operand's pieces. `sources` are as for `Split.moved`."""
    shape = cutter.shape(cutter.node.output())
    x = cutter.take(0)
    result = x.moved(sources or range(len(shape)), shape)
    ref = cutter.again({0: x.ref, **inputs}, **attrs)
    return SplitResult(result.replace(ref=ref), "it leaves the batch and the split axes alone")
