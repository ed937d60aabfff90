"""Splits, masks, halos and joins, in standard ops."""

import contextlib
import itertools
import math
from collections.abc import Iterator, Mapping, Sequence
from typing import Any

import numpy as np

from ....analysis.frames import infer_frames
from ....analysis.shapes import Shapes
from ....graph import Builder, DType, Graph, NDArray, Node, TensorRef
from ....graph.ports import input_ports
from ....graph.tensors import static_shape
from ....ops.core.numerics import along
from ...base import Declined, Fold
from .geometry import Cut
from .options import SpaceToBatchOptions
from .split import Pieces, Split

_STALE_ATTRS = ("_output_shapes", "_class")

Margins = Mapping[int, tuple[int, int]]
"""By axis, the cells before and after it."""


class SplitBody:
    """One body, and what has been added to it so far."""

    def __init__(self, graph: Graph, shapes: Shapes, options: SpaceToBatchOptions) -> None:
        self.graph = graph
        self.options = options
        self.build = Builder(graph)
        self.shapes = shapes.follow(self.build)
        self.splits: dict[TensorRef, Split] = {}
        """By tensor of the original graph. A new node that reads the key gets the join."""
        self.stand_ins: dict[str, str] = {}
        """By original node: its copy that runs on pieces."""
        self.folds: list[Fold] = []

    @contextlib.contextmanager
    def recording(self) -> Iterator[list[str]]:
        """Gives a list that ends up with the names of the nodes added meanwhile."""
        nodes, added = self.build.nodes, list[str]()
        before = len(nodes)
        yield added
        added += reversed(list(itertools.islice(reversed(nodes), len(nodes) - before)))


class Cutter:
    """Reads one node's operands, and adds the nodes that it becomes."""

    def __init__(self, work: SplitBody, node: Node) -> None:
        self.work = work
        self.node = node
        self.options = work.options
        self.count = work.options.number_of_splits
        self._scope = node.name

    def shape(self, ref: TensorRef) -> tuple[int, ...]:
        shape = static_shape(self.work.shapes[ref].shape)
        if shape is None or 0 in shape:
            fault = "is empty" if shape else "has no static shape"
            raise Declined(f"'{ref.short}' {fault}: it is {self.work.shapes[ref].type}")
        return shape

    def dtype(self, ref: TensorRef) -> DType:
        dtype = self.work.shapes[ref].type.dtype
        if dtype is None:
            raise Declined(f"the element type of '{ref.short}' is unknown")
        return dtype

    def value(self, slot: int) -> NDArray:
        value = self.work.shapes[self.node.inputs[slot]].value
        if value is None:
            raise Declined(f"its operand '{input_ports(self.node)[slot].label}' is not a constant")
        return value

    def find(self, slot: int) -> Split | None:
        """How an operand is split, if it is. Use `take` to read it."""
        found = self.work.splits.get(self.node.inputs[slot])
        return found and found.transposed()

    def require(self, slot: int) -> Split:
        if found := self.find(slot):
            return found
        raise Declined(f"its operand '{self.node.inputs[slot].short}' is not split")

    def take(self, slot: int) -> Split:
        """A split operand, after any transpose that was put off."""
        x = self.work.splits[self.node.inputs[slot]]
        if x.permutation is None:
            return x
        return x.transposed().replace(ref=self.op("Transpose", x.ref, x.permutation))

    def op(self, op: str, *operands: Any, **attrs: Any) -> TensorRef:
        return self._builder().op(op, *operands, **attrs)

    def const(self, value: Sequence[int], like: TensorRef) -> TensorRef:
        return self._builder().const(value, self.dtype(like))

    def again(self, inputs: Mapping[int, TensorRef], op: str = "", **attrs: Any) -> TensorRef:
        """The node itself, with other operands in some slots."""
        node = self.node
        copy = node.with_attrs(attrs, without=_STALE_ATTRS).replace(
            name=self._builder().fresh_name("pieces"),
            op=op or node.op,
            inputs=tuple(inputs.get(slot, ref) for slot, ref in enumerate(node.inputs)),
        )
        self.work.stand_ins[node.name] = copy.name
        return self.work.build.add(copy).output()

    def again_unpadded(self, inputs: Mapping[int, TensorRef]) -> TensorRef:
        cleared: dict[str, Any] = {"explicit_paddings": ()} if self.has_explicit_padding else {}
        return self.again(inputs, padding="VALID", **cleared)

    @property
    def has_explicit_padding(self) -> bool:
        """Three-dimensional ops lack it."""
        return self.node.get("explicit_paddings") is not None

    @contextlib.contextmanager
    def card(self, scope: str, label: str = "") -> Iterator[None]:
        """The nodes added meanwhile get a name scope, and fold into one card."""
        self._scope = f"{self.node.name}/{scope}"
        with self.work.recording() as added:
            yield
        self._scope = self.node.name
        if added:
            self.work.folds.append(Fold(label or scope, tuple(added)))

    def pad(self, ref: TensorRef, margins: Margins, fill: float = 0) -> TensorRef:
        pairs = [margins.get(axis, (0, 0)) for axis in range(len(self.shape(ref)))]
        if not any(map(any, pairs)):
            return ref
        return self.op("PadV2", ref, pairs, fill) if fill else self.op("Pad", ref, pairs)

    def crop(self, ref: TensorRef, kept: Mapping[int, range]) -> TensorRef:
        whole = [range(size) for size in self.shape(ref)]
        ranges = [kept.get(axis, cells) for axis, cells in enumerate(whole)]
        if ranges == whole:
            return ref
        return self.op("Slice", ref, [cells.start for cells in ranges], list(map(len, ranges)))

    def reshape(self, ref: TensorRef, shape: Sequence[int]) -> TensorRef:
        return ref if self.shape(ref) == tuple(shape) else self.op("Reshape", ref, shape)

    def split(
        self, ref: TensorRef, labels: str, pieces: Pieces, front: Mapping[int, int] = {}
    ) -> Split:
        """Cuts a whole tensor, with zeros behind it and with those of `front` before it."""
        with self.card("split", f"split into {self.count ** len(pieces)}"):
            return self._stack(ref, labels, pieces, 0, front)

    def join(self, x: Split) -> TensorRef:
        with self.card("join"):
            return self._unstack(x)

    def recut(self, x: Split, pieces: Pieces, fill: float = 0) -> Split:
        """The tensor in other pieces, or stacked in another order."""
        if list(x.pieces.items()) == list(pieces.items()):
            return x
        with self.card("recut", "re-cut"):
            return self._stack(self._unstack(x), x.labels, pieces, fill, {})

    def mask(self, x: Split, fill: float) -> Split:
        """Replaces the junk with a select, since a NaN would survive a product."""
        if x.junk == fill or not x.has_junk:
            return x
        with self.card("mask"):
            return x.replace(ref=self.op("SelectV2", _real_cells(x), x.ref, fill), junk=fill)

    def fit(self, x: Split, cuts: Sequence[Cut], fill: float) -> TensorRef:
        """Re-cuts, masks and borrows, so that a window can run on each piece alone."""
        pieces = {**x.pieces, **{cut.slide.axis: cut.piece for cut in cuts}}
        x = self.mask(self.recut(x, pieces, fill), fill)
        ref = x.ref
        with self.card("halo", "halo exchange"):
            for cut in cuts:
                ref = self._borrow(ref, x, cut, fill)
        return ref

    def shift(self, ref: TensorRef, x: Split, axis: int, step: int, fill: float) -> TensorRef:
        """Hands the cells of each piece to the next (1) or the one before (-1), in its sample."""
        shape = self.shape(ref)
        slower = self.count ** list(x.pieces).index(axis)
        outer = math.prod(shape[: x.batch]) * x.shape[x.batch] * slower
        rows = self.reshape(ref, (outer, self.count, math.prod(shape) // (outer * self.count)))
        handed = range(self.count - 1) if step > 0 else range(1, self.count)
        gap = (1, 0) if step > 0 else (0, 1)
        return self.reshape(self.pad(self.crop(rows, {1: handed}), {1: gap}, fill), shape)

    def _borrow(self, ref: TensorRef, x: Split, cut: Cut, fill: float) -> TensorRef:
        axis, parts = cut.slide.axis, [ref]
        if cut.left:
            tails = self.crop(ref, {axis: range(cut.piece - cut.left, cut.piece)})
            parts.insert(0, self.shift(tails, x, axis, 1, fill))
        if cut.right:
            heads = self.crop(ref, {axis: range(cut.right)})
            parts.append(self.shift(heads, x, axis, -1, fill))
        return self.op("ConcatV2", parts, axis) if parts[1:] else ref

    def _stack(
        self, ref: TensorRef, labels: str, pieces: Pieces, fill: float, front: Mapping[int, int]
    ) -> Split:
        shape = tuple(size + front.get(axis, 0) for axis, size in enumerate(self.shape(ref)))
        margins = {
            a: (front.get(a, 0), self.count * piece - shape[a]) for a, piece in pieces.items()
        }
        x = Split(self.pad(ref, margins, fill), shape, labels, self.count, pieces, fill)
        stacked = self._reorder(x, _whole_order(x), _stacked_order(x))
        return x.replace(ref=self.reshape(stacked, x.stacked_shape))

    def _unstack(self, x: Split) -> TensorRef:
        whole = x.transposed()
        ordered = self._reorder(x, _stacked_order(x), _whole_order(x))
        covered = {axis: self.count * piece for axis, piece in whole.pieces.items()}
        shape = [covered.get(axis, size) for axis, size in enumerate(whole.shape)]
        kept = {axis: range(whole.shape[axis]) for axis in covered}
        return self.crop(self.reshape(ordered, shape), kept)

    def _reorder(self, x: Split, before: Sequence[int], after: Sequence[int]) -> TensorRef:
        """Axes of one cell are left out, so a one-dimensional problem needs no transpose."""
        sizes = {**dict(enumerate(x.shape)), **x.pieces, **{~a: self.count for a in x.pieces}}
        old, new = ([key for key in order if sizes[key] > 1] for order in (before, after))
        if old == new:
            return x.ref
        spread = self.reshape(x.ref, [sizes[key] for key in old])
        return self.op("Transpose", spread, [old.index(key) for key in new])

    def _builder(self) -> Builder:
        """A builder whose constants wait for an operand, which puts them in its v1 loop."""
        work, node = self.work, self.node
        anchors = []
        if infer_frames(work.graph).is_in_frame(node.name):
            operand = work.splits.get(node.inputs[0])
            anchors = [(operand.ref if operand else node.inputs[0]).node]
        return work.build.within(self._scope, node.cluster, anchors)


def _whole_order(x: Split) -> list[int]:
    """The axes of the joined tensor, where `~axis` stands for the number of a piece."""
    axes = x.permutation or range(len(x.shape))
    return [key for axis in axes for key in ((~axis, axis) if axis in x.pieces else (axis,))]


def _stacked_order(x: Split) -> list[int]:
    axes = list(range(len(x.shape)))
    return [*axes[: x.batch + 1], *(~axis for axis in x.pieces), *axes[x.batch + 1 :]]


def _real_cells(x: Split) -> NDArray:
    """False for the junk, in a shape that broadcasts against the pieces."""
    rank, rows = len(x.shape), np.arange(x.stacked_shape[x.batch])
    real = np.ones((1,) * rank, bool)
    for faster, axis in enumerate(reversed(list(x.pieces))):
        starts = rows // x.count**faster % x.count * x.pieces[axis]
        cells = np.arange(x.pieces[axis])
        real = real & (along(starts, x.batch, rank) + along(cells, axis, rank) < x.shape[axis])
    return real
