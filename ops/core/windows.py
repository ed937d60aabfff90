"""The geometry of a window that slides over a tensor, as in a convolution or a pool."""

from __future__ import annotations

import dataclasses
import itertools
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import TypeAlias, TypeVar

import numpy as np
from numpy.typing import ArrayLike

from ...graph import Dim, Node, Shape
from .context import Array, NodeContext, OpContext
from .numerics import lax

T = TypeVar("T")
Pads: TypeAlias = tuple[tuple[int, int], ...]
"""For each space axis, the cells added before and after it."""

WINDOW_OPS = {
    **dict.fromkeys(["Conv2D", "Conv2DBackpropInput", "Conv2DBackpropFilter"], 2),
    **dict.fromkeys(["Conv3D", "Conv3DBackpropInputV2", "Conv3DBackpropFilterV2"], 3),
    "DepthwiseConv2dNative": 2,
    "DepthwiseConv2dNativeBackpropInput": 2,
    "DepthwiseConv2dNativeBackpropFilter": 2,
    **dict.fromkeys(["MaxPool", "MaxPoolGrad", "AvgPool", "AvgPoolGrad"], 2),
    "MaxPoolGradGrad": 2,
    "MaxPool3DGradGrad": 3,
    **dict.fromkeys(["MaxPool3D", "MaxPool3DGrad", "AvgPool3D", "AvgPool3DGrad"], 3),
}
"""The ops whose attributes give their window, with their number of space axes."""

_CHANNELS_LAST = {"NHWC": True, "NDHWC": True, "NCHW": False, "NCDHW": False}


@dataclass(frozen=True)
class Window:
    """A sliding window's geometry. Each tuple has one entry for each space axis."""

    batch_axis: int
    feature_axis: int
    space_axes: tuple[int, ...]
    strides: tuple[int, ...]
    dilations: tuple[int, ...]
    padding: str
    """`SAME`, `VALID` or `EXPLICIT`."""
    explicit: Pads
    """Zeros unless the padding is `EXPLICIT`."""
    sizes: tuple[int, ...] = ()
    """A pool has them from the start; a convolution takes them from its filter."""

    @property
    def rank(self) -> int:
        return len(self.space_axes) + 2

    @property
    def spans(self) -> tuple[int, ...]:
        """How far the window reaches, with its dilation."""
        return tuple((n - 1) * gap + 1 for n, gap in zip(self.sizes, self.dilations, strict=True))

    def with_sizes(self, sizes: Sequence[int]) -> Window:
        return dataclasses.replace(self, sizes=tuple(sizes))

    def space(self, shape: Sequence[T]) -> tuple[T, ...]:
        return tuple(shape[axis] for axis in self.space_axes)

    def shape(self, batch: T, space: Sequence[T], features: T) -> tuple[T, ...]:
        """The entries in the order of the data format."""
        return (batch, features, *space) if self.feature_axis == 1 else (batch, *space, features)

    def pads(self, space: Sequence[int]) -> Pads:
        """The padding before and after each space axis. `SAME` puts an odd cell at the end."""
        if self.padding != "SAME":
            return self.explicit
        totals = (
            max(span - ((size - 1) % stride + 1), 0)
            for size, span, stride in zip(space, self.spans, self.strides, strict=True)
        )
        return tuple((total // 2, total - total // 2) for total in totals)

    def output_sizes(self, space: Sequence[Dim]) -> tuple[Dim, ...]:
        return tuple(
            None if size is None else self.output_size(index, size)
            for index, size in enumerate(space)
        )

    def output_size(self, index: int, size: int) -> int:
        """Along one space axis. It is negative where TensorFlow refuses the input as too small."""
        stride = self.strides[index]
        if self.padding == "SAME":
            return -(-size // stride)
        reach = size + sum(self.explicit[index]) - self.spans[index] + stride
        return reach // stride if reach >= 0 else -(-reach // stride)

    def to_channels_last(self, op: OpContext, x: Array) -> Array:
        if x.ndim != self.rank:
            raise op.error(f"its operand {list(x.shape)} must have {self.rank} dimensions")
        return op.xp.moveaxis(x, 1, -1) if self.feature_axis == 1 else x

    def from_channels_last(self, op: OpContext, x: Array) -> Array:
        return op.xp.moveaxis(x, -1, 1) if self.feature_axis == 1 else x


def window_of(node: Node) -> Window:
    """The window of a node whose op is in `WINDOW_OPS`."""
    op = NodeContext(node)
    return read_window(op, WINDOW_OPS[node.op], op.attr("strides"), node.get("ksize"))


def read_window(
    op: NodeContext, count: int, strides: Sequence[int], sizes: Sequence[int] | None
) -> Window:
    """A window over `count` space axes. `strides` and `sizes` have an entry for every axis."""
    formats = [name for name in _CHANNELS_LAST if len(name) == count + 2]
    last = op.node.get("data_format") is None or _CHANNELS_LAST[op.choice("data_format", *formats)]
    feature_axis, first = (count + 1, 1) if last else (1, 2)

    def in_space(name: str, values: Sequence[T], neutral: T) -> tuple[T, ...]:
        if len(values) != count + 2:
            raise op.error(f"its {name} {list(values)} must cover {count + 2} dimensions")
        if values[0] != neutral or values[feature_axis] != neutral:
            raise op.unsupported(f"its {name} {list(values)} may not act on batch or features")
        return tuple(values[first : first + count])

    padding = op.choice("padding", "SAME", "VALID", "EXPLICIT")
    edges = op.attr("explicit_paddings") if padding == "EXPLICIT" else (0, 0) * (count + 2)
    window = Window(
        batch_axis=0,
        feature_axis=feature_axis,
        space_axes=tuple(range(first, first + count)),
        strides=in_space("strides", strides, 1),
        dilations=in_space("dilations", op.node.get("dilations") or (1,) * (count + 2), 1),
        padding=padding,
        explicit=in_space("paddings", list(zip(edges[::2], edges[1::2], strict=False)), (0, 0)),
        sizes=() if sizes is None else in_space("ksize", sizes, 1),
    )
    if min(window.strides + window.dilations + window.sizes) < 1 or min(edges) < 0:
        raise op.error("its strides, dilations and ksize must be positive, and no padding negative")
    return window


def positions(op: NodeContext, window: Window, space: Sequence[int]) -> tuple[int, ...]:
    """How many places the window takes along each space axis."""
    counts = tuple(window.output_size(index, size) for index, size in enumerate(space))
    if min(counts) < 0:
        raise op.error(f"its window {list(window.spans)} is larger than its input {list(space)}")
    return counts


def slid_shape(op: NodeContext, window: Window, shape: Sequence[Dim], features: Dim) -> Shape:
    """The shape of the result, for an input whose shape may be known only in part."""
    counts = window.output_sizes(window.space(shape))
    if any(count is not None and count < 0 for count in counts):
        raise op.error(f"its window {list(window.spans)} is larger than its input")
    return window.shape(shape[0], counts, features)


def transposed_pads(window: Window, space: Sequence[int], counts: Sequence[int]) -> Pads:
    """The pads that take a gradient, spread out by the strides, back to the input's sizes."""
    axes = zip(space, counts, window.spans, window.strides, window.pads(space), strict=True)
    return tuple(
        (span - 1 - before, size + before - (count - 1) * stride - 1)
        for size, count, span, stride, (before, _) in axes
    )


def spread(op: OpContext, x: Array, gaps: Sequence[int], pads: Pads, fill: ArrayLike = 0) -> Array:
    """Sets the cells of a channels-last array `gaps` apart, and pads it. A negative pad crops."""
    if max(gaps) == 1 and not any(map(any, pads)):
        return x
    if op.compiled:
        edges = [(*pad, gap - 1) for pad, gap in zip(pads, gaps, strict=True)]
        return lax().pad(x, np.array(fill, x.dtype), [(0, 0, 0), *edges, (0, 0, 0)])
    sizes, places, kept = [], [], []
    for size, gap, (before, after) in zip(x.shape[1:-1], gaps, pads, strict=True):
        start = max(before, 0)
        stop = start + (size - 1) * gap + 1
        sizes.append(stop + max(after, 0))
        places.append(slice(start, stop, gap))
        kept.append(slice(start - before, stop + after))
    result = np.full((len(x), *sizes, x.shape[-1]), fill, x.dtype)
    result[:, *places] = x
    return result[:, *kept]


def taps(x: Array, window: Window) -> Iterator[Array]:
    """For each cell of the window, a view of what it meets in a padded, channels-last array."""
    for cell in itertools.product(*map(range, window.sizes)):
        axes = zip(cell, window.dilations, x.shape[1:-1], window.spans, window.strides, strict=True)
        yield x[:, *(slice(n * d, n * d + size - span + 1, s) for n, d, size, span, s in axes)]
