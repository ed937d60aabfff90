"""The kernels that make, read or limit run-time sizes."""

import math

import numpy as np

from ...graph import DType, Node
from ...graph.ports import output_ports
from ...ops import NodeContext, Trait, ops_with
from ...ops.array.strided import expand_masks
from ...ops.core.broadcasting import BROADCASTING
from ...ops.core.dims import normalize_axis
from ...ops.core.windows import window_of
from .kernels import KEEP_SIZE_STATIC, by_shape_rule, misfit, models, only_result, unimplemented
from .records import Refused
from .tensors import Elements, XlaTensor

_STATIC_ONLY = (
    *("RFFT", "RFFT2D", "RFFT3D", "ResizeBilinear", "ResizeNearestNeighbor"),
    *("Cholesky", "MatrixInverse", "MatrixSolve", "MatrixTriangularSolve"),
)


def _ints(x: XlaTensor) -> list[int]:
    assert x.upper is not None
    return list(x.upper.ravel().tolist())


def _sizes(dtype: DType, x: XlaTensor) -> XlaTensor:
    high = np.array(x.shape, dtype.numpy)
    varies = np.array([axis in x.bounded for axis in range(len(x.shape))], bool)
    return XlaTensor.of(dtype, Elements(high * ~varies, high, varies, varies & False))


@models(*ops_with(Trait.FORWARDS))
def forward(op: NodeContext, operands: XlaTensor | list[XlaTensor]) -> list[XlaTensor]:
    return operands if isinstance(operands, list) else [operands]


@models("Shape")
def shape(op: NodeContext, x: XlaTensor) -> XlaTensor:
    return _sizes(op.output_dtype(), x)


@models("ShapeN")
def shapes(op: NodeContext, xs: list[XlaTensor]) -> list[XlaTensor]:
    return [shape(op, x) for x in xs]


@models("Size", "Rank")
def count(op: NodeContext, x: XlaTensor) -> XlaTensor:
    high = np.array(x.size if op.node.op == "Size" else len(x.shape), op.output_dtype().numpy)
    varies = np.array(op.node.op == "Size" and bool(x.bounded))
    return XlaTensor.of(op.output_dtype(), Elements(high * ~varies, high, varies, varies & False))


@models("ZerosLike", "OnesLike")
def filled_like(op: NodeContext, x: XlaTensor) -> XlaTensor:
    if isinstance(x, XlaTensor) and x.dtype and not x.bounded:
        value = np.broadcast_to(np.array(op.node.op == "OnesLike", x.dtype.numpy), x.shape)
        return XlaTensor.of(x.dtype, Elements.constant(value))
    return x.at_run_time()


@models("XlaSetBound")
def set_bound(op: NodeContext, size: XlaTensor, bound: XlaTensor) -> XlaTensor:
    high = np.array(_ints(bound)[0], np.int32)
    return XlaTensor.of(size.dtype, Elements(high * 0, high, np.array(True), np.array(False)))


@models("XlaSetDynamicDimensionSize", "XlaRemoveDynamicDimensionSize")
def set_size(op: NodeContext, x: XlaTensor, axis: XlaTensor, *size: XlaTensor) -> XlaTensor:
    along = normalize_axis(op, _ints(axis)[0], len(x.shape))
    others = {axis: origin for axis, origin in x.bounded.items() if axis != along}
    return XlaTensor(x.dtype, x.shape, others | ({along: op.node.name} if size else {}))


@models("Where")
def where(op: NodeContext, x: XlaTensor) -> XlaTensor:
    if x.value is not None and not x.from_signature:
        return only_result(op, x)
    return XlaTensor(DType.INT64, (x.size, len(x.shape)), {0: op.node.name})


@models("Unique", "UniqueV2")
def unique(op: NodeContext, x: XlaTensor, *axis: XlaTensor) -> list[XlaTensor]:
    along = normalize_axis(op, (_ints(axis[0]) or [0])[0] if axis else 0, len(x.shape))
    index = XlaTensor(op.output_dtype(1), (x.shape[along],))
    return [XlaTensor(x.dtype, x.shape, {along: op.node.name}), index]


@models("DynamicPartition")
def partition(op: NodeContext, x: XlaTensor, ids: XlaTensor) -> list[XlaTensor]:
    if ids.value is not None:
        return by_shape_rule(op.node, [x, ids])
    part = XlaTensor(x.dtype, (ids.size, *x.shape[len(ids.shape) :]), {0: op.node.name})
    return [part] * op.attr("num_partitions")


@models("NonMaxSuppressionV3")
def suppress(op: NodeContext, *operands: XlaTensor) -> XlaTensor:
    return XlaTensor(DType.INT32, (_ints(operands[2])[0],), {0: op.node.name})


def _rebound(extent: int, size: XlaTensor, at: int) -> int:
    known = size.elements
    if known is None or known.unbounded.flat[at]:
        return extent
    return max(min(extent, int(known.high.flat[at])), 0)


@models("Slice")
def slice_(op: NodeContext, x: XlaTensor, begin: XlaTensor, size: XlaTensor) -> XlaTensor:
    if not (begin.varies or size.varies):
        return only_result(op, x, begin, size)
    if not size.varies and -1 not in _ints(size):
        return only_result(op, x, XlaTensor(begin.dtype, begin.shape), size)
    extents, bounded = [], dict[int, str]()
    for axis, (extent, varies) in enumerate(zip(x.shape, size.varying, strict=True)):
        is_rest = not size.varies and _ints(size)[axis] == -1
        extents.append(extent if is_rest else _rebound(extent, size, axis))
        bounded |= {axis: op.node.name} if varies or is_rest else {}
    return _window(x, extents, bounded)


def _window(x: XlaTensor, extents: list[int], bounded: dict[int, str]) -> XlaTensor:
    """Value inference takes any window of a constant for a constant."""
    elements = None if x.value is None else Elements.constant(np.resize(x.value, extents))
    return XlaTensor(x.dtype, tuple(extents), bounded, elements, x.varies, x.from_signature)


@models("StridedSlice")
def strided_slice(
    op: NodeContext, x: XlaTensor, begin: XlaTensor, end: XlaTensor, strides: XlaTensor
) -> XlaTensor:
    """With a run-time end, an axis is bounded by its whole length, however short the window."""
    steps = _ints(strides)
    entries = expand_masks(op.node, len(x.shape), len(steps))
    axes = iter(range(len(x.shape)))
    kept = [(e, None if e.kind == "new" else next(axes)) for e in entries]
    kept = [(entry, axis) for entry, axis in kept if entry.kind != "shrink"]
    if not (begin.varies or end.varies):
        strided = (axis for e, axis in kept if e.position is not None and steps[e.position] != 1)
        if any(axis in x.bounded for axis in strided):
            raise unimplemented(x, "take a stride other than 1 along a bounded axis")
        for entry, extent in zip((e for e in entries if e.kind != "new"), x.shape, strict=True):
            index = _ints(begin)[entry.position or 0] if entry.kind == "shrink" else None
            if index is not None and not -extent <= index < extent:
                raise misfit(f"index {index} is out of range for a size of {extent}", [x])
        return only_result(op, x, begin, end, strides)
    if steps[0] != 1:
        fault = "XLA needs a stride of 1 where the begin or the end is known only at run time"
        raise Refused("bounded-size", fault, KEEP_SIZE_STATIC)
    extents, bounded = [], {}
    for place, (entry, axis) in enumerate(kept):
        extents.append(1 if axis is None else x.shape[axis])
        at = entry.position
        if axis is not None and at is not None and (begin.varying[at] or end.varying[at]):
            bounded[place] = op.node.name
        elif axis is not None and axis in x.bounded:
            bounded[place] = x.bounded[axis]
    return _window(x, extents, bounded)


@models("StridedSliceGrad")
def strided_gradient(op: NodeContext, shape: XlaTensor, *operands: XlaTensor) -> XlaTensor:
    begin, end, _, gradient = operands
    if not (begin.varies or end.varies):
        only_result(op, shape.at_its_bounds(), *operands)
    return XlaTensor(gradient.dtype, tuple(_ints(shape)), _varying_axes(op, shape))


def _varying_axes(op: NodeContext, sizes: XlaTensor) -> dict[int, str]:
    return {axis: op.node.name for axis, varies in enumerate(sizes.varying) if varies}


@models("TopKV2")
def top_k(op: NodeContext, x: XlaTensor, k: XlaTensor) -> list[XlaTensor]:
    if k.upper is not None:
        return by_shape_rule(op.node, [x, k])
    bounded = {**x.bounded, len(x.shape) - 1: op.node.name}
    return [XlaTensor(port.dtype, x.shape, bounded) for port in output_ports(op.node)]


@models("Reshape")
def reshape(op: NodeContext, x: XlaTensor, shape: XlaTensor) -> XlaTensor:
    if not x.bounded:
        return only_result(op, x, shape.at_its_bounds())
    sizes = _ints(shape)
    if -1 in sizes and len(x.shape) == 1 and (rest := -math.prod(sizes)) > 0:
        x = x.replace(extents=(-(-x.size // rest) * rest,))
    return only_result(op, x, shape)


@models(*_STATIC_ONLY)
def static_only(op: NodeContext, x: XlaTensor, *others: XlaTensor) -> XlaTensor:
    if 0 in x.bounded or (x.bounded and not op.node.op.startswith("Resize")):
        raise unimplemented(x, f"compile {op.node.op} on a bounded size")
    return only_result(op, x, *others)


@models("Pad", "PadV2")
def pad(op: NodeContext, x: XlaTensor, paddings: XlaTensor, *fill: XlaTensor) -> XlaTensor:
    flags = paddings.varying
    if any(flags[::2]):
        fault = "XLA needs the padding before each axis as a compile-time constant"
        raise Refused("not-constant", fault, "Pad by the fixed total, then tf.roll the data.")
    result = only_result(op, x, paddings.at_its_bounds(), *fill)
    more = {axis: op.node.name for axis, varies in enumerate(flags[1::2]) if varies}
    return result.replace(bounded={**result.bounded, **more})


@models("BroadcastGradientArgs", "ConcatOffset")
def at_bounds(op: NodeContext, *grouped: XlaTensor | list[XlaTensor]) -> list[XlaTensor]:
    """Their results are constants, as if every size were at its bound."""
    operands = (x for item in grouped for x in (item if isinstance(item, list) else [item]))
    return by_shape_rule(op.node, [x.at_its_bounds() for x in operands])


@models("Split", "SplitV")
def split(op: NodeContext, *operands: XlaTensor) -> list[XlaTensor]:
    x, axis = operands[::-1] if op.node.op == "Split" else operands[::2]
    if normalize_axis(op, _ints(axis)[0], len(x.shape)) in x.bounded:
        raise unimplemented(x, "split a bounded axis")
    return by_shape_rule(op.node, operands)


@models(*BROADCASTING)
def elementwise(op: NodeContext, *operands: XlaTensor) -> XlaTensor:
    """Where one axis of two operands has different bounds, the larger is cut to the smaller."""
    if len(operands) == 2 and len(operands[0].shape) == len(operands[1].shape):
        a, b = operands
        operands = _cut_to(a, b), _cut_to(b, a)
    return only_result(op, *operands)


def _cut_to(x: XlaTensor, other: XlaTensor) -> XlaTensor:
    pairs = enumerate(zip(x.shape, other.shape, strict=True))
    extents = tuple(min(n, m) if axis in x.bounded and m != 1 else n for axis, (n, m) in pairs)
    return x if extents == x.shape else x.replace(extents=extents)


def require_static_window(node: Node, x: XlaTensor) -> None:
    """Inside a branch or a loop, XLA ends the process on such a convolution."""
    window = window_of(node)
    if window.padding == "SAME" and not x.bounded.keys().isdisjoint(window.space_axes):
        raise unimplemented(x, "pad a bounded axis for a convolution in a branch or a loop")
