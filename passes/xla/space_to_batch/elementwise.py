"""Ops that treat every position alike, and so run on pieces as they are."""

from ....graph import Graph, TensorRef
from ....ops import NodeContext, Trait, ops_with
from ....ops.array.constants import IDENTITY_OPS
from ....ops.math.elementwise import bias_axis
from ....ops.nn.normalization import feature_axis
from ...base import Declined
from .cutter import Cutter
from .split import Split, SplitResult

ELEMENTWISE_OPS = {*ops_with(Trait.ELEMENTWISE), "Select", *IDENTITY_OPS} - {"AccumulateNV2"}
BIAS_OPS = ("BiasAdd", "BiasAddV1")

_CHECKED_OPS = frozenset(
    {"Div", "RealDiv", "FloorDiv", "TruncateDiv", "Mod", "FloorMod", "TruncateMod", "Pow"}
)
"""TensorFlow raises for an integer divisor of zero and for a negative integer exponent."""


def elementwise(cutter: Cutter) -> SplitResult:
    node, layout = cutter.node, _common_layout(cutter)
    shapes = {slot: _aligned_shape(cutter, slot, layout) for slot in range(len(node.inputs))}
    for slot, shape in shapes.items():
        ref = node.inputs[slot]
        is_usable = _is_split_like(cutter.find(slot), layout) or _is_broadcast(shape, layout)
        if not (is_usable or _is_constant(cutter.work.graph, ref)):
            raise Declined(
                f"its operand '{ref.short}' varies along a split axis, "
                "and is neither a constant nor split on the same axes"
            )
    inputs = {slot: _operand(cutter, slot, shape, layout) for slot, shape in shapes.items()}
    # The first Select does not broadcast, as the operands may now need.
    result = cutter.again(inputs, op="SelectV2" if node.op == "Select" else "")
    return SplitResult(layout.replace(ref=result), "it treats every position alike")


def per_feature(cutter: Cutter) -> SplitResult:
    """A bias or a batch normalisation, whose other operands have one entry a feature."""
    op, x = NodeContext(cutter.node), cutter.require(0)
    is_bias = cutter.node.op in BIAS_OPS
    if not is_bias and op.attr("is_training"):
        raise Declined("it is training, so its statistics would count the junk")
    axis = (bias_axis(op) if is_bias else feature_axis(op)) % len(x.shape)
    if axis in x.busy_axes:
        raise Declined(f"it takes the {x.axis_name(axis)} axis for its features")
    result = cutter.again({0: cutter.take(0).ref})
    return SplitResult(x.replace(ref=result, junk=None), "it treats every position alike")


def _common_layout(cutter: Cutter) -> Split:
    """The result's: that of the first split operand that is not broadcast, in the largest piece."""
    shape = cutter.shape(cutter.node.output())
    operands = filter(None, map(cutter.find, range(len(cutter.node.inputs))))
    spanning = [
        x
        for x in operands
        if len(x.shape) == len(shape) and all(x.shape[a] == shape[a] for a in x.busy_axes)
    ]
    if not spanning:
        raise Declined(f"it broadcasts a split operand to {list(shape)}")
    first = spanning[0]
    alike = [x for x in spanning if _is_split_like(x, first)]
    pieces = {axis: max(x.pieces[axis] for x in alike) for axis in first.pieces}
    return first.replace(shape=shape, pieces=pieces, junk=None)


def _aligned_shape(cutter: Cutter, slot: int, layout: Split) -> tuple[int, ...]:
    """An operand's shape in the result's rank. A vector condition of `Select` picks rows."""
    shape = cutter.shape(cutter.node.inputs[slot])
    ones = (1,) * (len(layout.shape) - len(shape))
    return (*shape, *ones) if cutter.node.op == "Select" else (*ones, *shape)


def _is_split_like(x: Split | None, layout: Split) -> bool:
    if x is None or len(x.shape) != len(layout.shape):
        return False
    same_axes = (x.batch, x.pieces.keys()) == (layout.batch, layout.pieces.keys())
    return same_axes and all(x.shape[axis] == layout.shape[axis] for axis in x.busy_axes)


def _is_broadcast(shape: tuple[int, ...], layout: Split) -> bool:
    """An operand of the result's own shape is not: ops such as `AddN` cannot broadcast it."""
    return shape != layout.shape and all(shape[axis] == 1 for axis in layout.pieces)


def _is_constant(graph: Graph, ref: TensorRef) -> bool:
    """A frozen variable is a `Const` behind an `Identity`."""
    while graph[ref.node].op in IDENTITY_OPS:
        ref = graph[ref.node].inputs[0]
    return graph.constant(ref) is not None


def _operand(cutter: Cutter, slot: int, shape: tuple[int, ...], layout: Split) -> TensorRef:
    ref = cutter.node.inputs[slot]
    if _is_split_like(cutter.find(slot), layout):
        x = cutter.recut(cutter.take(slot), layout.pieces)
    elif _is_broadcast(shape, layout):
        return _repeated(cutter, ref, shape, layout)
    else:
        x = cutter.split(_tiled(cutter, ref, shape, layout), layout.labels, layout.pieces)
    is_checked = slot == 1 and cutter.node.op in _CHECKED_OPS
    return (cutter.mask(x, 1) if is_checked and cutter.dtype(ref).numpy.kind in "iu" else x).ref


def _repeated(cutter: Cutter, ref: TensorRef, shape: tuple[int, ...], layout: Split) -> TensorRef:
    """Gives each piece the value of its sample."""
    batch = layout.batch
    if shape[batch] == 1:
        return cutter.reshape(ref, shape) if cutter.node.op == "Select" else ref
    rows = [row // layout.pieces_a_sample for row in range(layout.stacked_shape[batch])]
    return cutter.op("GatherV2", cutter.reshape(ref, shape), rows, batch)


def _tiled(cutter: Cutter, ref: TensorRef, shape: tuple[int, ...], layout: Split) -> TensorRef:
    """Spells out a constant along the batch and the split axes."""
    ref = cutter.reshape(ref, shape)
    multiples = [layout.shape[a] // n if a in layout.busy_axes else 1 for a, n in enumerate(shape)]
    return cutter.op("Tile", ref, multiples) if max(multiples) > 1 else ref
