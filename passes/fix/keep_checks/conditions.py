"""What TensorFlow's CPU kernels require of their operands' values, and XLA does not check."""

from collections.abc import Callable
from dataclasses import dataclass

from ....analysis.shapes import Shapes
from ....graph import Builder, DType, Node, TensorRef
from ...tensorflow.increase_dynamism import STATIC_SLICE


@dataclass(frozen=True)
class Operands:
    """One node's inputs, and a builder for the nodes that test them."""

    node: Node
    build: Builder
    shapes: Shapes

    def shape(self, slot: int) -> TensorRef:
        """The shape of an input, or of the variable behind it."""
        ref = self.node.inputs[slot]
        op = "VariableShape" if self.build.dtype(ref) is DType.RESOURCE else "Shape"
        return self.build.op(op, ref)

    def size(self, slot: int, axis: int | TensorRef) -> TensorRef:
        shape = self.shape(slot)
        if isinstance(axis, TensorRef) or axis < 0:
            index = self.cast(axis, DType.INT32) if isinstance(axis, TensorRef) else axis
            axis = self.build.op("FloorMod", index, self.build.op("Size", shape))
        return self.build.op("GatherV2", shape, axis, 0, name="size")

    def cast(self, ref: TensorRef, dtype: DType | None) -> TensorRef:
        return ref if self.build.dtype(ref) is dtype else self.build.op("Cast", ref, DstT=dtype)

    def wide(self, ref: TensorRef) -> TensorRef:
        """Indices in a type that holds any size."""
        return ref if self.build.dtype(ref) is DType.INT64 else self.cast(ref, DType.INT32)

    def within(self, index: TensorRef, limit: TensorRef, below: str = "Less") -> TensorRef:
        build = self.build
        is_below = build.op(below, index, self.cast(limit, build.dtype(index)))
        return build.op("LogicalAnd", build.op("GreaterEqual", index, 0), is_below)


@dataclass(frozen=True)
class Condition:
    slot: int
    """The input whose elements are tested."""
    fault: str
    holds: Callable[[Operands, TensorRef], TensorRef]
    """Gives a boolean for each element."""
    applies: Callable[[Node], bool] = lambda node: True

    @property
    def reads_sizes(self) -> bool:
        return self.holds not in (_is_not_negative, _is_not_zero)


def _gathered(given: Operands, indices: TensorRef) -> TensorRef:
    node, batch = given.node, given.node.get("batch_dims", 0)
    axis: int | TensorRef = max(batch, 0)
    if node.op == "GatherV2":
        known = given.shapes[node.inputs[2]].value
        axis = node.inputs[2] if known is None else int(known) or axis
    size = given.size(0, axis)
    inside = given.within(given.wide(indices), size)
    shape = given.shapes[node.inputs[0]].shape
    is_full = shape and isinstance(axis, int) and all((*shape[:axis], *shape[axis:][1:]))
    if is_full or node.op.startswith("Resource"):
        return inside
    # The kernel does not look at the indices if another axis is empty.
    build = given.build
    empty_axes = build.op("Sum", given.cast(build.op("Equal", given.shape(0), 0), DType.INT32), 0)
    own = given.cast(build.op("Equal", size, 0), DType.INT32)
    return build.op("LogicalOr", inside, build.op("Greater", empty_axes, own))


def _addressed(given: Operands, indices: TensorRef) -> TensorRef:
    """The last axis of the indices addresses the first axes of the tensor."""
    build, node = given.build, given.node
    shape = node.inputs[2] if node.op == "ScatterNd" else given.shape(0)
    known = given.shapes[indices].shape
    depth = (known and known[-1]) or given.size(node.inputs.index(indices), -1)
    limits = build.op("Slice", shape, [0], build.op("Pack", [depth]))
    return given.within(given.wide(indices), limits)


def _segmented(given: Operands, ids: TensorRef) -> TensorRef:
    """A negative id only drops its row."""
    ids = given.wide(ids)
    return given.build.op("Less", ids, given.cast(given.node.inputs[2], given.build.dtype(ids)))


def _labelled(given: Operands, labels: TensorRef) -> TensorRef:
    return given.within(labels, given.size(0, 1))


def _reversed(given: Operands, lengths: TensorRef) -> TensorRef:
    steps = given.size(0, given.node.attr("seq_dim"))
    return given.within(lengths, steps, "LessEqual")


def _sliced(given: Operands, begin: TensorRef) -> TensorRef:
    room = given.build.op("Sub", given.cast(given.shape(0), DType.INT64), given.node.inputs[2])
    return given.within(begin, room, "LessEqual")


def _is_not_negative(given: Operands, x: TensorRef) -> TensorRef:
    return given.build.op("GreaterEqual", x, 0)


def _is_not_zero(given: Operands, x: TensorRef) -> TensorRef:
    return given.build.op("NotEqual", x, 0)


def _on_integers(node: Node) -> bool:
    dtype = node.get("T")
    return isinstance(dtype, DType) and dtype.is_integer


def _refuses_indices(node: Node) -> bool:
    return bool(node.get("bad_indices_policy") != "IGNORE" and node.get("batch_dims", 0) >= 0)


_OUTSIDE = "an index is out of range"
_HOW = ("Update", "Add", "Sub", "Min", "Max")
_ROWS = ("Gather", "GatherV2", "ResourceGather", "ResourceScatterMul", "ResourceScatterDiv")
_CELLS = ("GatherNd", "ResourceGatherNd")
_SEGMENTS = (f"UnsortedSegment{how}" for how in ("Sum", "Prod", "Min", "Max"))
_DIVISIONS = ("Div", "FloorDiv", "FloorMod", "Mod", "TruncateDiv", "TruncateMod")

CONDITIONS: dict[str, Condition] = {
    **dict.fromkeys(
        (*_ROWS, *(f"ResourceScatter{how}" for how in _HOW)),
        Condition(1, _OUTSIDE, _gathered, _refuses_indices),
    ),
    **dict.fromkeys(
        (*_CELLS, *(f"{op}{how}" for op in ("TensorScatter", "ResourceScatterNd") for how in _HOW)),
        Condition(1, _OUTSIDE, _addressed, _refuses_indices),
    ),
    "ScatterNd": Condition(0, _OUTSIDE, _addressed, _refuses_indices),
    **dict.fromkeys(_SEGMENTS, Condition(1, "a segment id is out of range", _segmented)),
    **dict.fromkeys(
        ("Bincount", "DenseBincount"), Condition(0, "an id is negative", _is_not_negative)
    ),
    "SparseSoftmaxCrossEntropyWithLogits": Condition(1, "a label is out of range", _labelled),
    "ReverseSequence": Condition(1, "a length is out of range", _reversed),
    **dict.fromkeys(
        _DIVISIONS, Condition(1, "an integer is divided by zero", _is_not_zero, _on_integers)
    ),
    "Pow": Condition(1, "an integer has a negative power", _is_not_negative, _on_integers),
    "Slice": Condition(
        1, "its window is out of range", _sliced, lambda node: node.name.endswith(STATIC_SLICE)
    ),
}
